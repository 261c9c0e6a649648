/* The arena: the one node-local file in which all processes of a run on one node keep their
 * measurements, and from which the writer copies them.
 *
 * It is consistent at every instant. A record is filled in before the one atomic store that links
 * it, nothing is ever freed or moved, and there are no locks, so any process may die anywhere.
 * Records refer to each other by offset; 0 is none. A stray pointer in the program can overwrite
 * it, so a reader checks every offset (arena_at does) and bounds every walk.
 *
 * The file is sparse. Its first half is a heap of records and its second half the call tree. Every
 * function here but arena_create and arena_open is safe in a signal handler. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/events/events.h"
#include "common/model/adapters.h"
#include "common/model/measurement.h"

#define COLLECTOR_LIBRARY "libprofile-hpc.so"
/* Preloaded after the collector when events_need_eintr_guard. */
#define EINTR_GUARD_LIBRARY "libprofile-hpc-shield.so"

typedef uint32_t arena_offset;
typedef uint8_t arena_flag; /* a bool with a corrupt value would be undefined behaviour */

/* All times are nanoseconds since the arena's origin, by arena_now. */

/* Every listed record starts with this. */
struct arena_link {
    arena_offset next; /* the newest comes first */
    uint32_t id;       /* from 1; a process that dies can leave a gap */
};

struct arena_list {
    _Atomic arena_offset first;
    _Atomic uint32_t last_id;
};

/* How to measure. Fixed when the arena is created. */
struct arena_plan {
    struct event events[MAX_EVENTS]; /* resolved; event i is metric i */
    uint32_t event_count;
    arena_flag trace, paused;
    uint64_t delay;         /* from a task's start to the start of sampling */
    uint64_t duration;      /* of sampling; 0 for no limit */
    uint32_t adapters;      /* a bit for each enum adapter_id that is preloaded */
    uint64_t heap_sampling; /* blocks below this size are sampled */
    char exclude[PATH_MAX]; /* for program_file_is_excluded */
};

/* A part of the file that is handed out from its start. */
struct arena_region {
    _Atomic uint64_t used;
    _Atomic uint64_t backed; /* never below `used`; to touch more could raise SIGBUS */
};

struct arena_header {
    uint64_t magic;            /* differs with the layout */
    uint64_t origin_monotonic; /* CLOCK_MONOTONIC at time 0 */
    uint64_t origin_epoch;     /* CLOCK_REALTIME at time 0 */
    uint64_t pid_namespace;    /* of its creator */
    struct arena_plan plan;
    struct arena_region heap, tree;
    struct arena_list tasks, processes, streams, modules, notes;
    struct arena_list metrics, named_frames;
    struct arena_list pooled_processes; /* of struct arena_pool_entry */
    struct arena_list names[64];        /* a hash table of struct arena_name */
};

/* A string that is stored once. */
struct arena_name {
    struct arena_link link;
    _Atomic uint64_t uses;    /* how many processes have run the program with this path */
    struct arena_list frames; /* a pool of the struct arena_named_frame that have this name */
    char text[];
};

/* A frame that has a name and no address, such as an interpreter's function or a GPU's kernel.
 * Its address in NAMED_MODULE is named_frame_address(link.id). */
struct arena_named_frame {
    struct arena_link link;
    arena_offset name, file; /* interned strings */
    uint32_t line;
};

static inline uint64_t named_frame_address(uint32_t id)
{
    return (uint64_t)id - 1 + FIRST_INTERNED_FRAME;
}

/* A metric that an adapter has registered. Its id is the key of its counters, whose kind is
 * COUNTER_METRIC. Two processes may both list it at the same moment; the writer merges by name. */
struct arena_metric {
    struct arena_link link;
    arena_offset name; /* an interned string */
    uint32_t unit, flags;
};

enum { MAX_REGISTERED_METRICS = 128, METRIC_NAME_SIZE = 64 };

/* Names a record that processes use in turn. See collector/core/process_record.h. */
struct arena_pool_entry {
    struct arena_link link;
    arena_offset member;
};

/* One launched task. Its supervisor writes it. */
struct arena_task {
    struct arena_link link;
    uint32_t rank;
    _Atomic int32_t program_pid;
    int32_t wait_status; /* valid once `end` is set */
    uint64_t start;
    _Atomic uint64_t end;
    arena_offset command; /* a string, quoted for a shell */
    arena_offset binding; /* a string such as "0-3,8" */
    _Atomic uint64_t process_count;
};

/* One program image: fork and exec each start another. */
struct arena_process {
    struct arena_link link;
    arena_offset task;
    int32_t pid, parent_pid;
    /* Whether it is in the writer's pid namespace, which in a container it may not be. */
    arena_flag has_outer_pid;
    arena_offset program;           /* a string: the executable's path */
    _Atomic arena_offset successor; /* a string: the program that it is calling exec for */
    _Atomic arena_flag has_successor_started; /* the collector got into that program */
    /* A pooled record describes the latest process that has it, but for `start` and the peaks. */
    arena_flag is_pooled;
    _Atomic uint32_t claims;
    struct arena_list pooled_streams; /* of struct arena_pool_entry */
    uint64_t start;
    _Atomic uint64_t end;                            /* 0 while it runs, and if it was killed */
    uint64_t user_time_at_exec, system_time_at_exec; /* the successor's thread clocks start here */
    _Atomic uint64_t peak_memory;                    /* resident bytes */
    _Atomic uint64_t heap_peak; /* the most bytes that its counted heap blocks held at once */
};

/* How long a thread was ready to run, but had no core. The writer polls /proc for it. */
struct arena_queue {
    uint64_t time;
    uint64_t reading; /* the last run-queue wait that was read from schedstat */
    uint64_t changes; /* the stream's `changes` when that reading last failed to advance */
};

struct arena_stream {
    struct arena_link link;
    arena_offset process;
    enum stream_kind kind;
    uint32_t number; /* in its process, in order of creation; the first thread is 0 */
    _Atomic uint32_t thread_count;
    int32_t thread_id;
    _Atomic uint32_t taken_at; /* a pooled stream is in use if this is its process's `claims` + 1 */
    char name[16];             /* perhaps without a NUL */
    uint64_t start;
    _Atomic uint64_t end; /* 0 while it runs, and if it ended with its process */
    _Atomic uint64_t user_time, system_time;
    _Atomic uint64_t samples[MAX_EVENTS];
    _Atomic uint64_t lost_samples, partial_samples;
    _Atomic uint64_t changes; /* rises with every change to the stream */

    /* Under a wall-clock event, time after `wall_charged` is in no value yet. It belongs to
     * `blocked_context`, unless that is the root. See arena_pending_time. */
    _Atomic uint64_t wall_charged;
    _Atomic uint32_t blocked_context;

    _Atomic arena_offset values;   /* struct arena_values */
    _Atomic arena_offset timeline; /* struct arena_points, thinned; kept with `trace` too */
    _Atomic arena_offset trace;    /* struct arena_points, a ring; only with `trace` */

    /* Updates of these do not raise `changes`. */
    struct arena_queue queue;
    struct arena_list counters;
    _Atomic arena_offset events; /* a ring like the trace's, of the words of struct mpi_event */
    _Atomic arena_offset timed;  /* and another, of those of struct timed_record */
};

enum {
    EVENT_WORDS = sizeof(struct mpi_event) / sizeof(uint64_t),
    TIMED_WORDS = sizeof(struct timed_record) / sizeof(uint64_t),
};
_Static_assert(!(EVENT_WORDS & (EVENT_WORDS - 1)) && !(TIMED_WORDS & (TIMED_WORDS - 1)),
               "a record must not straddle the end of its ring, whose capacity is a power of two");
_Static_assert(ADAPTER_COUNT <= 32, "arena_plan.adapters has a bit for each");

/* See struct node_counter. */
struct arena_counter {
    struct arena_link link;
    uint32_t kind, context, key;
    _Atomic uint64_t amounts[COUNTER_AMOUNTS];
};

/* A hash table, replaced by a larger one, with all slots changed, when it fills. */
struct arena_values {
    uint32_t capacity, count;
    struct arena_value {
        _Atomic uint32_t context; /* the root marks an empty slot */
        uint16_t metric;
        _Atomic uint16_t changed; /* set after `amount`; a reader clears it before reading that */
        _Atomic uint64_t amount;
    } slots[];
};

/* A thinned timeline holds `written` points. It is compacted in place, so a reader drops each
 * point that is not later than the one before.
 *
 * A ring holds points `drained` to `written`, each at its number modulo `capacity`, and only the
 * writer advances `drained`. A ring that is full is followed by a larger one, `next`, and is
 * then never written again. The largest holds eight seconds of samples; beyond it they are lost. */
struct arena_points {
    uint32_t capacity;
    _Atomic arena_offset next;
    _Atomic uint64_t written, drained;
    _Atomic uint64_t points[];
};

/* A point fits one atomic store: 40 bits of time in ticks of 4,096 ns, and 24 of context. */
enum { ARENA_TICK_SHIFT = 12, ARENA_CONTEXT_BITS = 24 };

static inline uint64_t arena_point_pack(struct point point)
{
    return point.time >> ARENA_TICK_SHIFT << ARENA_CONTEXT_BITS | point.context;
}

static inline struct point arena_point_unpack(uint64_t packed)
{
    return (struct point){.time = packed >> ARENA_CONTEXT_BITS << ARENA_TICK_SHIFT,
                          .context = packed & ((1U << ARENA_CONTEXT_BITS) - 1)};
}

/* A binary that some sample ran through. Its id is the module of its frames. Two processes that
 * meet a binary at the same moment may both list it. */
struct arena_module {
    struct arena_link link;
    int32_t pid;            /* of a process that mapped it, for /proc/PID/root */
    uint32_t build_id_size; /* 0 if it has none */
    uint8_t build_id[32];   /* read from the process's memory */
    uint64_t device, inode; /* as /proc/PID/maps gave them */
    char path[];            /* as that process sees it, without " (deleted)"; or "[vdso]" */
};

/* A sentence for the user. */
struct arena_note {
    struct arena_link link;
    char text[];
};

/* A node of the call tree that all threads on the node share. Its id is its position, and is above
 * its parent's. Ids never change, so they are the node file's too. */
struct arena_context {
    _Atomic uint64_t frame; /* 0 until it is filled in, which may be never; and for the root */
    uint32_t parent;
    _Atomic uint32_t child;       /* the top of a digital search tree of the children */
    _Atomic uint32_t siblings[2]; /* its branches */
};

enum { ARENA_ADDRESS_BITS = 48 };
#define ARENA_ADDRESS_MASK ((1ULL << ARENA_ADDRESS_BITS) - 1)

static inline uint64_t arena_frame(uint32_t module, uint64_t address)
{
    return (uint64_t)module << ARENA_ADDRESS_BITS | (address & ARENA_ADDRESS_MASK);
}

enum { ARENA_FIRST_WINDOW_BITS = 18 };

/* One process's view of the file. A region is mapped again, larger, as it grows; earlier mappings
 * stay, and so pointers stay valid. No descriptor is kept. */
struct arena {
    struct arena_header *header;
    struct arena_window {
        char *_Atomic mapping;        /* its start, plus the logarithm of its size */
        uint64_t limit;               /* the region's size, where the program cannot reach it */
        bool (*may_map)(size_t size); /* unless NULL, is asked before each further mapping */
    } heap, tree;
};

/* Makes an empty, open file an arena of at most `size` bytes (64 KiB to 4 GiB), and maps it. */
bool arena_create(struct arena *arena, int fd, uint64_t size, const struct arena_plan *plan);
/* Both return false with errno set. The caller closes `fd`. */
bool arena_open(struct arena *arena, int fd);

uint64_t arena_now(const struct arena *arena);
/* Whether the caller numbers processes as the arena's creator does. */
bool arena_shares_pids(const struct arena *arena);

/* Zeroed, and backed by real space. 0 when the arena or its file system is full. */
arena_offset arena_allocate(struct arena *arena, size_t size);
arena_offset arena_copy(struct arena *arena, const void *bytes, size_t size);

/* The offset of a string with this text, which is copied unless it is there already. Two processes
 * may both copy it at the same moment. */
arena_offset arena_intern(struct arena *arena, const char *text);
/* The record of such a string, or NULL. */
struct arena_name *arena_name_of(struct arena *arena, arena_offset text);

/* The frame with this name, file and line, which is added unless it is there already. 0 if there is
 * no room. As with arena_intern, two processes may each add it; the reduction merges them. */
uint64_t arena_intern_frame(struct arena *arena, const char *name, const char *file, uint32_t line);
/* The id of the metric with this name, which is added unless it is there already. 0 if there is no
 * room. */
uint32_t arena_intern_metric(struct arena *arena, const char *name, enum metric_unit unit,
                             uint32_t flags);

/* NULL unless that many bytes lie in the used heap, aligned. */
void *arena_at(struct arena *arena, arena_offset offset, size_t size);
/* NULL unless a whole string lies there. The offset need not be aligned. */
const char *arena_string(struct arena *arena, arena_offset offset);

/* Gives a finished record its id and lists it. */
void arena_publish(struct arena *arena, struct arena_list *list, arena_offset record);

/* Walks a list, newest first, and ends early at damage:
 *   for (struct arena_walk walk = arena_walk(list); (record = arena_next(arena, &walk, size));) */
struct arena_walk {
    arena_offset current, next;
    arena_offset cycle_mark; /* an earlier record; meeting it again means a cycle */
    uint32_t steps, length;
};
struct arena_walk arena_walk(const struct arena_list *list);
void *arena_next(struct arena *arena, struct arena_walk *walk, size_t size);

/* False if there is no room. */
bool arena_pool_add(struct arena *arena, struct arena_list *pool, arena_offset member);
/* The next member on a walk through a pool, or 0. */
arena_offset arena_pool_next(struct arena *arena, struct arena_walk *walk);

/* Lists the sentence unless it is there already. Room is kept for notes in a full arena. */
void arena_note(struct arena *arena, const char *text);

/* Returns the time or amount; or 0, with a note, if only corruption explains its size. One
 * such number would overflow the sums of the whole run. */
uint64_t arena_plausible(struct arena *arena, uint64_t number);

/* The contexts so far, as an array, the root included. */
struct arena_context *arena_contexts(struct arena *arena, uint32_t *count);
/* Appends an empty context. Returns the root when there is no room. */
uint32_t arena_add_context(struct arena *arena);

/* The wall-clock time of a stream that no sample has accounted for by `until`, the stream's end or
 * the present. It is not in the stream's values; its amount is 0 if there is none. */
struct value arena_pending_time(struct arena *arena, const struct arena_stream *stream,
                                uint64_t until);
