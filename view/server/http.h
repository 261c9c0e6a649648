/* The viewer's server. Every path starts with a secret, since whoever can reach the port, here or
 * at the far end of an SSH tunnel, need not be its owner:
 *
 *   GET /TOKEN/                      the page
 *   GET /TOKEN/answer?view=...       a query; in a catalogue with result=PATH
 *   PUT /TOKEN/upload?name=NAME.zip  adds an archive to a catalogue
 *   GET /TICKET/                     leads to the page, once. This is what a browser is started
 *                                    with, as its command line is there for all to see. */
#pragma once

#include "common/util/error.h"
#include "view/server/result_cache.h"
#include "view/server/secret.h"

struct server {
    struct result_cache *cache;
    char token[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
    int ticket_used;
};

/* Fills in the secrets, and serves on threads of its own until the process ends. */
bool server_start(struct server *server, int listen_fd, struct error *error);
