/* The types that the arena, the node file and the database share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The event, and so the metric, that a roofline's counts can be estimated from. */
#define INSTRUCTIONS_NAME "INSTRUCTIONS"

/* A context is a node of a call tree. In a timeline the root means "not running". */
enum { ROOT_CONTEXT = 0 };

/* A frame is a module and an address in it, as its ELF file counts addresses. A caller's address is
 * its return address less one, so that it lies inside the call instruction. The frames of
 * NAMED_MODULE have no address: theirs is the number of a name. */
enum { NAMED_MODULE = 0 };

/* The children of the root, and only they, are entries. */
enum named_frame {
    FRAME_MAIN_THREAD = 1, /* entry */
    FRAME_THREAD,          /* entry */
    FRAME_PARTIAL,         /* entry: unwinding stopped short */
    FRAME_TOO_DEEP,        /* entry: only the innermost frames were kept */
    FRAME_NOT_SAMPLED,     /* measured, but no sample says where */
    FRAME_NO_ROOM,         /* the rest of the path did not fit in the tree */
    FRAME_UNKNOWN_CODE,    /* generated code, or an address in no module */
    FRAME_LOADING,         /* from exec until the collector starts */
    FRAME_OMP_BARRIER,     /* waiting for the rest of an OpenMP team */
    FRAME_OMP_IDLE,        /* an OpenMP worker, idle while the code of its parent context runs */
    NAMED_FRAME_END,
    FIRST_INTERNED_FRAME = 32, /* from here on, the names come from an adapter or an import */
};

static inline const char *named_frame_name(enum named_frame frame)
{
    static const char *const names[NAMED_FRAME_END] = {
        [FRAME_MAIN_THREAD] = "main thread",       [FRAME_THREAD] = "thread",
        [FRAME_PARTIAL] = "partial call path",     [FRAME_TOO_DEEP] = "deep call path",
        [FRAME_NOT_SAMPLED] = "<not sampled>",     [FRAME_NO_ROOM] = "<tree full>",
        [FRAME_UNKNOWN_CODE] = "<generated code>", [FRAME_LOADING] = "<program start>",
        [FRAME_OMP_BARRIER] = "<omp barrier>",     [FRAME_OMP_IDLE] = "<omp idle>",
    };
    return names[frame];
}

/* Values are whole numbers of these, so that sums are exact and do not depend on their order. */
enum metric_unit { UNIT_NANOSECONDS, UNIT_EVENTS, UNIT_BYTES };

/* What a metric means. Code tests these, and never a metric's name. Files store the numbers. */
enum metric_flag {
    METRIC_WALL_CLOCK = 1 << 0, /* sampled elapsed time, running or blocked */
    METRIC_CPU_CLOCK = 1 << 1,  /* sampled time on a processor, by the thread's CPU timer */
    METRIC_TIMELINE = 1 << 2,   /* its samples make the timeline; one metric of a node has this */
    METRIC_COUNTED = 1 << 3,    /* an adapter counted it; it has no samples */
    METRIC_LEADING = 1 << 4,    /* counted, and shown beside the sampled metrics */
    METRIC_DEVICE = 1 << 5,     /* spent on a device, so it is no part of any thread's time */
    METRIC_GAUGE = 1 << 6,      /* a level, such as bytes in use, which can fall as well as rise */
};

struct metric {
    const char *name;      /* what was measured: "CPUTIME" */
    const char *asked_for; /* what the user named: "CYCLES", where CPU time stands in for it */
    enum metric_unit unit;
    uint64_t period;    /* in its unit, or 0 */
    uint32_t frequency; /* in Hz, or 0. Neither is set for what is counted and not sampled. */
    double scale;       /* what one stored count is worth in its unit; 0 means 1 */
    uint32_t flags;     /* of enum metric_flag */
};

/* Which sampled metric makes the timeline: a wall clock, else a CPU clock, else the first. Start
 * with metric 0, and let each later one take over for which this is true. */
static inline bool metric_takes_timeline(uint32_t flags, uint32_t flags_of_chosen)
{
    return flags & METRIC_WALL_CLOCK ||
           (flags & METRIC_CPU_CLOCK && !(flags_of_chosen & METRIC_WALL_CLOCK));
}

/* Gives flags, by their names, to the metrics of an import or of a file from before flags were
 * stored. Does nothing if any of them has flags. The metrics lie `stride` bytes apart. */
void metrics_derive_flags(struct metric *metrics, size_t count, size_t stride);

/* Within these limits no amount overflows a double or vanishes in one. */
static inline bool scale_is_valid(double scale)
{
    return scale == 0 || (scale >= 1e-100 && scale <= 1e100);
}

/* What one stored count is worth in seconds, events or bytes. */
static inline double metric_step(const struct metric *metric)
{
    return (metric->scale > 0 ? metric->scale : 1) * (metric->unit == UNIT_NANOSECONDS ? 1e-9 : 1);
}

/* A stream is whatever has values and a timeline of its own. */
enum stream_kind {
    STREAM_THREAD,
    STREAM_SHORT_THREADS, /* all threads of a process that ended before their first sample */
    STREAM_GPU,           /* a queue of work on a GPU */
};

/* What was measured at one context itself. */
struct value {
    uint32_t context;
    uint32_t metric;
    uint64_t amount;
};

/* In nanoseconds. */
struct time_window {
    uint64_t from, to;
};
#define ALL_TIME ((struct time_window){0, UINT64_MAX})

/* The stream was in `context` from the point before, or from its start, until `time`. */
struct point {
    uint64_t time; /* nanoseconds */
    uint32_t context;
};
