/* The wrappers of the allocator. A block is charged to the call that allocated it, whichever thread
 * frees it. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "collector/adapters/api.h"
#include "collector/base/hash_map.h"
#include "collector/base/lock.h"
#include "collector/base/pages.h"

enum { SHARD_BITS = 6, MARK_BITS = 16 };

struct heap_block {
    struct arena_counter *counter;
    uint64_t bytes, count; /* multiplied by its weight, if it was sampled */
};

/* The kernel clears this in a child of fork, whose blocks are its parent's to account for, and
 * whose locks may be held by threads that it does not have. */
static struct heap {
    struct shard {
        _Alignas(64) struct lock lock;
        struct hash_map blocks; /* struct heap_block, by address */
    } shards[1 << SHARD_BITS];
    /* With sampling: how many blocks have each hash, so that most of `free` needs no lock. */
    _Atomic uint32_t marks[1 << MARK_BITS];
    _Alignas(64) _Atomic uint64_t held;
} * heap;

static const struct process *measured;
static uint64_t sampling_size;

/* Keeps a signal handler away from a lock that its own thread holds. */
static __thread volatile long is_inside;
static __thread uint64_t random_state;
PAD_THREAD_LOCAL_STORAGE(sizeof is_inside + sizeof random_state);

static inline uint32_t mark_of(const void *address)
{
    return hash_map_hash((uint64_t)address) >> (32 - MARK_BITS);
}

static inline struct shard *shard_of(const void *address)
{
    return &heap->shards[mark_of(address) >> (MARK_BITS - SHARD_BITS)];
}

/* To be called before a counter changes. Until it changes after a new peak, it still holds what it
 * held at that peak; so a peak costs nothing, however many counters there are. */
static inline void note_peak(struct arena_counter *counter)
{
    uint64_t peak = atomic_load_explicit(&measured->record->heap_peak, memory_order_relaxed);
    _Atomic uint64_t *amounts = counter->amounts;
    if (atomic_load_explicit(&amounts[HEAP_PEAK_SEEN], memory_order_relaxed) == peak)
        return;
    uint64_t freed = amounts[HEAP_FREED];
    atomic_store_explicit(&amounts[HEAP_AT_PEAK], amounts[HEAP_ALLOCATED] - freed,
                          memory_order_relaxed);
    atomic_store_explicit(&amounts[HEAP_PEAK_SEEN], peak, memory_order_release);
}

static void count_allocated(struct heap_block block)
{
    note_peak(block.counter);
    counter_add(&block.counter->amounts[HEAP_BLOCKS], block.count);
    counter_add(&block.counter->amounts[HEAP_ALLOCATED], block.bytes);
    uint64_t held = atomic_fetch_add(&heap->held, block.bytes) + block.bytes;
    uint64_t peak = measured->record->heap_peak;
    while (held > peak && !atomic_compare_exchange_weak(&measured->record->heap_peak, &peak, held))
        continue;
}

static void count_freed(struct heap_block block)
{
    note_peak(block.counter);
    block.counter->amounts[HEAP_FREED_BLOCKS] += block.count;
    block.counter->amounts[HEAP_FREED] += block.bytes;
    heap->held -= block.bytes;
}

/* Returns the block that was thought to be there, which was freed without passing our wrappers. */
static struct heap_block put_block(void *address, struct heap_block block)
{
    struct shard *shard = shard_of(address);
    is_inside = true;
    lock_take(&shard->lock);
    struct hash_map_entry *entry = hash_map_add(&shard->blocks, (uint64_t)address);
    struct heap_block *place = entry ? (struct heap_block *)entry->value : &block, before = *place;
    *place = block;
    lock_release(&shard->lock);
    is_inside = false;
    if (sampling_size && !before.counter)
        heap->marks[mark_of(address)]++;
    return before;
}

/* Comes before the real call, after which another thread may get the address. */
static struct heap_block take_block(void *address)
{
    struct heap_block block = {0};
    if (!heap || !address || is_inside || (sampling_size && !heap->marks[mark_of(address)]))
        return block;
    struct shard *shard = shard_of(address);
    is_inside = true;
    lock_take(&shard->lock);
    struct hash_map_entry *entry = hash_map_find(&shard->blocks, (uint64_t)address);
    if (entry) {
        block = *(struct heap_block *)entry->value;
        hash_map_remove(&shard->blocks, entry);
    }
    lock_release(&shard->lock);
    is_inside = false;
    if (sampling_size && entry)
        heap->marks[mark_of(address)]--;
    return block;
}

/* Of the blocks that fit n times into the sampling size, one in n gets the weight n, the rest 0. */
static inline uint64_t sample_weight(size_t size)
{
    if (size >= sampling_size)
        return 1;
    random_state =
        (random_state ?: (uint64_t)&random_state) * 6364136223846793005 + 1442695040888963407;
    uint64_t times = sampling_size / (size ?: 1);
    return (unsigned __int128)random_state * times >> 64 ? 0 : times;
}

static inline void *allocated(void *address, size_t size, struct call_site site)
{
    struct heap_block block = {.count = heap && address && !is_inside ? sample_weight(size) : 0};
    block.counter = block.count ? profile_hpc_counter_of_call(&site, COUNTER_HEAP, 0) : NULL;
    if (block.counter) {
        int saved_errno = errno;
        block.bytes = block.count * size;
        struct heap_block lost = put_block(address, block);
        errno = saved_errno;
        count_allocated(block);
        if (lost.counter)
            count_freed(lost);
    }
    return address;
}

/* dlsym may allocate while it looks for the allocator, and copes if that fails. */
static inline bool has_allocator(void)
{
    static enum { UNKNOWN, LOOKING, FOUND } state;
    if (state == UNKNOWN) {
        state = LOOKING;
        wrapped_find_all();
        state = FOUND;
    }
    return state == FOUND;
}

/* Where nothing is counted, the allocator is reached by a jump, and so sees who called it. */
#define ALLOCATES(name, parameters, arguments, size)                                               \
    EARLY_WRAPPER(TAIL_CALLS void *, name, parameters)                                             \
    {                                                                                              \
        if (!has_allocator())                                                                      \
            return NULL;                                                                           \
        if (!heap)                                                                                 \
            return REAL(name) arguments;                                                           \
        return allocated(REAL(name) arguments, size, THIS_CALL(REAL(name)));                       \
    }
ALLOCATES(malloc, (size_t size), (size), size)
ALLOCATES(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATES(valloc, (size_t size), (size), size)
ALLOCATES(pvalloc, (size_t size), (size), size)
ALLOCATES(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATES(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)

EARLY_WRAPPER(int, posix_memalign, (void **address, size_t alignment, size_t size))
{
    int status = REAL(posix_memalign)(address, alignment, size);
    if (status == 0)
        allocated(*address, size, THIS_CALL(REAL(posix_memalign)));
    return status;
}

EARLY_WRAPPER(TAIL_CALLS void *, realloc, (void *old, size_t size))
{
    if (!has_allocator())
        return NULL;
    if (!heap)
        return REAL(realloc)(old, size);
    struct heap_block block = take_block(old);
    void *address = REAL(realloc)(old, size);
    if (block.counter && !address && size) {
        put_block(old, block);
        errno = ENOMEM;
    } else if (block.counter) {
        count_freed(block);
    }
    return allocated(address, size, THIS_CALL(REAL(realloc)));
}

EARLY_WRAPPER(void, free, (void *address))
{
    if (!address || !has_allocator())
        return;
    int saved_errno = errno;
    struct heap_block block = take_block(address);
    if (block.counter)
        count_freed(block);
    errno = saved_errno;
    REAL(free)(address);
}

__attribute__((constructor)) static void start(void)
{
    has_allocator();
    wrapped_publish_all();
    measured = adapter_start();
    if (!measured)
        return;
    bool has_leak_checker = dlsym(RTLD_DEFAULT, "__lsan_do_leak_check");
    dlerror();
    struct heap *pages = has_leak_checker ? NULL : profile_hpc_pages_map(sizeof *heap);
    if (has_leak_checker) {
        profile_hpc_note("allocations were not counted beside LeakSanitizer, which would take "
                         "the loader's for leaks");
    } else if (!pages || madvise(pages, sizeof *heap, MADV_WIPEONFORK) != 0) {
        profile_hpc_note(pages ? "allocations were not counted: that needs Linux 4.14 or later"
                               : "allocations were not counted, for lack of memory");
    } else {
        sampling_size = measured->plan.heap_sampling;
        heap = pages;
    }
}
