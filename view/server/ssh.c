#include "view/server/ssh.h"

#include <errno.h>
#include <gio/gio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files/error_glib.h"
#include "view/server/browser.h"
#include "view/server/secret.h"
#include "view/server/socket.h"

/* A compute node is reached by way of the node that submitted the job. */
char *ssh_tunnel_command(int port, const char *socket_path)
{
    const char *user = g_get_user_name(), *host = g_get_host_name();
    const char *submitter = getenv("SLURM_SUBMIT_HOST"), *connection = getenv("SSH_CONNECTION");
    g_auto(GStrv) ends = g_strsplit(connection ? connection : "", " ", -1);
    bool on_compute_node = getenv("SLURMD_NODENAME") && submitter && strcmp(submitter, host) != 0;
    const char *login = on_compute_node ? submitter : host;
    g_autofree char *entrance = NULL;
    if (g_strv_length(ends) == 4 && strcmp(ends[3], "22") != 0)
        entrance = g_strdup_printf("ssh://%s@%s:%s", user, login, ends[3]);
    else
        entrance = g_strdup_printf("%s@%s", user, login);
    g_autofree char *route =
        on_compute_node ? g_strdup_printf("-J %s %s@%s", entrance, user, host) : g_strdup(entrance);
    return g_strdup_printf("ssh -N -L 127.0.0.1:%d:%s %s", port, socket_path, route);
}

bool ssh_is_remote_path(const char *operand)
{
    size_t host_length = strcspn(operand, ":/");
    return host_length && operand[host_length] == ':' && !g_file_test(operand, G_FILE_TEST_EXISTS);
}

/* ssh runs a command without a login shell, so on most clusters it has no modules loaded. */
static char *remote_command(const char *start, const char *socket_path, const char *path)
{
    static const char find_it[] = "exec bash -lc 'type profile-hpc >/dev/null 2>&1 || module load "
                                  "profile-hpc; exec profile-hpc \"$@\"' bash";
    path += g_str_has_prefix(path, "~/") ? 2 : strcmp(path, "~") == 0;
    g_autofree char *quoted = g_shell_quote(*path ? path : ".");
    return g_strdup_printf("%s view --for-ssh --socket %s -- %s", start ? start : find_it,
                           socket_path, quoted);
}

static GSubprocess *start_ssh(const char *host, const char *path, const struct ssh_options *remote,
                              struct error *error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_shell_parse_argv(remote->ssh, NULL, &words, &cause)) {
        error_from_glib(error, cause);
        return NULL;
    }
    g_autofree char *socket_path = socket_random_path();
    g_autofree char *forward = g_strdup_printf("127.0.0.1:%d:%s", remote->port, socket_path);
    g_autofree char *command = remote_command(remote->command, socket_path, path);
    const char *const rest[] = {
        "-T", "-o", "ExitOnForwardFailure=yes", "-L", forward, "--", host, command, NULL};
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    for (char **word = words; *word; word++)
        g_ptr_array_add(argv, *word);
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        g_ptr_array_add(argv, (char *)rest[i]);
    /* The remote server exits when its standard input closes, which happens however this process
     * ends. */
    GSubprocess *ssh =
        g_subprocess_newv((const char **)argv->pdata,
                          G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, &cause);
    if (!ssh)
        error_from_glib(error, cause);
    return ssh;
}

/* Skips whatever login scripts print before the greeting. */
static bool await_greeting(GDataInputStream *lines, char *token, char *ticket)
{
    G_STATIC_ASSERT(SECRET_LENGTH == 32);
    for (;;) {
        g_autofree char *line = g_data_input_stream_read_line(lines, NULL, NULL, NULL);
        if (!line)
            return false;
        const char *start = strstr(line, SSH_GREETING);
        if (start && sscanf(start, SSH_GREETING " %32[0-9a-f] %32[0-9a-f]", token, ticket) == 2)
            return true;
    }
}

bool ssh_view(const char *operand, struct ssh_options remote, struct error *error)
{
    int probe = socket_listen_loopback(&remote.port, error);
    if (probe < 0)
        return false;
    close(probe);
    g_autofree char *host = g_strndup(operand, strcspn(operand, ":"));
    g_autoptr(GSubprocess) ssh = start_ssh(host, operand + strlen(host) + 1, &remote, error);
    if (!ssh)
        return false;
    g_autoptr(GDataInputStream) lines = g_data_input_stream_new(g_subprocess_get_stdout_pipe(ssh));
    char token[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
    bool started = await_greeting(lines, token, ticket);
    if (started)
        browser_show_address(remote.port, token, remote.starts_browser ? ticket : NULL);
    g_subprocess_wait(ssh, NULL, NULL);
    if (started)
        return error_set(error, ECONNRESET, "the connection to %s has ended", host);
    bool not_found = g_subprocess_get_if_exited(ssh) && g_subprocess_get_exit_status(ssh) == 127;
    return error_set(error, EIO, "no viewer started on %s%s", host,
                     not_found ? "; say how to start profile-hpc there with --remote-command" : "");
}
