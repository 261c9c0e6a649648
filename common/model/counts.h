/* What adapters record: counters, the events of MPI, and timed records. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/model/measurement.h"

/* A counter is a few amounts that one stream keeps for one kind, context and key. Node files
 * store the numbers of the kinds. */
enum counter_kind {
    COUNTER_MPI = 1, /* the calls at a context */
    COUNTER_SIZE,    /* the messages sent there whose size has `key` significant bits */
    COUNTER_PEER,    /* the point-to-point messages sent to rank `key`, from any context */
    COUNTER_IO,      /* the calls at a context on the file of one name */
    COUNTER_HEAP,    /* the blocks allocated at a context */
    COUNTER_MEMBER,  /* with `trace`: its one amount is this rank's rank in communicator `key` */
    COUNTER_METRIC,  /* its one amount is that of the metric that was registered as `key` */
};

/* In the arena, such a key is the offset of an interned string. */
static inline bool counter_key_is_name(enum counter_kind kind)
{
    return kind == COUNTER_IO;
}

/* Whether node files store such counters. The other kinds say no more than their metrics do. */
static inline bool counter_is_stored(enum counter_kind kind)
{
    return kind == COUNTER_SIZE || kind == COUNTER_PEER || kind == COUNTER_IO ||
           kind == COUNTER_MEMBER;
}

/* The amounts of each kind. */
enum { COUNTER_AMOUNTS = 8 };
enum { MPI_CALL_COUNT, MPI_SENT, MPI_RECEIVED, MPI_TIME };
enum { MESSAGE_COUNT, MESSAGE_BYTES };
enum { IO_CALLS, IO_READS, IO_WRITES, IO_READ, IO_WRITTEN, IO_TIME, IO_TINY_WRITES, IO_TINY_BYTES };
enum { HEAP_BLOCKS, HEAP_ALLOCATED, HEAP_FREED, HEAP_LEAKED, HEAP_LEAKED_BLOCKS, HEAP_AT_PEAK };

/* In the arena, COUNTER_HEAP has these two in the place of what is leaked. Its HEAP_AT_PEAK is
 * valid only if HEAP_PEAK_SEEN is still the process's peak; otherwise the counter has not changed
 * since that peak. */
enum { HEAP_FREED_BLOCKS = HEAP_LEAKED, HEAP_PEAK_SEEN = HEAP_LEAKED_BLOCKS };

/* A write is tiny if it hands the kernel less than this, whatever a buffer did before. */
enum { TINY_WRITE = 1024 };

struct node_counter {
    enum counter_kind kind;
    uint32_t context, key;
    const char *name;
    uint64_t amounts[COUNTER_AMOUNTS];
};

/* With `trace`, each MPI call is an event, followed by one for each message that it sent or that
 * arrived in it, or by two for its part in a collective. The two ends of a message agree in their
 * communicator, tag and sequence. */
enum mpi_event_kind { EVENT_CALL, EVENT_SEND, EVENT_RECEIVE, EVENT_GIVE, EVENT_TAKE, EVENT_KINDS };
enum { WORLD_COMMUNICATOR = 0, COMMUNICATOR_BITS = 29, NO_ROOT = INT32_MAX };
struct mpi_event {
    uint64_t time;
    uint64_t amount; /* a call's duration; else bytes */
    uint32_t kind : 32 - COMMUNICATOR_BITS, communicator : COMMUNICATOR_BITS;
    /* A call's context; a message's other rank in the world; a collective's root as given. */
    uint32_t subject;
    uint32_t tag;
    uint32_t sequence; /* among such messages from the one rank to the other */
};

/* Node files store these numbers. A reader passes on the kinds that it does not know. */
enum timed_kind {
    TIMED_REGION = 1, /* a stretch of a thread's own work */
    TIMED_LAUNCH,     /* a call that gave work to a device */
    TIMED_KERNEL,     /* code that ran on a device */
    TIMED_COPY,       /* a transfer to, from or within a device; payload[0] is its bytes */
};

/* With `trace`: anything that took a known time, to the nanosecond. Those of one stream may
 * overlap, and may be recorded late and in any order. */
enum { TIMED_PAYLOAD_WORDS = 4 };
struct timed_record {
    uint64_t start, duration;
    uint64_t correlation; /* the same, in one process, for a launch and the work it caused; or 0 */
    uint32_t kind;        /* enum timed_kind */
    uint32_t context;
    uint64_t payload[TIMED_PAYLOAD_WORDS]; /* what it means depends on the kind */
};
