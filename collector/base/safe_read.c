#include "collector/base/safe_read.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel copies a signal mask in before it looks at what to do with it, so a meaningless
 * request tells a readable address from a bad one. No sandbox forbids this call. */
bool safe_read_probe_page(uint64_t address)
{
    enum { MEANINGLESS = -1 };
    return address >= PROBE_STEP &&
           syscall(SYS_rt_sigprocmask, MEANINGLESS, address & -8ULL, NULL, 8) != 0 &&
           errno == EINVAL;
}

bool safe_read_probe(struct safe_reader *memory, uint64_t address, size_t size)
{
    uint64_t last = address + size - 1;
    if (last < address || last > INT64_MAX)
        return false;
    for (uint64_t page = address / PROBE_STEP; page <= last / PROBE_STEP; page++) {
        uint64_t page_end = (page + 1) * PROBE_STEP - 1;
        uint64_t *known = &memory->pages[page % (sizeof memory->pages / sizeof *memory->pages)];
        if (*known != page_end && !safe_read_probe_page(page_end))
            return false;
        *known = page_end;
    }
    return true;
}

bool safe_read(struct safe_reader *memory, uint64_t address, void *out, size_t size)
{
    if (!safe_read_probe(memory, address, size))
        return false;
    memcpy(out, (const void *)address, size);
    return true;
}
