/* The table of adapters. An adapter measures one runtime or library from inside the program;
 * docs/internals.md tells how to add one. */
#pragma once

#include "common/model/counts.h"

/* PRELOADED(ID, setting, library, help): a library that goes into LD_PRELOAD when the user gives
 * that setting. Further members of struct adapter may follow; most adapters need none.
 *
 * BUILT_IN(function): an adapter inside the collector's own library, which is always on. The
 * function is called once, before the first thread is sampled. */
// clang-format off
#define ADAPTER_TABLE(PRELOADED, BUILT_IN) \
    BUILT_IN(openmp_start) \
    PRELOADED(MPI, "mpi", "libprofile-hpc-mpi.so", \
              "Count the calls, bytes and time of MPI, and who sends to whom", \
              FIXED_METRICS(COUNTER_MPI, mpi_metrics)) \
    PRELOADED(IO, "io", "libprofile-hpc-io.so", \
              "Count the calls, bytes and time of I/O, by file; also the event IO", \
              FIXED_METRICS(COUNTER_IO, io_metrics)) \
    PRELOADED(HEAP, "memleak", "libprofile-hpc-heap.so", \
              "Count what is allocated, freed and never freed; also the event MEMLEAK", \
              FIXED_METRICS(COUNTER_HEAP, heap_metrics), .derive_amounts = heap_derive_amounts) \
    /* The end of the table. A new row goes above this line. */
// clang-format on

#define ADAPTER_IGNORE(...)
#define ADAPTER_ID(id, ...) ADAPTER_##id,
enum adapter_id { ADAPTER_TABLE(ADAPTER_ID, ADAPTER_IGNORE) ADAPTER_COUNT };

/* What the writer knows of the process that a counter belongs to. */
struct counter_owner {
    uint64_t heap_peak;
    bool has_called_exec;
};

/* The preloaded ones. */
extern const struct adapter {
    const char *setting, *library;

    /* Metrics that a view of their own depends on are fixed here; all others are registered at run
     * time. Metric i is amount i of the counters of this kind, summed by context. In a node file
     * the fixed metrics follow the sampled ones, in the table's order. */
    enum counter_kind kind;
    uint32_t metric_count;
    const struct counted_metric {
        const char *name;
        enum metric_unit unit;
        uint32_t flags; /* of enum metric_flag, besides METRIC_COUNTED */
    } * metrics;
    /* Unless NULL, the writer calls this on its copy of each such counter, to compute the amounts
     * that would be too expensive to keep up to date in the program. */
    void (*derive_amounts)(uint64_t *amounts, struct counter_owner owner);
} adapters[ADAPTER_COUNT];

/* The fixed metric of the same name, or NULL. */
const struct counted_metric *adapters_find_metric(const struct metric *metric);
