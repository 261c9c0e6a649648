#include "common/model/counts.h"

#include <string.h>

// clang-format off
const struct adapter adapters[ADAPTER_COUNT] = {
    [ADAPTER_MPI] = {"mpi", "libprofile-hpc-mpi.so", COUNTER_MPI, 4, {
        [MPI_CALL_COUNT] = {"MPI-CALLS", UNIT_EVENTS, 0},
        [MPI_SENT] = {"MPI-SENT", UNIT_BYTES, METRIC_LEADING},
        [MPI_RECEIVED] = {"MPI-RECEIVED", UNIT_BYTES, 0},
        [MPI_TIME] = {"MPI-TIME", UNIT_NANOSECONDS, 0}}},
    [ADAPTER_IO] = {"io", "libprofile-hpc-io.so", COUNTER_IO, 8, {
        [IO_CALLS] = {"IO-CALLS", UNIT_EVENTS, 0},
        [IO_READS] = {"IO-READS", UNIT_EVENTS, 0},
        [IO_WRITES] = {"IO-WRITES", UNIT_EVENTS, 0},
        [IO_READ] = {"IO-READ", UNIT_BYTES, METRIC_LEADING},
        [IO_WRITTEN] = {"IO-WRITTEN", UNIT_BYTES, METRIC_LEADING},
        [IO_TIME] = {"IO-TIME", UNIT_NANOSECONDS, 0},
        [IO_TINY_WRITES] = {"IO-TINY-WRITES", UNIT_EVENTS, 0},
        [IO_TINY_BYTES] = {"IO-TINY-BYTES", UNIT_BYTES, 0}}},
    [ADAPTER_HEAP] = {"memleak", "libprofile-hpc-heap.so", COUNTER_HEAP, 6, {
        [HEAP_BLOCKS] = {"ALLOCATIONS", UNIT_EVENTS, 0},
        [HEAP_ALLOCATED] = {"ALLOCATED", UNIT_BYTES, 0},
        [HEAP_FREED] = {"FREED", UNIT_BYTES, 0},
        [HEAP_LEAKED] = {"LEAKED", UNIT_BYTES, METRIC_LEADING | METRIC_GAUGE},
        [HEAP_LEAKED_BLOCKS] = {"LEAKED-BLOCKS", UNIT_EVENTS, METRIC_GAUGE},
        [HEAP_AT_PEAK] = {"AT-PEAK", UNIT_BYTES, METRIC_LEADING | METRIC_GAUGE}}},
};
// clang-format on

const struct counted_metric *counted_metric_of(const struct metric *metric)
{
    for (const struct adapter *adapter = adapters; adapter < adapters + ADAPTER_COUNT; adapter++)
        for (uint32_t i = 0; i < adapter->metric_count; i++)
            if (strcmp(metric->name, adapter->metrics[i].name) == 0)
                return &adapter->metrics[i];
    return NULL;
}
