#include "common/util/mapping.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/error.h"

enum { TAIL_SIZE = 256 };

/* The signal handler walks the slots without a lock, so they are reused and never freed. */
struct slot {
    struct mapping mapping;
    struct slot *next, *next_free;
    _Atomic uintptr_t start; /* 0 while the slot is free */
    _Atomic size_t length;
    atomic_bool has_faulted;
    bool is_counted;
    enum mapping_kind kind;
    char *path;
    struct stat status;
    uint8_t tail[TAIL_SIZE]; /* of a log */
};

static struct slot *_Atomic slots;
static atomic_int library_covers;
static atomic_bool has_library_faulted;
static size_t page_size;
static struct sigaction previous_action;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of what follows, and of `is_counted` */
static struct slot *free_slots;
static unsigned change_count;
static char changed_path[PATH_MAX];

static _Thread_local unsigned changes_before;

static bool map_zeros(const void *address, size_t length, int protection)
{
    return mmap((void *)address, length, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                0) != MAP_FAILED;
}

static bool replace_lost_page(const char *address)
{
    for (struct slot *slot = slots; slot; slot = slot->next) {
        uintptr_t start = slot->start;
        size_t length = slot->length, offset = (uintptr_t)address - start;
        if (!start || offset >= length || start != slot->start)
            continue;
        slot->has_faulted = true;
        /* Many single pages can exceed the kernel's limit on the number of mappings. */
        return map_zeros(address - offset % page_size, page_size, PROT_READ) ||
               map_zeros(address - offset, length, PROT_READ);
    }
    if (!library_covers)
        return false;
    has_library_faulted = true;
    return map_zeros(address - (uintptr_t)address % page_size, page_size, PROT_READ);
}

static void handle_sigbus(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    bool is_fault = info->si_code > 0;
    if (!is_fault || !replace_lost_page(info->si_addr)) {
        sigaction(number, &previous_action, NULL);
        if (!is_fault) /* after a fault, the instruction runs again and raises it anew */
            raise(number);
    }
    errno = saved_errno;
}

/* Needs the lock. The kernel kills a thread that faults with the signal blocked. */
static void catch_sigbus(void)
{
    struct sigaction action = {.sa_sigaction = handle_sigbus, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction found;
    if (!page_size)
        page_size = sysconf(_SC_PAGESIZE);
    if (sigaction(SIGBUS, &action, &found) == 0 && found.sa_sigaction != handle_sigbus)
        previous_action = found;
    sigaddset(&action.sa_mask, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void mapping_cover_libraries(bool is_covered)
{
    pthread_mutex_lock(&lock);
    catch_sigbus();
    library_covers += is_covered ? 1 : -1;
    pthread_mutex_unlock(&lock);
}

static struct slot *take_slot(void)
{
    pthread_mutex_lock(&lock);
    catch_sigbus();
    struct slot *slot = free_slots;
    if (slot) {
        free_slots = slot->next_free;
    } else if ((slot = calloc(1, sizeof *slot))) {
        slot->next = slots;
        slots = slot;
    }
    pthread_mutex_unlock(&lock);
    return slot;
}

static size_t tail_size(const struct slot *slot)
{
    return slot->kind == MAPPING_LOG ? MIN(slot->mapping.size, TAIL_SIZE) : 0;
}

static const uint8_t *mapped_tail(const struct slot *slot)
{
    return slot->mapping.data + slot->mapping.size - tail_size(slot);
}

struct mapping *mapping_open(int fd, const char *path, enum mapping_kind kind)
{
    struct stat status;
    struct slot *slot = fstat(fd, &status) == 0 ? take_slot() : NULL;
    if (!slot)
        return NULL;
    size_t size = status.st_size, length = roundup(size, page_size) + page_size;
    char *own_path = strdup(path);
    void *data = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool is_mapped =
        own_path && data != MAP_FAILED &&
        (!size || mmap(data, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED);
    int cause = errno;

    pthread_mutex_lock(&lock);
    if (is_mapped) {
        slot->mapping = (struct mapping){data, size};
        slot->has_faulted = slot->is_counted = false;
        slot->kind = kind;
        slot->path = own_path;
        slot->status = status;
        slot->length = length;
        slot->start = (uintptr_t)data;
        memcpy(slot->tail, mapped_tail(slot), tail_size(slot));
    } else {
        slot->next_free = free_slots;
        free_slots = slot;
    }
    pthread_mutex_unlock(&lock);
    if (is_mapped)
        return &slot->mapping;
    if (data != MAP_FAILED)
        munmap(data, length);
    free(own_path);
    errno = cause;
    return NULL;
}

bool mapping_copy_range(struct mapping *mapping, int fd, uint64_t offset, uint64_t size)
{
    if (offset >= mapping->size || !size)
        return true;
    size_t start = offset - offset % page_size;
    size_t end = roundup(offset + MIN(size, mapping->size - offset), page_size);
    uint8_t *copy = (uint8_t *)mapping->data + start;
    size_t length = MIN(end, mapping->size) - start;
    return map_zeros(copy, end - start, PROT_READ | PROT_WRITE) &&
           pread(fd, copy, length, (off_t)start) >= 0;
}

/* A file that was only deleted or renamed over keeps its content for us, or else faults. */
static bool has_changed(const struct slot *slot)
{
    const struct stat *old = &slot->status;
    struct stat new;
    if (memcmp(slot->tail, mapped_tail(slot), tail_size(slot)) != 0 || slot->has_faulted)
        return true;
    if (stat(slot->path, &new) != 0 || new.st_dev != old->st_dev || new.st_ino != old->st_ino)
        return false;
    if (slot->kind == MAPPING_LOG)
        return new.st_size < old->st_size;
    return new.st_size != old->st_size || new.st_mtim.tv_sec != old->st_mtim.tv_sec ||
           new.st_mtim.tv_nsec != old->st_mtim.tv_nsec;
}

/* Needs the lock. */
static void count_change(struct slot *slot)
{
    if (slot->is_counted)
        return;
    slot->is_counted = true;
    change_count++;
    snprintf(changed_path, sizeof changed_path, "%s", slot->path);
}

void mapping_close(struct mapping *mapping)
{
    struct slot *slot = (struct slot *)mapping;
    if (!slot)
        return;
    bool is_changed = has_changed(slot);
    void *data = (void *)mapping->data;
    size_t length = slot->length;
    pthread_mutex_lock(&lock);
    if (is_changed)
        count_change(slot);
    slot->start = 0;
    free(slot->path);
    slot->next_free = free_slots;
    free_slots = slot;
    pthread_mutex_unlock(&lock);
    munmap(data, length);
}

/* Needs the lock. */
static void count_open_changes(void)
{
    for (struct slot *slot = slots; slot; slot = slot->next)
        if (slot->start && !slot->is_counted && has_changed(slot))
            count_change(slot);
    /* Usually this change has already been counted under the file's name. */
    if (atomic_exchange(&has_library_faulted, false) && change_count++ == changes_before)
        strcpy(changed_path, "a binary or its debug file");
}

unsigned mapping_begin(void)
{
    pthread_mutex_lock(&lock);
    count_open_changes();
    changes_before = change_count;
    pthread_mutex_unlock(&lock);
    return changes_before;
}

bool mapping_check(struct error *error)
{
    pthread_mutex_lock(&lock);
    count_open_changes();
    bool is_unchanged =
        change_count == changes_before ||
        error_set(error, ESTALE, "%s was changed or cut short while it was read; try again",
                  changed_path);
    pthread_mutex_unlock(&lock);
    return is_unchanged;
}
