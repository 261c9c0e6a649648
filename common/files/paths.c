#include "common/files/paths.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/text.h"

char *path_with_name(const char *typed)
{
    size_t length = strlen(typed);
    while (length > 1 && typed[length - 1] == '/')
        length--;
    g_autofree char *path = g_strndup(typed, length);
    g_autofree char *name = g_path_get_basename(path);
    char *real = g_str_equal(name, ".") || g_str_equal(name, "..") ? realpath(path, NULL) : NULL;
    return real ? real : g_steal_pointer(&path);
}

char *path_for_message(const char *path)
{
    g_autofree char *here = getcwd(NULL, 0);
    bool below = here && g_str_has_prefix(path, here) && path[strlen(here)] == '/';
    return g_strdup(below ? path + strlen(here) + 1 : path);
}

char *path_for_shell(const char *path)
{
    g_autofree char *shown = path_for_message(path);
    AUTO_BUFFER word = {0};
    text_put_shell_word(&word, shown);
    return g_strndup((const char *)word.data, word.size);
}
