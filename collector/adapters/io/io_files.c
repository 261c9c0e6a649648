#include "collector/adapters/io/io_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/adapters/api.h"
#include "collector/base/libc.h"

/* The names bound the counters, so that memory does not grow with the files of a long run. */
enum { MAX_FDS = 1 << 16, MAX_NAMES = 4096, NAME_SLOTS = 2 * MAX_NAMES };
enum { NOT_LOOKED_UP = 0, NOT_COUNTED = 1 };

static _Atomic uint32_t keys[MAX_FDS];

/* A name's slot has the hash of its text, and then its key. */
static struct name_slot {
    _Atomic uint64_t hash;
    _Atomic uint32_t key;
} names[NAME_SLOTS];
static _Atomic uint32_t name_count;

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash ?: 1;
}

/* Two threads may each copy one name, which costs only the room. */
static uint32_t key_of_name(const char *name)
{
    static const char OTHERS[] = "<other files>";
    uint64_t hash = hash_of(name);
    for (uint64_t at = hash ^ hash >> 32;; at++) {
        struct name_slot *slot = &names[at % NAME_SLOTS];
        uint64_t held = slot->hash;
        if (!held && name_count >= MAX_NAMES && name != OTHERS)
            return key_of_name(OTHERS);
        if (!held && atomic_compare_exchange_strong(&slot->hash, &held, hash))
            name_count++;
        if (held && held != hash)
            continue;
        if (!slot->key)
            slot->key = profile_hpc_intern(name, OTHERS);
        return slot->key;
    }
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *shown_name(char *target)
{
    drop_deleted_mark(target);
    /* MPI alone reads thousands of these when it starts. */
    if (starts_with(target, "/proc/") || starts_with(target, "/sys/"))
        return target[1] == 'p' ? "/proc/..." : "/sys/...";
    if (starts_with(target, "/dev/pts/"))
        return "<terminal>";
    return *target == '/' ? target : starts_with(target, "pipe:") ? "<pipe>" : NULL;
}

__attribute__((noinline)) static uint32_t look_up(unsigned fd)
{
    char link[40] = "/proc/thread-self/fd/", digits[12], *first = digits + sizeof digits;
    *--first = 0;
    do
        *--first = (char)('0' + fd % 10);
    while (fd /= 10);
    strcat(link, first);
    /* A longer path is cut short, since this may be a small stack. */
    char target[1024];
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, target, sizeof target - 1);
    if (length < 0)
        return NOT_LOOKED_UP;
    target[length] = 0;
    const char *name = shown_name(target);
    return name ? key_of_name(name) : NOT_COUNTED;
}

uint32_t io_file_key(int fd)
{
    const struct process *process = fd < 0 ? NULL : adapter_process();
    if (!process)
        return 0;
    bool is_kept = fd < MAX_FDS;
    uint32_t key = is_kept ? keys[fd] : NOT_LOOKED_UP;
    if (key == NOT_LOOKED_UP) {
        int saved_errno = errno;
        /* The child of vfork has its parent's memory and descriptors of its own. */
        if (syscall(SYS_getpid) == process->pid)
            key = look_up(fd);
        if (is_kept)
            keys[fd] = key;
        errno = saved_errno;
    }
    return key == NOT_COUNTED ? 0 : key;
}

void io_files_forget(unsigned first, unsigned last)
{
    for (unsigned at = first; at <= MIN(last, MAX_FDS - 1); at++)
        if (keys[at])
            keys[at] = NOT_LOOKED_UP;
}
