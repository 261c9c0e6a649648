#include "common/format/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/util/clock.h"

enum {
    MIN_PAGE_SIZE = 4096,
    WINDOW_BITS_MASK = 63,
    ALIGNMENT = 8,
    ROOM_FOR_NOTES = 4096,
};

static const uint64_t MAX_ARENA_SIZE = 1ULL << 32;

/* A collector from another release must not take this layout for its own. */
static const uint64_t MAGIC =
    0x70687063ULL << 32 | sizeof(struct arena_header) << 16 | sizeof(struct arena_stream) << 4 | 3;

static unsigned window_bits(uint64_t size)
{
    unsigned bits = ARENA_FIRST_WINDOW_BITS;
    while (1ULL << bits < size)
        bits++;
    return bits;
}

static char *window_grow(struct arena_window *window, char *mapping, uint64_t size)
{
    /* An old size of 0 asks for a second mapping of the same file, and needs no descriptor. */
    unsigned bits = window_bits(size);
    char *old_start = mapping - ((uintptr_t)mapping & WINDOW_BITS_MASK);
    if (window->may_map && !window->may_map(1ULL << bits))
        return NULL;
    char *start = mremap(old_start, 0, 1ULL << bits, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        return NULL;
    atomic_compare_exchange_strong(&window->mapping, &mapping, start + bits);
    return start;
}

/* The start of a mapping of at least `size` bytes of the region, or NULL. */
static inline char *window_reach(struct arena_window *window, uint64_t size)
{
    if (size > window->limit)
        return NULL;
    char *mapping = atomic_load_explicit(&window->mapping, memory_order_acquire);
    unsigned bits = (uintptr_t)mapping & WINDOW_BITS_MASK;
    return size <= 1ULL << bits ? mapping - bits : window_grow(window, mapping, size);
}

static bool window_map(struct arena_window *window, int fd, uint64_t offset, uint64_t limit)
{
    size_t size = 1ULL << ARENA_FIRST_WINDOW_BITS;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (start == MAP_FAILED)
        return false;
    madvise(start, size, MADV_DONTDUMP);
    window->mapping = start + ARENA_FIRST_WINDOW_BITS;
    window->limit = limit;
    return true;
}

/* Has the kernel add 0 to a word of the page. Where our own store would raise SIGBUS because the
 * file system is full, this fails with EFAULT. */
static bool back_page(char *page)
{
    uint32_t nobody_waits = 0;
    return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static bool region_back(struct arena_region *region, struct arena_window *window, uint64_t size)
{
    char *start = window_reach(window, size);
    if (!start)
        return false;
    uint64_t backed = region->backed & -(uint64_t)MIN_PAGE_SIZE;
    for (; backed < size; backed += MIN_PAGE_SIZE) {
        if (!back_page(start + backed))
            return false;
        uint64_t expected = backed;
        atomic_compare_exchange_strong(&region->backed, &expected, backed + MIN_PAGE_SIZE);
    }
    return true;
}

/* Returns the offset of `size` new bytes, leaving `spare` backed bytes after them; or 0. */
static uint64_t region_take(struct arena_region *region, struct arena_window *window, size_t size,
                            size_t spare)
{
    uint64_t used = region->used;
    do {
        if (used > window->limit || size > window->limit ||
            !region_back(region, window, used + size + spare))
            return 0;
    } while (!atomic_compare_exchange_weak(&region->used, &used, used + size));
    return used;
}

static bool arena_map(struct arena *arena, int fd, uint64_t size)
{
    uint64_t page = getpagesize();
    uint64_t half = size / 2 / page * page;
    uint64_t largest_tree = sizeof(struct arena_context) << ARENA_CONTEXT_BITS;
    if (half < sizeof(struct arena_header) + ROOM_FOR_NOTES || size > MAX_ARENA_SIZE) {
        errno = EFBIG;
        return false;
    }
    if (!window_map(&arena->heap, fd, 0, half) ||
        !window_map(&arena->tree, fd, half, MIN(half, largest_tree)))
        return false;
    arena->header = (struct arena_header *)window_reach(&arena->heap, 0);
    return true;
}

static uint64_t own_pid_namespace(void)
{
    struct stat status = {0};
    syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0);
    return status.st_ino;
}

bool arena_create(struct arena *arena, int fd, uint64_t size, const struct arena_plan *plan)
{
    struct rlimit file_size;
    getrlimit(RLIMIT_FSIZE, &file_size);
    size = MIN(MIN(size, MAX_ARENA_SIZE), file_size.rlim_cur);
    if (ftruncate(fd, (off_t)size) != 0 || !arena_map(arena, fd, size))
        return false;

    struct arena_header header = {
        .magic = MAGIC,
        .origin_monotonic = clock_read(CLOCK_MONOTONIC),
        .origin_epoch = clock_read(CLOCK_REALTIME),
        .pid_namespace = own_pid_namespace(),
        .plan = *plan,
        .heap.used = sizeof header,
        .tree.used = sizeof(struct arena_context),
    };
    if (!region_back(&header.heap, &arena->heap, header.heap.used + ROOM_FOR_NOTES) ||
        !region_back(&header.tree, &arena->tree, header.tree.used)) {
        errno = ENOSPC;
        return false;
    }
    memcpy(arena->header, &header, sizeof header);
    return true;
}

bool arena_open(struct arena *arena, int fd)
{
    uint64_t magic = 0;
    off_t size = lseek(fd, 0, SEEK_END);
    if (pread(fd, &magic, sizeof magic, 0) != sizeof magic || magic != MAGIC) {
        errno = EPROTO;
        return false;
    }
    return arena_map(arena, fd, size);
}

uint64_t arena_now(const struct arena *arena)
{
    return clock_read(CLOCK_MONOTONIC) - arena->header->origin_monotonic;
}

bool arena_shares_pids(const struct arena *arena)
{
    return own_pid_namespace() == arena->header->pid_namespace;
}

static arena_offset heap_take(struct arena *arena, size_t size, size_t spare)
{
    return region_take(&arena->header->heap, &arena->heap, roundup(size, ALIGNMENT), spare);
}

arena_offset arena_allocate(struct arena *arena, size_t size)
{
    return heap_take(arena, size, ROOM_FOR_NOTES);
}

arena_offset arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    arena_offset offset = arena_allocate(arena, size);
    void *copy = arena_at(arena, offset, size);
    if (!copy)
        return 0;
    memcpy(copy, bytes, size);
    return offset;
}

arena_offset arena_intern(struct arena *arena, const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *at = text; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001b3;
    struct arena_list *lists = arena->header->names;
    struct arena_list *list = &lists[(hash >> 32) % (sizeof arena->header->names / sizeof *lists)];

    struct arena_name *name;
    for (struct arena_walk walk = arena_walk(list); arena_next(arena, &walk, sizeof *name);) {
        const char *known = arena_string(arena, walk.current + sizeof *name);
        if (known && strcmp(known, text) == 0)
            return walk.current + sizeof *name;
    }
    size_t size = strlen(text) + 1;
    arena_offset offset = arena_allocate(arena, sizeof *name + size);
    if (!(name = arena_at(arena, offset, sizeof *name + size)))
        return 0;
    memcpy(name->text, text, size);
    arena_publish(arena, list, offset);
    return offset + sizeof *name;
}

struct arena_name *arena_name_of(struct arena *arena, arena_offset text)
{
    return arena_at(arena, text - sizeof(struct arena_name), sizeof(struct arena_name));
}

uint64_t arena_intern_frame(struct arena *arena, const char *name, const char *file, uint32_t line)
{
    struct arena_named_frame wanted = {
        .name = arena_intern(arena, name), .file = arena_intern(arena, file), .line = line};
    struct arena_name *interned = arena_name_of(arena, wanted.name);
    if (!interned || !wanted.file)
        return 0;
    struct arena_walk walk = arena_walk(&interned->frames);
    const struct arena_named_frame *frame;
    while ((frame = arena_at(arena, arena_pool_next(arena, &walk), sizeof *frame)))
        if (frame->file == wanted.file && frame->line == line)
            break;
    if (!frame) {
        arena_offset offset = arena_copy(arena, &wanted, sizeof wanted);
        if (!(frame = arena_at(arena, offset, sizeof *frame)))
            return 0;
        arena_publish(arena, &arena->header->named_frames, offset);
        arena_pool_add(arena, &interned->frames, offset);
    }
    return arena_frame(NAMED_MODULE, named_frame_address(frame->link.id));
}

uint32_t arena_intern_metric(struct arena *arena, const char *name, enum metric_unit unit,
                             uint32_t flags)
{
    struct arena_metric wanted = {.name = arena_intern(arena, name), .unit = unit, .flags = flags};
    if (!wanted.name)
        return 0;
    struct arena_walk walk = arena_walk(&arena->header->metrics);
    const struct arena_metric *metric;
    while ((metric = arena_next(arena, &walk, sizeof *metric)))
        if (metric->name == wanted.name)
            return metric->link.id;
    arena_offset offset = arena_copy(arena, &wanted, sizeof wanted);
    arena_publish(arena, &arena->header->metrics, offset);
    metric = arena_at(arena, offset, sizeof *metric);
    return metric ? metric->link.id : 0;
}

void *arena_at(struct arena *arena, arena_offset offset, size_t size)
{
    uint64_t used = arena->header->heap.used;
    if (offset < sizeof(struct arena_header) || offset % ALIGNMENT || size > used ||
        offset > used - size)
        return NULL;
    char *heap = window_reach(&arena->heap, offset + size);
    return heap ? heap + offset : NULL;
}

const char *arena_string(struct arena *arena, arena_offset offset)
{
    uint64_t used = arena->header->heap.used;
    const char *heap = window_reach(&arena->heap, used);
    if (!heap || offset < sizeof(struct arena_header) || offset >= used)
        return NULL;
    return memchr(heap + offset, 0, used - offset) ? heap + offset : NULL;
}

void arena_publish(struct arena *arena, struct arena_list *list, arena_offset record)
{
    struct arena_link *link = arena_at(arena, record, sizeof *link);
    if (!link)
        return;
    link->id = ++list->last_id;
    link->next = list->first;
    while (!atomic_compare_exchange_weak(&list->first, &link->next, record))
        continue;
}

struct arena_walk arena_walk(const struct arena_list *list)
{
    arena_offset first = list->first;
    return (struct arena_walk){.next = first, .length = list->last_id};
}

/* Brent's algorithm: cycle_mark moves on after 1, 2, 4... steps, so a cycle is left within three
 * steps for each record. */
void *arena_next(struct arena *arena, struct arena_walk *walk, size_t size)
{
    bool is_over = walk->steps == walk->length || walk->next == walk->cycle_mark;
    struct arena_link *link = is_over ? NULL : arena_at(arena, walk->next, size);
    if (link) {
        walk->current = walk->next;
        walk->next = link->next;
        walk->steps++;
        if (powerof2(walk->steps))
            walk->cycle_mark = walk->current;
    }
    return link;
}

bool arena_pool_add(struct arena *arena, struct arena_list *pool, arena_offset member)
{
    struct arena_pool_entry entry = {.member = member};
    arena_offset offset = arena_copy(arena, &entry, sizeof entry);
    arena_publish(arena, pool, offset);
    return offset;
}

arena_offset arena_pool_next(struct arena *arena, struct arena_walk *walk)
{
    const struct arena_pool_entry *entry = arena_next(arena, walk, sizeof *entry);
    return entry ? entry->member : 0;
}

void arena_note(struct arena *arena, const char *text)
{
    struct arena_note *note;
    struct arena_walk walk = arena_walk(&arena->header->notes);
    while (arena_next(arena, &walk, sizeof *note)) {
        const char *known = arena_string(arena, walk.current + sizeof *note);
        if (known && strcmp(known, text) == 0)
            return;
    }
    size_t size = strlen(text) + 1;
    arena_offset offset = heap_take(arena, sizeof *note + size, 0);
    note = arena_at(arena, offset, sizeof *note + size);
    if (note) {
        memcpy(note->text, text, size);
        arena_publish(arena, &arena->header->notes, offset);
    }
}

uint64_t arena_plausible(struct arena *arena, uint64_t number)
{
    if (number < 1ULL << 60)
        return number;
    arena_note(arena,
               "the program overwrote some of its measurements; it may have a stray pointer");
    return 0;
}

struct arena_context *arena_contexts(struct arena *arena, uint32_t *count)
{
    uint64_t used = arena->header->tree.used;
    char *tree = window_reach(&arena->tree, used);
    *count = tree ? used / sizeof(struct arena_context) : 0;
    return (struct arena_context *)tree;
}

uint32_t arena_add_context(struct arena *arena)
{
    size_t size = sizeof(struct arena_context);
    return region_take(&arena->header->tree, &arena->tree, size, 0) / size;
}

struct value arena_pending_time(struct arena *arena, const struct arena_stream *stream,
                                uint64_t until)
{
    const struct arena_plan *plan = &arena->header->plan;
    uint32_t context = stream->blocked_context;
    uint64_t charged = stream->wall_charged;
    for (uint32_t i = 0; i < MIN(plan->event_count, MAX_EVENTS); i++)
        if (plan->events[i].source == SOURCE_WALL_CLOCK && context && until > charged)
            return (struct value){.context = context, .metric = i, .amount = until - charged};
    return (struct value){0};
}
