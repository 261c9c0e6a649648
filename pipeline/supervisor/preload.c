#include "pipeline/supervisor/preload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *preload_list(const char *ours, const char *inherited)
{
    static const char OUR_MARK[] = "/libprofile-hpc";
    const char *item = inherited ? inherited : "";
    char *list = malloc((ours ? strlen(ours) : 0) + 1 + strlen(item) + 1);
    if (!list)
        return NULL;
    char *end = stpcpy(list, ours ? ours : "");
    while (*item) {
        size_t length = strcspn(item, ": ");
        if (length && !memmem(item, length, OUR_MARK, strlen(OUR_MARK)))
            end += sprintf(end, "%s%.*s", end > list ? ":" : "", (int)length, item);
        item += length ? length : 1;
    }
    return list;
}

bool preload_make_plain(char directory[PATH_MAX])
{
    static const char SPECIAL[] = " :$";
    if (!strpbrk(directory, SPECIAL))
        return true;
    char link[PATH_MAX], target[PATH_MAX] = "";
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache == '/';
    const char *base = has_cache ? cache : home;
    if (!base || *base != '/' || strpbrk(base, SPECIAL) ||
        strlen(base) + strlen(directory) + NAME_MAX > PATH_MAX)
        return false;
    char *name = stpcpy(stpcpy(link, base), has_cache ? "" : "/.cache");
    mkdir(link, S_IRWXU);
    name = stpcpy(name, "/" PACKAGE);
    mkdir(link, S_IRWXU);
    struct stat folder;
    if (lstat(link, &folder) != 0 || folder.st_uid != geteuid())
        return false;
    *name++ = '/';
    for (stpcpy(name, directory); *name; name++)
        if (*name == '/' || strchr(SPECIAL, *name))
            *name = '_';
    if (symlink(directory, link) != 0 &&
        (readlink(link, target, sizeof target - 1) < 0 || strcmp(target, directory) != 0))
        return false;
    stpcpy(directory, link);
    return true;
}
