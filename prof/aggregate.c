#include "prof/aggregate.h"

#include <string.h>

#include "common/database/activity.h"
#include "common/util/error.h"
#include "common/util/progress.h"
#include "prof/rank_table.h"

uint64_t aggregate_start_epoch(const struct aggregate_plan *plan)
{
    uint64_t start = UINT64_MAX;
    for (uint32_t n = 0; n < plan->merged->nodes->len; n++)
        start = MIN(start, g_array_index(plan->merged->nodes, struct input, n).origin);
    return start;
}

/* Values by local number, with a bit set for each that is not 0. */
struct local_sums {
    uint64_t *values, *bits;
};

/* A thread's memory for one node. The slots that the node touches are given local numbers, a parent
 * before its children, so that the work on a stream stays in the cache. */
struct aggregate_scratch {
    const struct aggregate_plan *plan;
    uint32_t *local_of; /* by slot: its local number + 1, or 0 */
    uint32_t count, capacity;
    uint32_t *slot_of, *parent, *row; /* by local number */
    struct local_sums sums[2];        /* of the current rank and stream */
    struct statistics statistics;
    struct buffer values, map_block;
};

static void *grow_zeroed(void *array, size_t count, size_t new_count, size_t size)
{
    char *grown = g_realloc_n(array, new_count, size);
    memset(grown + count * size, 0, (new_count - count) * size);
    return grown;
}

static void scratch_grow(struct aggregate_scratch *scratch)
{
    size_t old = scratch->capacity, new = MAX(1024, 2 * old);
    scratch->slot_of = g_renew(uint32_t, scratch->slot_of, new);
    scratch->parent = g_renew(uint32_t, scratch->parent, new);
    scratch->row = g_renew(uint32_t, scratch->row, new);
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
        struct local_sums *sums = &scratch->sums[over];
        sums->values = grow_zeroed(sums->values, old, new, sizeof(uint64_t));
        sums->bits = grow_zeroed(sums->bits, old / 64, new / 64, sizeof(uint64_t));
        scratch->statistics.slot_stats[over] = grow_zeroed(scratch->statistics.slot_stats[over],
                                                           old, new, sizeof(struct running_stats));
    }
    scratch->capacity = new;
}

static void scratch_reset(struct aggregate_scratch *scratch)
{
    struct statistics *statistics = &scratch->statistics;
    for (uint32_t local = 0; local < scratch->count; local++) {
        scratch->local_of[scratch->slot_of[local]] = 0;
        statistics->slot_stats[OVER_RANKS][local] = (struct running_stats){0};
        statistics->slot_stats[OVER_STREAMS][local] = (struct running_stats){0};
    }
    scratch->count = 0;
    statistics->count[OVER_RANKS] = statistics->count[OVER_STREAMS] = 0;
    statistics->cells.size = statistics->node_blocks.size = scratch->map_block.size = 0;
}

static void scratch_clear(struct aggregate_scratch *scratch)
{
    g_free(scratch->local_of);
    g_free(scratch->slot_of);
    g_free(scratch->parent);
    g_free(scratch->row);
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
        g_free(scratch->sums[over].values);
        g_free(scratch->sums[over].bits);
    }
    statistics_clear(&scratch->statistics);
    buffer_free(&scratch->values);
    buffer_free(&scratch->map_block);
}

/* Numbers a slot, and those of its ancestors that have no number yet. */
static void number_locally(struct aggregate_scratch *scratch, uint32_t slot)
{
    const struct stat_slot *slots = scratch->plan->slots.slots;
    uint32_t top = slot, first = scratch->count;
    for (; top != NO_SLOT && !scratch->local_of[top]; top = slots[top].parent)
        scratch->count++;
    while (scratch->count > scratch->capacity)
        scratch_grow(scratch);
    for (uint32_t local = scratch->count; local-- > first; slot = slots[slot].parent) {
        scratch->local_of[slot] = local + 1;
        scratch->slot_of[local] = slot;
        scratch->parent[local] = local - 1;
        scratch->row[local] = slots[slot].row;
    }
    scratch->parent[first] = top == NO_SLOT ? NO_SLOT : scratch->local_of[top] - 1;
}

static void local_sums_add(const struct local_sums *sums, uint32_t local, uint64_t amount)
{
    sums->values[local] += amount;
    sums->bits[local / 64] |= UINT64_C(1) << local % 64;
}

/* Removes and returns the value with the highest local number among the 64 of one word of bits. */
static uint64_t local_sums_take(const struct local_sums *sums, uint32_t word, uint32_t *local)
{
    unsigned bit = 63 - __builtin_clzll(sums->bits[word]);
    sums->bits[word] ^= UINT64_C(1) << bit;
    *local = word * 64 + bit;
    uint64_t amount = sums->values[*local];
    sums->values[*local] = 0;
    return amount;
}

/* Takes local numbers from high to low, so children come before their parents. Each value is added
 * to its parent's, which is therefore inclusive when it is taken. */
static void end_stream(struct aggregate_scratch *scratch)
{
    const struct local_sums stream = scratch->sums[OVER_STREAMS], rank = scratch->sums[OVER_RANKS];
    struct running_stats *slot_stats = scratch->statistics.slot_stats[OVER_STREAMS];
    uint32_t position = scratch->statistics.count[OVER_STREAMS]++;
    for (uint32_t word = chunks_for(scratch->count, 64); word--;)
        while (stream.bits[word]) {
            uint32_t local;
            uint64_t amount = local_sums_take(&stream, word, &local);
            running_stats_add(&slot_stats[local], amount, position);
            local_sums_add(&rank, local, amount);
            if (scratch->parent[local] != NO_SLOT)
                local_sums_add(&stream, scratch->parent[local], amount);
        }
}

static void end_rank(struct aggregate_scratch *scratch, uint64_t *cells)
{
    const struct local_sums rank = scratch->sums[OVER_RANKS];
    uint32_t position = scratch->statistics.count[OVER_RANKS]++;
    for (uint32_t word = chunks_for(scratch->count, 64); word--;)
        while (rank.bits[word]) {
            uint32_t local;
            uint64_t amount = local_sums_take(&rank, word, &local);
            running_stats_add(&scratch->statistics.slot_stats[OVER_RANKS][local], amount, position);
            if (scratch->row[local] != NO_SLOT)
                cells[scratch->row[local]] = amount;
        }
}

static bool has_changed(const struct input *input, struct error *error)
{
    return error_set(error, ESTALE, "%s changed while it was being read: is the job still running?",
                     input->file);
}

/* False if a value has no slot, which means that the file has changed since pass 1. */
static bool add_values(struct aggregate_scratch *scratch, const uint32_t *metric_of,
                       const uint32_t *context_of, uint64_t *totals)
{
    const struct aggregate_plan *plan = scratch->plan;
    const struct value *values = (const struct value *)scratch->values.data;
    for (size_t v = 0, count = scratch->values.size / sizeof *values; v < count; v++) {
        uint32_t metric = metric_of[values[v].metric], context = context_of[values[v].context];
        uint64_t value =
            database_divide(values[v].amount, merge_metric(plan->merged, metric)->divisor);
        if (!value)
            continue;
        uint32_t slot = slots_find(&plan->slots.metrics[metric], context);
        if (slot == NO_SLOT)
            return false;
        if (!scratch->local_of[slot])
            number_locally(scratch, slot);
        local_sums_add(&scratch->sums[OVER_STREAMS], scratch->local_of[slot] - 1, value);
        totals[metric] += value;
        uint8_t part = plan->skeleton->mpi_part[context];
        if (part != OUTSIDE_MPI)
            totals[part * plan->slots.metric_count + metric] += value;
    }
    return true;
}

static bool aggregate_ranks(struct aggregate_scratch *scratch, const struct input *input,
                            const struct input_node *node, const struct rank_table *table,
                            const uint32_t *metric_of, const uint32_t *context_of,
                            struct error *error)
{
    struct buffer *cells = &scratch->statistics.cells;
    size_t row_size = scratch->plan->slots.row_count * sizeof(uint64_t);
    if (!buffer_reserve(cells, table->rank_count * row_size + 1))
        return error_set(error, ENOMEM, "out of memory at %s", input->file);
    for (uint32_t r = 0; r < table->rank_count; r++) {
        const struct rank_table_entry *rank = &table->ranks[r];
        for (uint32_t s = rank->first_stream; s < rank->first_stream + rank->stream_count; s++) {
            if (!node_file_values(node->file, table->streams[s], &scratch->values, error))
                return false;
            if (!add_values(scratch, metric_of, context_of, rank_table_totals(table, s)))
                return has_changed(input, error);
            end_stream(scratch);
        }
        end_rank(scratch, memset(cells->data + cells->size, 0, row_size));
        cells->size += row_size;
    }
    return true;
}

static void put_map(struct buffer *out, const uint32_t *map, uint32_t count)
{
    buffer_put_varint(out, count);
    for (uint32_t i = 0; i < count; i++)
        buffer_put_signed(out, (int64_t)map[i] - (i ? map[i - 1] : 0));
}

static bool aggregate_node(struct aggregate_scratch *scratch, uint32_t index, uint64_t start_epoch,
                           struct error *error)
{
    const struct aggregate_plan *plan = scratch->plan;
    const struct input *input = &g_array_index(plan->merged->nodes, struct input, index);
    AUTO_INPUT_NODE node = {0};
    AUTO_MERGE_MAP map = {0};
    if (!input_node_open(&node, plan->directory, input->file, error) ||
        !input_node_read_contexts(&node, error))
        return false;
    if (g_bytes_get_size(node.bytes) != input->size || !merge_find_node(plan->merged, &node, &map))
        return has_changed(input, error);
    uint32_t *context_of = map.frame_of;
    for (uint32_t c = 0; c < node.tables->context_count; c++)
        context_of[c] = plan->skeleton->context_of[map.frame_of[c]];

    __attribute__((cleanup(rank_table_clear))) struct rank_table table;
    rank_table_init(&table, node.tables, plan->slots.metric_count);
    if (!aggregate_ranks(scratch, input, &node, &table, map.metric_of, context_of, error))
        return false;

    AUTO_BUFFER payload = {0};
    rank_table_encode(&payload, &table, input, start_epoch, map.metric_of);
    block_encode(&scratch->statistics.node_blocks, DB_NODE, index, payload.data, payload.size);
    payload.size = 0;
    put_map(&payload, map.metric_of, node.tables->metric_count);
    put_map(&payload, context_of, node.tables->context_count);
    block_encode(&scratch->map_block, DB_CONTEXT_MAP, index, payload.data, payload.size);
    return !(payload.failed || scratch->map_block.failed ||
             scratch->statistics.node_blocks.failed) ||
           error_set(error, ENOMEM, "out of memory at %s", input->file);
}

bool aggregate_nodes(struct statistics *statistics, const struct aggregate_plan *plan,
                     uint32_t first, uint32_t end, struct block_writer *maps, struct error *error)
{
    progress_stage("summing over ranks and threads", end - first);
    uint64_t start_epoch = aggregate_start_epoch(plan);
    _Atomic bool ok = true;
#pragma omp parallel if (end - first > 1)
    {
        uint32_t *local_of = g_new0(uint32_t, plan->slots.count + 1);
        struct aggregate_scratch scratch = {.plan = plan, .local_of = local_of};
#pragma omp for ordered schedule(dynamic)
        for (uint32_t n = first; n < end; n++) {
            struct error failed;
            bool aggregated = ok && aggregate_node(&scratch, n, start_epoch, &failed);
#pragma omp ordered
            if (ok && !aggregated) {
                error_copy(error, &failed);
                ok = false;
            } else if (ok) {
                statistics_join(statistics, &scratch.statistics, scratch.slot_of, scratch.count);
                block_writer_put_encoded(maps, scratch.map_block.data, scratch.map_block.size);
            }
            scratch_reset(&scratch);
            progress_advance();
        }
        scratch_clear(&scratch);
    }
    return ok;
}
