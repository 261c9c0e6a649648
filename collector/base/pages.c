#include "collector/base/pages.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* We cannot know how near to its limit the program will come, so we keep to this part of it. */
enum { LIMIT_SHARE = 64 };

enum { FIRST_BLOCK_BITS = 5, MAX_BLOCKS = 24 };

struct mapping_record {
    _Atomic uint64_t start, end;
};

/* The list of our mappings only grows. Each block of it is twice as long as the one before. */
static struct mapping_record first_block[1 << FIRST_BLOCK_BITS];
static struct mapping_record *_Atomic blocks[MAX_BLOCKS] = {first_block};
static _Atomic uint32_t record_count;

static _Atomic uint64_t reserved;
static atomic_bool expects_locking;
void (*pages_on_refusal)(void);

static uint64_t soft_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

static uint64_t lowest_limit(void)
{
    uint64_t address_space = soft_limit(RLIMIT_AS), data = soft_limit(RLIMIT_DATA);
    return MIN(address_space, data);
}

bool pages_are_limited(void)
{
    return lowest_limit() != RLIM_INFINITY;
}

bool pages_reserve(size_t size)
{
    if (atomic_fetch_add(&reserved, size) + size <= lowest_limit() / LIMIT_SHARE)
        return true;
    reserved -= size;
    if (pages_on_refusal)
        pages_on_refusal();
    return false;
}

void pages_expect_locking(bool is_expected)
{
    expects_locking = is_expected;
}

static void *map_unlocked(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (!expects_locking)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    /* Every new mapping is born locked. One that grows keeps its flags, so start with one page. */
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (page == MAP_FAILED)
        return MAP_FAILED;
    syscall(SYS_munlock, page, 1);
    void *pages = mremap(page, 1, size, MREMAP_MAYMOVE);
    if (pages == MAP_FAILED)
        syscall(SYS_munmap, page, 1);
    return pages;
}

/* NULL if its block is not there, and is not to be made or cannot be. */
static struct mapping_record *record_at(uint32_t number, bool may_grow)
{
    uint64_t position = (uint64_t)number + (1 << FIRST_BLOCK_BITS);
    unsigned bits = 63 - __builtin_clzll(position), index = bits - FIRST_BLOCK_BITS;
    if (index >= MAX_BLOCKS)
        return NULL;
    struct mapping_record *block = blocks[index];
    if (!block && may_grow) {
        struct mapping_record *fresh = map_unlocked(sizeof *fresh << bits);
        if (fresh != MAP_FAILED && !atomic_compare_exchange_strong(&blocks[index], &block, fresh))
            syscall(SYS_munmap, fresh, sizeof *fresh << bits);
        block = blocks[index];
    }
    return block ? &block[position - (1ULL << bits)] : NULL;
}

void *profile_hpc_pages_map(size_t size)
{
    int saved_errno = errno;
    size = roundup(size, (size_t)getpagesize());
    if (!pages_reserve(size))
        return NULL;
    void *pages = map_unlocked(size);
    if (pages == MAP_FAILED) {
        reserved -= size;
        pages = NULL;
    } else {
        madvise(pages, size, MADV_NOHUGEPAGE);
        struct mapping_record *record = record_at(record_count++, true);
        if (record) {
            record->start = (uint64_t)pages;
            record->end = (uint64_t)pages + size;
        }
    }
    errno = saved_errno;
    return pages;
}

void profile_hpc_pages_unmap(void *pages, size_t size)
{
    for (uint32_t number = record_count; number--;) {
        struct mapping_record *record = record_at(number, false);
        if (record && record->start == (uint64_t)pages && record->end) {
            record->end = 0;
            break;
        }
    }
    syscall(SYS_munmap, pages, size);
    reserved -= roundup(size, (size_t)getpagesize());
}

struct address_range pages_first_in(struct address_range within)
{
    struct address_range first = {within.end, within.end};
    for (uint32_t number = 0; number < record_count; number++) {
        const struct mapping_record *record = record_at(number, false);
        if (record && record->end > within.start && record->start < first.start)
            first = (struct address_range){record->start, record->end};
    }
    return first;
}
