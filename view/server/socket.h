/* The sockets that a server listens on. No other machine can reach them. */
#pragma once

#include "common/util/error.h"

/* These two return a listening socket, or -1. */

/* On 127.0.0.1. If `*port` is 0, it is set to a free port. */
int socket_listen_loopback(int *port, struct error *error);
/* Only this user can connect. The path must not exist. */
int socket_listen_unix(const char *path, struct error *error);

/* A name in /tmp that nobody can guess. The caller frees it. */
char *socket_random_path(void);
