#include "common/util/install.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const configured[] = {
    [INSTALLED_COMMAND] = BINDIR "/profile-hpc",
    [INSTALLED_LIBEXEC] = PKGLIBEXECDIR,
    [INSTALLED_LIBRARIES] = PKGLIBDIR,
    [INSTALLED_PLUGIN] = EXEC_PREFIX "/lib/slurm/profile-hpc.so",
    [INSTALLED_CONFIGURATION] = SYSCONFDIR,
};

static const char *below_prefix(const char *path)
{
    return strncmp(path, PREFIX, strlen(PREFIX)) ? NULL : path + strlen(PREFIX);
}

/* Turns the executable's directory into the prefix, if it lies where `home` would. */
static bool strip_home(char *directory, const char *home)
{
    const char *tail = below_prefix(home);
    size_t length = strlen(directory);
    if (!tail || strlen(tail) > length || strcmp(directory + length - strlen(tail), tail) != 0)
        return false;
    directory[length - strlen(tail)] = 0;
    return true;
}

char *installed_path(char path[PATH_MAX], enum installed_part part, const char *name)
{
    char prefix[PATH_MAX / 2] = "";
    const char *tail = below_prefix(configured[part]);
    bool found = tail && readlink("/proc/self/exe", prefix, sizeof prefix - 1) > 0;
    if (found) {
        *strrchr(prefix, '/') = 0;
        found = strip_home(prefix, BINDIR) || strip_home(prefix, PKGLIBEXECDIR);
    }
    snprintf(path, PATH_MAX, "%s%s%s%s", found ? prefix : "", found ? tail : configured[part],
             name ? "/" : "", name ? name : "");
    return path;
}
