#include "common/model/adapters.h"

#include <string.h>
#include <sys/param.h>

static const struct counted_metric mpi_metrics[] = {
    [MPI_CALL_COUNT] = {"MPI-CALLS", UNIT_EVENTS, 0},
    [MPI_SENT] = {"MPI-SENT", UNIT_BYTES, METRIC_LEADING},
    [MPI_RECEIVED] = {"MPI-RECEIVED", UNIT_BYTES, 0},
    [MPI_TIME] = {"MPI-TIME", UNIT_NANOSECONDS, 0},
};

static const struct counted_metric io_metrics[] = {
    [IO_CALLS] = {"IO-CALLS", UNIT_EVENTS, 0},
    [IO_READS] = {"IO-READS", UNIT_EVENTS, 0},
    [IO_WRITES] = {"IO-WRITES", UNIT_EVENTS, 0},
    [IO_READ] = {"IO-READ", UNIT_BYTES, METRIC_LEADING},
    [IO_WRITTEN] = {"IO-WRITTEN", UNIT_BYTES, METRIC_LEADING},
    [IO_TIME] = {"IO-TIME", UNIT_NANOSECONDS, 0},
    [IO_TINY_WRITES] = {"IO-TINY-WRITES", UNIT_EVENTS, 0},
    [IO_TINY_BYTES] = {"IO-TINY-BYTES", UNIT_BYTES, 0},
};

static const struct counted_metric heap_metrics[] = {
    [HEAP_BLOCKS] = {"ALLOCATIONS", UNIT_EVENTS, 0},
    [HEAP_ALLOCATED] = {"ALLOCATED", UNIT_BYTES, 0},
    [HEAP_FREED] = {"FREED", UNIT_BYTES, 0},
    [HEAP_LEAKED] = {"LEAKED", UNIT_BYTES, METRIC_LEADING | METRIC_GAUGE},
    [HEAP_LEAKED_BLOCKS] = {"LEAKED-BLOCKS", UNIT_EVENTS, METRIC_GAUGE},
    [HEAP_AT_PEAK] = {"AT-PEAK", UNIT_BYTES, METRIC_LEADING | METRIC_GAUGE},
};

/* exec releases whatever a process still held, so that is not a leak. */
static void heap_derive_amounts(uint64_t *amounts, struct counter_owner owner)
{
    uint64_t held = amounts[HEAP_ALLOCATED] - MIN(amounts[HEAP_FREED], amounts[HEAP_ALLOCATED]);
    uint64_t blocks = amounts[HEAP_BLOCKS] - MIN(amounts[HEAP_FREED_BLOCKS], amounts[HEAP_BLOCKS]);
    if (amounts[HEAP_PEAK_SEEN] != owner.heap_peak)
        amounts[HEAP_AT_PEAK] = held;
    amounts[HEAP_LEAKED] = owner.has_called_exec ? 0 : held;
    amounts[HEAP_LEAKED_BLOCKS] = owner.has_called_exec ? 0 : blocks;
}

#define FIXED_METRICS(counter_kind, list)                                                          \
    .kind = (counter_kind), .metric_count = sizeof(list) / sizeof *(list), .metrics = (list)
#define ROW(id, name, file, help, ...) {.setting = (name), .library = (file), __VA_ARGS__},

const struct adapter adapters[ADAPTER_COUNT] = {ADAPTER_TABLE(ROW, ADAPTER_IGNORE)};

const struct counted_metric *adapters_find_metric(const struct metric *metric)
{
    for (const struct adapter *adapter = adapters; adapter < adapters + ADAPTER_COUNT; adapter++)
        for (uint32_t i = 0; i < adapter->metric_count; i++)
            if (strcmp(metric->name, adapter->metrics[i].name) == 0)
                return &adapter->metrics[i];
    return NULL;
}
