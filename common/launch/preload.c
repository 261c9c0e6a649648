#include "common/launch/preload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/launch/preload_list.h"

char *preload_list(const char *ours, const char *inherited)
{
    ours = ours ? ours : "";
    inherited = inherited ? inherited : "";
    char *list = malloc(strlen(ours) + 1 + strlen(inherited) + 1);
    if (list) {
        stpcpy(list, ours);
        preload_list_append(list, inherited, preload_is_our_library);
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
