/* mlockall. It must lock all of the program's memory and none of ours, which is large, mostly
 * untouched, and would count against the limit on locked memory. */
#include "collector/lifecycle/memory_lock.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/pages.h"
#include "collector/base/proc_maps.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/process_start.h"
#include "common/launch/preload_list.h"

struct pass {
    bool locks;
    int flags;     /* of mlock2 */
    uint64_t size; /* of the program's mappings */
};

static bool visit_mapping(const struct proc_mapping *mapping, void *data)
{
    struct pass *pass = data;
    /* An older library has a gap of megabytes inside it, and we may have brought two of those. */
    bool is_gap = mapping->inode && !mapping->accessible;
    if (mapping->start > INT64_MAX || is_gap || preload_is_our_library(mapping->path) ||
        (mapping->inode == process.arena_inode && strstr(mapping->path, "/" PACKAGE "-")))
        return true;
    /* The kernel lists neighbours as one, whoever mapped them. */
    for (struct address_range rest = {mapping->start, mapping->end}; rest.start < rest.end;) {
        struct address_range ours = pages_first_in(rest);
        uint64_t size = MAX(ours.start, rest.start) - rest.start;
        pass->size += size;
        /* As in mlockall, pages that cannot be brought in are no error. */
        if (pass->locks && size)
            syscall(SYS_mlock2, rest.start, size, pass->flags);
        rest.start = ours.end;
    }
    return true;
}

/* Without the right to exceed it, mlockall refuses a process that is larger than the limit. */
static bool may_lock(uint64_t size)
{
    struct rlimit limit = {0};
    syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    return size <= limit.rlim_cur || syscall(SYS_mlockall, MCL_CURRENT | MCL_ONFAULT) == 0;
}

static int lock_current(int flags, struct proc_maps_buffer *buffer)
{
    struct pass pass = {.flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
    if (!buffer || !proc_maps_each(buffer, visit_mapping, &pass))
        return (int)syscall(SYS_mlockall, flags);
    if (!may_lock(pass.size))
        return -1;
    syscall(SYS_munlockall);
    if (flags & MCL_FUTURE)
        syscall(SYS_mlockall, flags & ~MCL_CURRENT);
    pass.locks = true;
    proc_maps_each(buffer, visit_mapping, &pass);
    return 0;
}

int memory_lock_all(int flags)
{
    int saved_errno = errno, status;
    if (flags & MCL_FUTURE)
        pages_expect_locking(true);
    if (flags & MCL_CURRENT && !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))) {
        struct proc_maps_buffer *buffer = profile_hpc_pages_map(sizeof *buffer);
        status = lock_current(flags, buffer);
        if (buffer)
            profile_hpc_pages_unmap(buffer, sizeof *buffer);
    } else {
        status = (int)syscall(SYS_mlockall, flags);
    }
    if (status == 0)
        errno = saved_errno;
    return status;
}

WRAPPER(int, mlockall, (int flags))
{
    return memory_lock_concerns_us() ? memory_lock_all(flags) : REAL(mlockall)(flags);
}

bool memory_lock_concerns_us(void)
{
    return (process_start() || process.arena.header) && !process.is_filtered;
}
