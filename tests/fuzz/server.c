/* Sends the file `request` to a server in this process, whose catalogue is served/ and whose token
 * is all zeros. It listens on a socket in the working directory. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "view/server/http.h"
#include "view/server/socket.h"

#define CATALOGUE "served"
static const struct sockaddr_un address = {AF_UNIX, "socket"};
static struct server server;

static void start_server(void)
{
    unlink(address.sun_path);
    server.cache = result_cache_new(CATALOGUE, database_open, NULL);
    g_assert(server.cache &&
             server_start(&server, socket_listen_unix(address.sun_path, NULL), NULL));
    memset(server.token, '0', SECRET_LENGTH);
    memset(server.ticket, '1', SECRET_LENGTH);
}

/* Its results are directories, which stay. */
static void remove_uploads(void)
{
    g_autoptr(GDir) catalogue = g_dir_open(CATALOGUE, 0, NULL);
    for (const char *name; (name = g_dir_read_name(catalogue));) {
        g_autofree char *path = g_build_filename(CATALOGUE, name, NULL);
        unlink(path);
    }
}

bool fuzz_server(void)
{
    if (!server.cache)
        start_server();
    server.ticket_used = false;
    size_t size = 0;
    g_autofree char *request = case_read("request", &size);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    g_assert(connect(client, (const struct sockaddr *)&address, sizeof address) == 0);
    send(client, request, size, MSG_NOSIGNAL);
    shutdown(client, SHUT_WR);
    g_autoptr(GString) reply = g_string_new(NULL);
    char piece[1 << 14];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(client, piece, sizeof piece))) > 0;)
        g_string_append_len(reply, piece, got);
    close(client);
    remove_uploads();
    return g_str_has_prefix(reply->str, "HTTP/1.1 2") || g_str_has_prefix(reply->str, "HTTP/1.1 3");
}
