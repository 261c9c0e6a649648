#include "common/util/program_file.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Files are reached by syscall(), past the wrappers of I/O, ours and other tools'. */

static bool is_executable(const char *path)
{
    struct stat status;
    return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

static size_t length_before(const char *text, char separator)
{
    const char *end = strchr(text, separator);
    return end ? (size_t)(end - text) : strlen(text);
}

static bool join(char path[PATH_MAX], const char *folder, size_t length, const char *name)
{
    size_t name_size = strlen(name) + 1;
    if (length + 1 + name_size > PATH_MAX)
        return false;
    memcpy(path, folder, length);
    path[length] = '/';
    memcpy(path + length + (length > 0), name, name_size);
    return true;
}

bool program_file_find(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return join(path, "", 0, name) && is_executable(path);
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        size_t length = length_before(folder, ':');
        if (join(path, length ? folder : ".", length ? length : 1, name) && is_executable(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

bool program_file_is_32_bit(int directory, const char *path)
{
    /* The kernel's own limits on scripts. */
    enum { MAX_INTERPRETERS = 4, FIRST_LINE_SIZE = 256 };
    char start[FIRST_LINE_SIZE + 1];
    for (int depth = 0; depth <= MAX_INTERPRETERS; depth++, directory = AT_FDCWD) {
        long fd =
            syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            return false;
        long size = syscall(SYS_pread64, fd, start, FIRST_LINE_SIZE, 0);
        syscall(SYS_close, fd);
        if (size <= EI_CLASS || start[0] != '#' || start[1] != '!')
            return size > EI_CLASS && memcmp(start, ELFMAG, SELFMAG) == 0 &&
                   start[EI_CLASS] == ELFCLASS32;
        start[size] = 0;
        char *end = start + 2;
        while (*end == ' ' || *end == '\t')
            end++;
        for (path = end; !strchr(" \t\n", *end);)
            end++;
        *end = 0;
    }
    return false;
}

static bool matches(const char *patterns, const char *path)
{
    const char *slash = strrchr(path, '/');
    for (size_t length; (length = length_before(patterns, '\n'));) {
        char pattern[length + 1];
        memcpy(pattern, patterns, length);
        pattern[length] = 0;
        if (fnmatch(pattern, slash && !strchr(pattern, '/') ? slash + 1 : path, 0) == 0)
            return true;
        patterns += length + (patterns[length] == '\n');
    }
    return false;
}

bool program_file_is_excluded(const char *patterns, const char *path)
{
    char directory[PATH_MAX], absolute[PATH_MAX];
    if (matches(patterns, path))
        return true;
    if (*path == '/' || !strchr(patterns, '/') || syscall(SYS_getcwd, directory, PATH_MAX) <= 0)
        return false;
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return join(absolute, directory, strlen(directory), path) && matches(patterns, absolute);
}
