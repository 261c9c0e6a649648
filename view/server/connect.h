/* How a browser reaches a server: on this machine, or through the user's own ssh. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/error.h"

/* Hexadecimal digits from the kernel's generator. */
enum { SECRET_LENGTH = 32 };
void secret_generate(char secret[SECRET_LENGTH + 1]);

/* These return a listening socket, or -1. */

/* On 127.0.0.1 alone. Port 0 becomes a free one. */
int socket_listen_loopback(int *port, struct error *error);
/* For this user alone. The path must be new. */
int socket_listen_unix(const char *path, struct error *error);

/* A name in /tmp that nobody can guess. */
char *socket_random_path(void);

/* The command that brings a socket of this machine to a port of the laptop. */
char *ssh_tunnel_command(int port, const char *socket_path);

/* Whether the user sits at this machine, or at least has its desktop. */
bool browser_is_available(void);

/* Prints the page's address, and starts a browser if there is a `ticket` for that. */
void browser_show_address(int port, const char *token, const char *ticket);

/* The line by which a server that ssh started tells its secrets: this, the token and the ticket. */
#define SSH_GREETING "profile-hpc-viewer"

struct ssh_options {
    const char *ssh;     /* a command line */
    const char *command; /* what starts profile-hpc there; NULL to look for it */
    int port;
    bool starts_browser;
};

/* Whether an operand is HOST:PATH, as scp would have it, and no file's name. */
bool ssh_is_remote_path(const char *operand);

/* Serves HOST:PATH through one connection, until that ends. */
bool ssh_view(const char *operand, struct ssh_options remote, struct error *error);
