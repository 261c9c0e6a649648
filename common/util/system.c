#include "common/util/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/util/clock.h"

char *text_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(text, size, format, arguments) >= size)
        text[0] = 0;
    va_end(arguments);
    return text;
}

int system_open(int directory, const char *name, int flags, unsigned mode)
{
    int fd = openat(directory, name, flags | O_CLOEXEC, mode);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

bool system_read_text(const char *path, char *text, size_t size)
{
    AUTO_FD fd = system_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[length < 0 ? 0 : length] = 0;
    return length >= 0;
}

bool system_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count == 0)
            errno = ENOSPC;
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool system_make_parents(const char *path)
{
    char parent[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        TEXT_FORMAT(parent, "%.*s", (int)(slash - path), path);
        if (access(parent, F_OK) != 0 && mkdir(parent, ACCESSPERMS) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void system_remove_tree(const char *path)
{
    enum { MAX_OPEN_DIRECTORIES = 16 };
    if (unlink(path) != 0)
        nftw(path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

static bool is_among(int fd, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] == fd)
            return true;
    return false;
}

void system_close_fds_except(const int *kept, size_t count)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const char *name; (name = system_next_entry(listing));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != dirfd(listing) && !is_among(fd, kept, count))
            close(fd);
    }
    system_closedir(&listing);

    int filler;
    do
        filler = open("/dev/null", O_RDWR);
    while (filler >= 0 && filler <= STDERR_FILENO);
    system_close(&filler);
}

const char *system_next_entry(DIR *listing)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

bool system_is_network_fs(const char *path)
{
    enum {
        LUSTRE = 0x0bd00bd0,
        GPFS = 0x47504653,
        BEEGFS = 0x19830326,
        CEPH = 0x00c36400,
        WEKA = 0x18031977,
    };
    static const long types[] = {NFS_SUPER_MAGIC, LUSTRE, GPFS, BEEGFS, CEPH, WEKA};
    struct statfs system;
    bool is_known = statfs(path, &system) == 0;
    for (size_t i = 0; is_known && i < sizeof types / sizeof *types; i++)
        if (system.f_type == types[i])
            return true;
    return false;
}

bool system_is_fuse(const char *path)
{
    enum { FUSE = 0x65735546 };
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == FUSE;
}

void system_sleep(uint64_t nanoseconds)
{
    struct timespec left = clock_to_timespec(nanoseconds);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

bool system_flock(int fd, uint64_t timeout)
{
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        uint64_t waited = clock_read(CLOCK_MONOTONIC) - start;
        if (errno != EWOULDBLOCK || waited > timeout)
            return false;
        system_sleep(MIN(50 * MICROSECOND + waited / 4, 20 * MILLISECOND));
    }
    return true;
}
