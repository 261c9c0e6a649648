#include "struct/sources.h"

#include <stdlib.h>
#include <string.h>

#include "struct/struct.h"

enum { LEVELS_ABOVE_BINARY = 3 };

/* What follows the directory `prefix` in a path, or NULL if the path lies elsewhere. */
static const char *after_directory(const char *path, const char *prefix)
{
    size_t length = strlen(prefix);
    while (length > 0 && prefix[length - 1] == '/')
        length--;
    return *prefix && strncmp(path, prefix, length) == 0 && path[length] == '/' ? path + length + 1
                                                                                : NULL;
}

/* Unlike g_canonicalize_filename, this leaves a relative path relative. */
static char *without_dots(const char *path)
{
    GString *clean = g_string_new(*path == '/' ? "/" : "");
    size_t fixed = clean->len; /* the root, or leading ".." */
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool goes_up = length == 2 && g_str_has_prefix(path, "..");
        if (goes_up && (clean->len > fixed || clean->str[0] == '/')) {
            const char *slash = strrchr(clean->str, '/');
            g_string_truncate(clean, MAX(fixed, slash ? (size_t)(slash - clean->str) : 0));
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (clean->len && clean->str[clean->len - 1] != '/')
                g_string_append_c(clean, '/');
            g_string_append_len(clean, path, (gssize)length);
            fixed = goes_up ? clean->len : fixed;
        }
    }
    return g_string_free(clean, FALSE);
}

static bool is_file(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

char *source_path(const char *directory, const char *file)
{
    /* libdw has already put the directory before some names. */
    bool is_whole = !directory || g_path_is_absolute(file) || after_directory(file, directory);
    g_autofree char *path = is_whole ? g_strdup(file) : g_build_filename(directory, file, NULL);
    g_autofree char *clean = without_dots(path);
    /* After a symbolic link, ".." does not lead back. */
    if (g_path_is_absolute(path) && strstr(path, "/../") && !is_file(clean)) {
        char *real = realpath(path, NULL);
        if (real)
            return real;
    }
    return g_steal_pointer(&clean);
}

static char *existing(const char *directory, const char *rest)
{
    g_autofree char *path = g_build_filename(directory, rest, NULL);
    return is_file(path) ? g_steal_pointer(&path) : NULL;
}

static char *locate_by_rule(const char *file, const char *rule)
{
    g_auto(GStrv) sides = g_strsplit(rule, "=", 2);
    if (g_strv_length(sides) != 2)
        return NULL;
    g_autofree char *old = without_dots(sides[0]);
    const char *rest = *old ? after_directory(file, old) : g_path_is_absolute(file) ? NULL : file;
    return rest ? existing(sides[1], rest) : NULL;
}

/* A binary mostly lies in its build directory or a few levels below the top of its tree. */
static char *locate_near(const char *file, const char *binary)
{
    g_autofree char *directory = g_path_get_dirname(binary);
    for (int level = 0; level <= LEVELS_ABOVE_BINARY; level++) {
        char *found = existing(directory, file);
        if (found)
            return found;
        char *above = g_path_get_dirname(directory);
        g_free(directory);
        directory = above;
    }
    return NULL;
}

char *source_locate(const char *file, const char *binary, const char *source_map)
{
    g_auto(GStrv) rules = g_strsplit(source_map ?: "", ":", 0);
    for (char **rule = rules; *rule; rule++) {
        char *found = locate_by_rule(file, *rule);
        if (found)
            return found;
    }
    if (g_path_is_absolute(file))
        return is_file(file) ? g_strdup(file) : NULL;
    return *file && binary && g_path_is_absolute(binary) ? locate_near(file, binary) : NULL;
}
