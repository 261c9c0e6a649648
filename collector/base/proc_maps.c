#include "collector/base/proc_maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "collector/base/libc.h"
#include "collector/base/private_fds.h"

struct listing {
    struct proc_maps_buffer *buffer;
    bool (*visit)(const struct proc_mapping *, void *);
    void *data;
    bool was_opened;
};

static struct proc_mapping parse_mapping(char *line)
{
    struct proc_mapping mapping;
    mapping.start = parse_number(line, &line, 16);
    mapping.end = parse_number(line + 1, &line, 16);
    mapping.accessible = line[1] != '-' || line[2] != '-' || line[3] != '-';
    mapping.executable = line[3] == 'x';
    mapping.offset = parse_number(line + 5, &line, 16);
    uint64_t major = parse_number(line, &line, 16);
    mapping.device = makedev(major, parse_number(line + 1, &line, 16));
    mapping.inode = parse_number(line, &line, 10);
    while (*line == ' ')
        line++;
    drop_deleted_mark(line);
    mapping.path = line;
    return mapping;
}

static void read_lines(const struct listing *listing, long fd)
{
    char *text = listing->buffer->text;
    long held = 0, got;
    while ((got = syscall(SYS_read, fd, text + held, sizeof listing->buffer->text - held)) > 0) {
        char *line = text, *end = line + held + got, *newline;
        for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = 0;
            struct proc_mapping mapping = parse_mapping(line);
            if (!listing->visit(&mapping, listing->data))
                return;
        }
        held = end - line;
        memmove(text, line, held);
    }
}

static void read_file(void *data)
{
    struct listing *listing = data;
    /* /proc/self is empty once the main thread has ended. */
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_CLOEXEC);
    listing->was_opened = fd >= 0;
    if (fd >= 0) {
        read_lines(listing, fd);
        syscall(SYS_close, fd);
    }
}

bool proc_maps_each(struct proc_maps_buffer *buffer,
                    bool (*visit)(const struct proc_mapping *, void *), void *data)
{
    struct listing listing = {buffer, visit, data, false};
    private_fds_call_if_threaded(read_file, &listing);
    return listing.was_opened;
}
