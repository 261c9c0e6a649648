/* Preloaded, this changes a file at the worst moment: just after it was mapped, and only once.
 * CHANGED_FILE is cut to nothing, and then gets the content of NEW_CONTENT, if that is set.
 * With SKIPPED_MAPPINGS, the first so many do not count.
 * With ONLY_AWAIT, the thread waits for that file instead.
 * The file `changed` in the working directory shows that it has happened. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped = (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    const char *path = getenv("CHANGED_FILE"), *content = getenv("NEW_CONTENT");
    static _Atomic int seen;
    struct stat open_file, named;
    if (fd < 0 || !path || fstat(fd, &open_file) != 0 || stat(path, &named) != 0 ||
        open_file.st_dev != named.st_dev || open_file.st_ino != named.st_ino ||
        seen++ < atoi(getenv("SKIPPED_MAPPINGS") ?: "0") ||
        mknod("changed", S_IFREG | 0644, 0) != 0)
        return mapped;
    const char *awaited = getenv("ONLY_AWAIT");
    while (awaited && access(awaited, F_OK) != 0)
        usleep(10000);
    if (awaited)
        return mapped;
    int to = open(path, O_WRONLY | O_TRUNC), from = content ? open(content, O_RDONLY) : -1;
    while (sendfile(to, from, NULL, 1 << 30) > 0)
        continue;
    close(from);
    close(to);
    return mapped;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));
