#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/util/error.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "view/server/browser.h"
#include "view/server/socket.h"
#include "view/server/ssh.h"

enum { NO_PORT = -1, MAX_PORT = 65535 };

static int port = NO_PORT;
static char *socket_path, *ssh, *remote_command;
static gboolean no_browser, for_ssh;

static const GOptionEntry options[] = {
    {"port", 0, 0, G_OPTION_ARG_INT, &port, "Listen on this port of 127.0.0.1; 0 takes a free one",
     "N"},
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket_path, "Listen on this UNIX socket", "PATH"},
    {"no-browser", 0, 0, G_OPTION_ARG_NONE, &no_browser, "Only print the address", NULL},
    {"ssh", 0, 0, G_OPTION_ARG_FILENAME, &ssh, "For HOST:PATH, connect with this", "COMMAND"},
    {"remote-command", 0, 0, G_OPTION_ARG_FILENAME, &remote_command,
     "For HOST:PATH, start profile-hpc there with this", "COMMAND"},
    {"for-ssh", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &for_ssh, NULL, NULL},
    {0}};

static int exec_server(const char *path, bool starts_browser)
{
    if (!socket_path && port == NO_PORT && !browser_is_available())
        socket_path = socket_random_path();
    g_autofree char *here = g_get_current_dir();
    g_autofree char *address =
        socket_path ? g_build_filename(*socket_path == '/' ? "/" : here, socket_path, NULL)
                    : g_strdup_printf("%d", MAX(port, 0));
    const char *client = for_ssh ? "ssh" : starts_browser && !socket_path ? "browser" : "user";
    char server[PATH_MAX];
    installed_path(server, INSTALLED_LIBEXEC, "profile-hpc-viewer");
    execl(server, server, path, address, client, NULL);
    message_print("cannot start %s: %m; was profile-hpc built without libmicrohttpd?", server);
    return EXIT_FAILURE;
}

static int view(int argc, char **argv)
{
    const char *operand = options_parse(argc, argv, options, "RESULT|DIRECTORY|HOST:PATH", 1)[0];
    if (port < NO_PORT || port > MAX_PORT || (socket_path && port != NO_PORT)) {
        message_print("give either --socket, or --port with a number from 0 to %d", MAX_PORT);
        return EXIT_USAGE;
    }
    bool starts_browser = !no_browser && browser_is_available();
    if (for_ssh || !ssh_is_remote_path(operand))
        return exec_server(operand, starts_browser);
    struct error error = {0};
    struct ssh_options remote = {ssh ? ssh : "ssh", remote_command, MAX(port, 0), starts_browser};
    return ssh_view(operand, remote, &error) ? EXIT_SUCCESS : command_failed(&error);
}
COMMAND("view", view, "Explore a result, or a directory of them, in a browser: here or over SSH");
