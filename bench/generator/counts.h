/* What an invented rank's main thread would have counted with mpi, io and MEMLEAK. */
#pragma once

#include "bench/generator/generate.h"
#include "common/format/nodefile_writer.h"

/* The contexts where it sends to one peer, writes one file and leaks one block. */
struct invented_calls {
    uint32_t mpi, write, malloc;
};

/* Returns how many it put there. */
uint32_t generator_counted_metrics(struct metric *metrics);

/* These take run->counted of the calls. */

/* Also appends the counters' sums to `values`, as the metrics from `first_metric` on. */
void generator_put_counters(struct node_writer *writer, const struct invented_run *run,
                            uint32_t stream, uint32_t rank, const struct invented_calls *calls,
                            uint32_t first_metric, GArray *values);

/* One exchange for each sample, with each peer in turn. */
void generator_put_messages(struct node_writer *writer, const struct invented_run *run,
                            uint32_t stream, uint32_t rank, const struct invented_calls *calls,
                            uint64_t interval);
