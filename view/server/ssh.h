/* Reaches a server on a cluster through the user's own ssh. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

/* The command, for the user's computer, that forwards a port there to a socket of this machine. */
char *ssh_tunnel_command(int port, const char *socket_path);

/* A server that ssh_view() started prints a line with this word, its token and its ticket. */
#define SSH_GREETING "profile-hpc-viewer"

struct ssh_options {
    const char *ssh;     /* a command line */
    const char *command; /* starts profile-hpc on the other host; NULL to look for it */
    int port;
    bool starts_browser;
};

/* Whether an operand is HOST:PATH, as for scp, and not the name of a file. */
bool ssh_is_remote_path(const char *operand);

/* Serves HOST:PATH through one connection, until that ends. */
bool ssh_view(const char *operand, struct ssh_options remote, struct error *error);
