#include "prof/aggregate.h"

#include <string.h>

#include "common/database/activity.h"
#include "common/util/error.h"
#include "common/util/progress.h"
#include "prof/rank_table.h"

uint64_t plan_start_epoch(const struct plan *plan)
{
    uint64_t start = UINT64_MAX;
    for (uint32_t n = 0; n < plan->survey->nodes->len; n++)
        start = MIN(start, g_array_index(plan->survey->nodes, struct input, n).origin);
    return start;
}

/* Amounts by local slot, with a bit for each that has any. */
struct sparse {
    uint64_t *amounts, *bits;
};

/* A thread's work on one node. The slots that the node touches are given local numbers, a parent
 * before its children, so that the work on a stream stays in the cache. */
struct bench {
    const struct plan *plan;
    uint32_t *local_of; /* by slot: its local number + 1, or 0 */
    uint32_t count, capacity;
    uint32_t *slot_of, *parent, *row; /* by local number */
    struct sparse sums[2];            /* of the current rank and stream */
    struct statistics statistics;
    struct buffer values, map_block;
};

static void *grow_zeroed(void *array, size_t count, size_t new_count, size_t size)
{
    char *grown = g_realloc_n(array, new_count, size);
    memset(grown + count * size, 0, (new_count - count) * size);
    return grown;
}

static void bench_grow(struct bench *bench)
{
    size_t old = bench->capacity, new = MAX(1024, 2 * old);
    bench->slot_of = g_renew(uint32_t, bench->slot_of, new);
    bench->parent = g_renew(uint32_t, bench->parent, new);
    bench->row = g_renew(uint32_t, bench->row, new);
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
        struct sparse *sums = &bench->sums[over];
        sums->amounts = grow_zeroed(sums->amounts, old, new, sizeof(uint64_t));
        sums->bits = grow_zeroed(sums->bits, old / 64, new / 64, sizeof(uint64_t));
        bench->statistics.tallies[over] =
            grow_zeroed(bench->statistics.tallies[over], old, new, sizeof(struct tally));
    }
    bench->capacity = new;
}

static void bench_reset(struct bench *bench)
{
    struct statistics *statistics = &bench->statistics;
    for (uint32_t local = 0; local < bench->count; local++) {
        bench->local_of[bench->slot_of[local]] = 0;
        statistics->tallies[OVER_RANKS][local] = (struct tally){0};
        statistics->tallies[OVER_STREAMS][local] = (struct tally){0};
    }
    bench->count = 0;
    statistics->count[OVER_RANKS] = statistics->count[OVER_STREAMS] = 0;
    statistics->cells.size = statistics->rosters.size = bench->map_block.size = 0;
}

static void bench_clear(struct bench *bench)
{
    g_free(bench->local_of);
    g_free(bench->slot_of);
    g_free(bench->parent);
    g_free(bench->row);
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
        g_free(bench->sums[over].amounts);
        g_free(bench->sums[over].bits);
    }
    statistics_clear(&bench->statistics);
    buffer_free(&bench->values);
    buffer_free(&bench->map_block);
}

/* Numbers a slot, and those of its ancestors that have no number yet. */
static void number_locally(struct bench *bench, uint32_t slot)
{
    const struct slot *slots = bench->plan->slots.slots;
    uint32_t top = slot, first = bench->count;
    for (; top != NO_SLOT && !bench->local_of[top]; top = slots[top].parent)
        bench->count++;
    while (bench->count > bench->capacity)
        bench_grow(bench);
    for (uint32_t local = bench->count; local-- > first; slot = slots[slot].parent) {
        bench->local_of[slot] = local + 1;
        bench->slot_of[local] = slot;
        bench->parent[local] = local - 1;
        bench->row[local] = slots[slot].row;
    }
    bench->parent[first] = top == NO_SLOT ? NO_SLOT : bench->local_of[top] - 1;
}

static void sparse_add(const struct sparse *sums, uint32_t local, uint64_t amount)
{
    sums->amounts[local] += amount;
    sums->bits[local / 64] |= UINT64_C(1) << local % 64;
}

/* Takes out the highest entry of one word of bits. */
static uint64_t sparse_take(const struct sparse *sums, uint32_t word, uint32_t *local)
{
    unsigned bit = 63 - __builtin_clzll(sums->bits[word]);
    sums->bits[word] ^= UINT64_C(1) << bit;
    *local = word * 64 + bit;
    uint64_t amount = sums->amounts[*local];
    sums->amounts[*local] = 0;
    return amount;
}

/* Children come up before their parents, so each amount is inclusive when it is taken. */
static void end_stream(struct bench *bench)
{
    const struct sparse stream = bench->sums[OVER_STREAMS], rank = bench->sums[OVER_RANKS];
    struct tally *tallies = bench->statistics.tallies[OVER_STREAMS];
    uint32_t position = bench->statistics.count[OVER_STREAMS]++;
    for (uint32_t word = chunks_for(bench->count, 64); word--;)
        while (stream.bits[word]) {
            uint32_t local;
            uint64_t amount = sparse_take(&stream, word, &local);
            tally_add(&tallies[local], amount, position);
            sparse_add(&rank, local, amount);
            if (bench->parent[local] != NO_SLOT)
                sparse_add(&stream, bench->parent[local], amount);
        }
}

static void end_rank(struct bench *bench, uint64_t *cells)
{
    const struct sparse rank = bench->sums[OVER_RANKS];
    uint32_t position = bench->statistics.count[OVER_RANKS]++;
    for (uint32_t word = chunks_for(bench->count, 64); word--;)
        while (rank.bits[word]) {
            uint32_t local;
            uint64_t amount = sparse_take(&rank, word, &local);
            tally_add(&bench->statistics.tallies[OVER_RANKS][local], amount, position);
            if (bench->row[local] != NO_SLOT)
                cells[bench->row[local]] = amount;
        }
}

static bool has_changed(const struct input *input, struct error *error)
{
    return error_set(error, ESTALE, "%s changed while it was being read: is the job still running?",
                     input->file);
}

/* False if the plan has no room for a value, which the first pass then has not seen. */
static bool add_values(struct bench *bench, const uint32_t *metric_of, const uint32_t *context_of,
                       uint64_t *totals)
{
    const struct plan *plan = bench->plan;
    const struct value *values = (const struct value *)bench->values.data;
    for (size_t v = 0, count = bench->values.size / sizeof *values; v < count; v++) {
        if (!values[v].amount)
            continue;
        uint32_t metric = metric_of[values[v].metric], context = context_of[values[v].context];
        uint32_t slot = plan->slots.metrics[metric].slot_of[context];
        if (slot == NO_SLOT)
            return false;
        if (!bench->local_of[slot])
            number_locally(bench, slot);
        sparse_add(&bench->sums[OVER_STREAMS], bench->local_of[slot] - 1, values[v].amount);
        totals[metric] += values[v].amount;
        uint8_t part = plan->outline->mpi_part[context];
        if (part != OUTSIDE_MPI)
            totals[part * plan->slots.metric_count + metric] += values[v].amount;
    }
    return true;
}

static bool measure_ranks(struct bench *bench, const struct input *input,
                          const struct input_node *node, const struct roster *roster,
                          const uint32_t *metric_of, const uint32_t *context_of,
                          struct error *error)
{
    struct buffer *cells = &bench->statistics.cells;
    size_t row_size = bench->plan->slots.row_count * sizeof(uint64_t);
    if (!buffer_reserve(cells, roster->rank_count * row_size + 1))
        return error_set(error, ENOMEM, "out of memory at %s", input->file);
    for (uint32_t r = 0; r < roster->rank_count; r++) {
        const struct roster_rank *rank = &roster->ranks[r];
        for (uint32_t s = rank->first_stream; s < rank->first_stream + rank->stream_count; s++) {
            if (!node_file_values(node->file, roster->streams[s], &bench->values, error))
                return false;
            if (!add_values(bench, metric_of, context_of, roster_totals(roster, s)))
                return has_changed(input, error);
            end_stream(bench);
        }
        end_rank(bench, memset(cells->data + cells->size, 0, row_size));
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

static bool measure_node(struct bench *bench, uint32_t index, uint64_t start_epoch,
                         struct error *error)
{
    const struct plan *plan = bench->plan;
    const struct input *input = &g_array_index(plan->survey->nodes, struct input, index);
    AUTO_INPUT_NODE node = {0};
    AUTO_SURVEY_MAP map = {0};
    if (!input_node_open(&node, plan->directory, input->file, error) ||
        !input_node_read_contexts(&node, error))
        return false;
    if (g_bytes_get_size(node.bytes) != input->size || !survey_find(plan->survey, &node, &map))
        return has_changed(input, error);
    uint32_t *context_of = map.frame_of;
    for (uint32_t c = 0; c < node.tables->context_count; c++)
        context_of[c] = plan->outline->context_of[map.frame_of[c]];

    __attribute__((cleanup(roster_clear))) struct roster roster;
    roster_init(&roster, node.tables, plan->slots.metric_count);
    if (!measure_ranks(bench, input, &node, &roster, map.metric_of, context_of, error))
        return false;

    AUTO_BUFFER payload = {0};
    roster_encode(&payload, &roster, input, start_epoch, map.metric_of);
    block_encode(&bench->statistics.rosters, DB_NODE, index, payload.data, payload.size);
    payload.size = 0;
    put_map(&payload, map.metric_of, node.tables->metric_count);
    put_map(&payload, context_of, node.tables->context_count);
    block_encode(&bench->map_block, DB_CONTEXT_MAP, index, payload.data, payload.size);
    return !(payload.failed || bench->map_block.failed || bench->statistics.rosters.failed) ||
           error_set(error, ENOMEM, "out of memory at %s", input->file);
}

bool measure_nodes(struct statistics *statistics, const struct plan *plan, uint32_t first,
                   uint32_t end, struct block_writer *maps, struct error *error)
{
    progress_stage("summing over ranks and threads", end - first);
    uint64_t start_epoch = plan_start_epoch(plan);
    _Atomic bool ok = true;
#pragma omp parallel if (end - first > 1)
    {
        uint32_t *local_of = g_new0(uint32_t, plan->slots.count + 1);
        struct bench bench = {.plan = plan, .local_of = local_of};
#pragma omp for ordered schedule(dynamic)
        for (uint32_t n = first; n < end; n++) {
            struct error failed;
            bool measured = ok && measure_node(&bench, n, start_epoch, &failed);
#pragma omp ordered
            if (ok && !measured) {
                error_copy(error, &failed);
                ok = false;
            } else if (ok) {
                statistics_join(statistics, &bench.statistics, bench.slot_of, bench.count);
                block_writer_put_encoded(maps, bench.map_block.data, bench.map_block.size);
            }
            bench_reset(&bench);
            progress_advance();
        }
        bench_clear(&bench);
    }
    return ok;
}
