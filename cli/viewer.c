/* profile-hpc-viewer PATH PORT|/SOCKET user|browser|ssh: the server that `view` becomes. It is an
 * executable of its own, since its HTTP library would add half again to every command's start. */
#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/open.h"
#include "common/launch/helper_environment.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "view/server/browser.h"
#include "view/server/http.h"
#include "view/server/socket.h"
#include "view/server/ssh.h"

static gboolean quit(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static gboolean quit_at_end_of_input(int fd, GIOCondition condition, void *loop)
{
    (void)fd, (void)condition;
    return quit(loop);
}

static void announce(const struct server *server, const char *socket_path, int port,
                     const char *client)
{
    if (strcmp(client, "ssh") == 0) {
        printf(SSH_GREETING " %s %s\n", server->token, server->ticket);
        fflush(stdout);
        return;
    }
    if (socket_path) {
        port = g_random_int_range(20000, 30000);
        g_autofree char *tunnel = ssh_tunnel_command(port, socket_path);
        printf("On your own computer, run this and leave it running:\n  %s\n", tunnel);
    }
    browser_show_address(port, server->token,
                         strcmp(client, "browser") == 0 ? server->ticket : NULL);
}

static bool serve(const char *path, const char *address, const char *client, struct error *error)
{
    static struct server server;
    server.cache = result_cache_new(path, command_open_result, error);
    if (!server.cache)
        return false;
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_unix_signal_add(SIGINT, quit, loop);
    g_unix_signal_add(SIGTERM, quit, loop);
    g_unix_signal_add(SIGHUP, quit, loop);
    signal(SIGPIPE, SIG_IGN);
    if (strcmp(client, "ssh") == 0)
        g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, quit_at_end_of_input, loop);

    const char *socket_path = *address == '/' ? address : NULL;
    int port = (int)strtol(address, NULL, 10);
    int listening =
        socket_path ? socket_listen_unix(socket_path, error) : socket_listen_loopback(&port, error);
    bool started = listening >= 0 && server_start(&server, listening, error);
    if (started) {
        announce(&server, socket_path, port, client);
        g_main_loop_run(loop);
    }
    if (socket_path && listening >= 0)
        unlink(socket_path);
    return started;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    helper_environment_disable_debuginfod();
    if (argc != 4) {
        message_print("this program is started by `profile-hpc view`");
        return EXIT_USAGE;
    }
    struct error error = {0};
    if (serve(argv[1], argv[2], argv[3], &error))
        return EXIT_SUCCESS;
    message_print("%s", error.message);
    return EXIT_FAILURE;
}
