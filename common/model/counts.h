/* What is counted and not sampled: the calls of MPI, of I/O and of the allocator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/model/measurement.h"

/* Each has a setting, a library of wrappers and some metrics. */
enum adapter_id { ADAPTER_MPI, ADAPTER_IO, ADAPTER_HEAP, ADAPTER_COUNT };

/* A few numbers that one stream keeps about one subject. Node files store these kinds. */
enum counter_kind {
    COUNTER_MPI = 1, /* the calls at a context */
    COUNTER_SIZE,    /* the messages sent there whose size has `key` significant bits */
    COUNTER_PEER,    /* the point-to-point messages sent to rank `key`, from any context */
    COUNTER_IO,      /* the calls at a context on the file of one name */
    COUNTER_HEAP,    /* the blocks allocated at a context */
    COUNTER_MEMBER,  /* with `trace`: its one amount is the rank's own in communicator `key` */
};

/* The amounts of each kind. */
enum { COUNTER_AMOUNTS = 8 };
enum { MPI_CALL_COUNT, MPI_SENT, MPI_RECEIVED, MPI_TIME };
enum { MESSAGE_COUNT, MESSAGE_BYTES };
enum { IO_CALLS, IO_READS, IO_WRITES, IO_READ, IO_WRITTEN, IO_TIME, IO_TINY_WRITES, IO_TINY_BYTES };
enum { HEAP_BLOCKS, HEAP_ALLOCATED, HEAP_FREED, HEAP_LEAKED, HEAP_LEAKED_BLOCKS, HEAP_AT_PEAK };

/* A write is tiny if it hands the kernel less than this, whatever a buffer did before. */
enum { TINY_WRITE = 1024 };

struct node_counter {
    enum counter_kind kind;
    uint32_t context, key;
    const char *name;
    uint64_t amounts[COUNTER_AMOUNTS];
};

/* Metric i of a family is amount i of its counters, summed by context. They follow the sampled
 * metrics of a node, in this order. */
extern const struct adapter {
    const char *setting, *library;
    enum counter_kind kind;
    uint32_t metric_count;
    struct counted_metric {
        const char *name;
        enum metric_unit unit;
        uint32_t flags; /* of enum metric_flag, besides METRIC_COUNTED */
    } metrics[COUNTER_AMOUNTS];
} adapters[ADAPTER_COUNT];

/* NULL for any other metric. */
const struct counted_metric *counted_metric_of(const struct metric *metric);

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
