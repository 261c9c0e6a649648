#include "common/model/counts.h"

#include <string.h>

// clang-format off
const struct adapter adapters[ADAPTER_COUNT] = {
    [ADAPTER_MPI] = {"mpi", "libprofile-hpc-mpi.so", COUNTER_MPI, 4, {
        [MPI_CALL_COUNT] = {"MPI-CALLS", UNIT_EVENTS, false},
        [MPI_SENT] = {"MPI-SENT", UNIT_BYTES, true},
        [MPI_RECEIVED] = {"MPI-RECEIVED", UNIT_BYTES, false},
        [MPI_TIME] = {"MPI-TIME", UNIT_NANOSECONDS, false}}},
    [ADAPTER_IO] = {"io", "libprofile-hpc-io.so", COUNTER_IO, 8, {
        [IO_CALLS] = {"IO-CALLS", UNIT_EVENTS, false},
        [IO_READS] = {"IO-READS", UNIT_EVENTS, false},
        [IO_WRITES] = {"IO-WRITES", UNIT_EVENTS, false},
        [IO_READ] = {"IO-READ", UNIT_BYTES, true},
        [IO_WRITTEN] = {"IO-WRITTEN", UNIT_BYTES, true},
        [IO_TIME] = {"IO-TIME", UNIT_NANOSECONDS, false},
        [IO_TINY_WRITES] = {"IO-TINY-WRITES", UNIT_EVENTS, false},
        [IO_TINY_BYTES] = {"IO-TINY-BYTES", UNIT_BYTES, false}}},
    [ADAPTER_HEAP] = {"memleak", "libprofile-hpc-heap.so", COUNTER_HEAP, 6, {
        [HEAP_BLOCKS] = {"ALLOCATIONS", UNIT_EVENTS, false},
        [HEAP_ALLOCATED] = {"ALLOCATED", UNIT_BYTES, false},
        [HEAP_FREED] = {"FREED", UNIT_BYTES, false},
        [HEAP_LEAKED] = {"LEAKED", UNIT_BYTES, true},
        [HEAP_LEAKED_BLOCKS] = {"LEAKED-BLOCKS", UNIT_EVENTS, false},
        [HEAP_AT_PEAK] = {"AT-PEAK", UNIT_BYTES, true}}},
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
