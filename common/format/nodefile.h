/* The node file: all that was measured on one node, in a block file. While the job runs it is a log
 * of checkpoints, in which later records replace earlier ones; at the end it is compacted and
 * sealed.
 *
 * Every cross-reference below is an index into the array that it names, and was checked on opening.
 * Times are nanoseconds since the node's origin. Needs what blockfile.h needs. */
#pragma once

#include "common/format/blockfile.h"
#include "common/model/adapters.h"
#include "common/model/scope.h"
#include "common/util/error.h"

enum {
    NODE_MAX_METRICS = 1 << 12,
    NODE_MAX_CONTEXTS = 1 << 28,
    NODE_MAX_UNUSED_IDS = 1 << 16, /* of modules, and of names */
    NODE_SHORT_TRACE = 2048,       /* points; it serves as the thinned timeline too */
    NODE_FIRST_NAME = FIRST_INTERNED_FRAME,
};

struct node_info {
    const char *name;
    const char *machine;   /* "x86_64" */
    const char *processor; /* its model name */
    const char *run_key;
    const char *launcher;   /* "slurm", "mpirun", ..., or "" */
    const char *job, *step; /* "" where there is none */
    const char *directory;  /* where the tasks started */
    const char *spec;
    const char *environment; /* the recorded variables, as lines of NAME=VALUE */
    uint32_t rank_count;     /* of the whole run */
    uint64_t origin;         /* nanoseconds since the epoch, by the node's own clock */
    int64_t clock_offset;    /* added to that clock, gives the clock that all nodes share */
    uint64_t clock_error;    /* a bound on the offset's error */
    uint64_t last_seen;      /* the time of this checkpoint */
    bool traced;
    bool complete; /* every task on the node had ended */
};

struct node_module {
    const char *path; /* "" for NAMED_MODULE and for unused ids */
    const char *id;   /* the build id in hex, else "xxh-" and a hash of the content, else "" */
};

/* A frame of NAMED_MODULE, by its address. Those of enum named_frame are always there. */
struct node_name {
    const char *name, *file;
    uint32_t line;
    enum scope_kind kind; /* 0 is written as a function; a child of the root is an entry anyway */
    uint32_t module;      /* NAMED_MODULE if it has none */
    uint64_t address;
};

/* A parent comes before its children. An unused id has NAMED_MODULE, address 0 and the root for a
 * parent, as has the root, and nothing refers to it. */
struct node_context {
    uint32_t parent, module;
    uint64_t address;
};

struct node_task {
    uint32_t rank;
    uint64_t start, end; /* `end` is last_seen unless it ended */
    bool ended;
    int32_t wait_status;
    const char *binding;
    const char *command; /* quoted for a shell */
};

struct node_process {
    uint32_t task;
    int32_t pid, parent_pid;
    const char *program;
    uint64_t start, end;
    uint64_t peak_memory;
};

struct node_stream {
    uint32_t id; /* the key of its blocks */
    uint32_t process;
    enum stream_kind kind;
    uint32_t number, thread_count;
    const char *name;
    uint64_t start, end;
    uint64_t user_time, system_time;
    uint64_t queued_time;    /* ready to run, but without a core; 0 if that is not known */
    const uint64_t *samples; /* for each metric */
    uint64_t lost_samples, partial_samples;
    struct value pending; /* see arena_pending_time; node_file_values includes it */
};

/* Everything but the contexts, the values and the timelines. */
struct node_tables {
    struct node_info info;
    struct metric *metrics;
    struct node_module *modules;
    struct node_name *names;
    struct node_task *tasks;
    struct node_process *processes;
    struct node_stream *streams;
    const char **notes;
    uint32_t metric_count, module_count, name_count, task_count, process_count, stream_count;
    uint32_t note_count;
    uint32_t context_count;
};

/* Safe to read on several threads. `data` must outlive it. */
struct node_file;
struct node_file *node_file_open(const void *data, size_t size, const char *name,
                                 struct error *error);
void node_file_close(struct node_file *file);
const struct node_tables *node_file_tables(const struct node_file *file);

/* Sort an array of struct value, by metric and then context or by context alone. Equals keep their
 * order. */
void values_sort(struct buffer *values);
void values_sort_by_context(struct buffer *values);

/* These replace what `out` held by an array. */

/* struct node_context, context_count of them. */
bool node_file_contexts(const struct node_file *file, struct buffer *out, struct error *error);
/* struct value, by metric and then context, without repeats. */
bool node_file_values(const struct node_file *file, uint32_t stream, struct buffer *out,
                      struct error *error);
/* struct point, by time: the thinned timeline. */
bool node_file_timeline(const struct node_file *file, uint32_t stream, struct buffer *out,
                        struct error *error);
/* struct node_counter, whose names lie in `text`. */
bool node_file_counters(const struct node_file *file, uint32_t stream, struct buffer *out,
                        struct buffer *text, struct error *error);

/* These may leave out what has no bearing on the window, and then are as quick as it is short. */

/* struct point, by time: the trace if there is one, else the thinned timeline. */
bool node_file_trace(const struct node_file *file, uint32_t stream, struct time_window window,
                     struct buffer *out, struct error *error);
/* struct mpi_event, by time. */
bool node_file_events(const struct node_file *file, uint32_t stream, struct time_window window,
                      struct buffer *out, struct error *error);

/* struct timed_record, by start: those that overlap the window. */
bool node_file_timed(const struct node_file *file, uint32_t stream, struct time_window window,
                     struct buffer *out, struct error *error);
