#include "view/server/browser.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

bool browser_is_available(void)
{
    return (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")) && !getenv("SSH_CONNECTION");
}

void browser_show_address(int port, const char *token, const char *ticket)
{
    printf("Open this in a browser; Ctrl-C here ends it:\n  http://127.0.0.1:%d/%s/\n", port,
           token);
    fflush(stdout);
    if (!ticket)
        return;
    g_autofree char *address = g_strdup_printf("http://127.0.0.1:%d/%s/", port, ticket);
    g_spawn_async(NULL, (char *[]){"xdg-open", address, NULL}, NULL,
                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                  NULL, NULL, NULL, NULL);
}
