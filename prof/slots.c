#include "prof/slots.h"

#include "common/util/error.h"

/* The size budget of the rows, for all metrics together. */
enum { ROW_CELLS = 4 << 20, MIN_ROWS = 32 };

/* The lowest threshold that leaves at most `max_rows` slots above it, which is the (max_rows + 1)th
 * largest sum. A radix selection finds it a byte at a time, from the top. */
static uint64_t row_threshold(const struct stat_slot *slots, uint32_t count, uint32_t max_rows)
{
    uint64_t threshold = 0;
    for (int shift = 56; count > max_rows && shift >= 0; shift -= 8) {
        uint32_t counts[256] = {0}, byte = 255;
        for (uint32_t s = 0; s < count; s++)
            if ((slots[s].sum ^ threshold) >> shift >> 8 == 0)
                counts[slots[s].sum >> shift & 0xff]++;
        for (; counts[byte] <= max_rows; byte--)
            max_rows -= counts[byte];
        threshold |= (uint64_t)byte << shift;
    }
    return threshold;
}

static void make_sparse(struct metric_slots *metric, uint32_t context_count, uint32_t used)
{
    g_autofree uint32_t *dense = metric->slot_of;
    metric->is_sparse = true;
    metric->slot_of = g_new(uint32_t, used + 1);
    for (uint64_t c = 0; c < context_count; c++)
        if (dense[c] != NO_SLOT)
            metric->slot_of[intern_add(&metric->contexts, &c, sizeof c)] = dense[c];
}

static void add_slots(struct slots *slots, struct metric_slots *metric,
                      const struct tree_skeleton *skeleton, const uint64_t *inclusive)
{
    uint32_t *slot_of = metric->slot_of = g_new(uint32_t, skeleton->context_count);
    metric->first_slot = slots->count;
    metric->slot_count =
        database_number_slots(slot_of, inclusive, skeleton->parent, skeleton->context_count, 0);
    slots->slots = g_renew(struct stat_slot, slots->slots, slots->count + metric->slot_count + 1);
    uint32_t used = 0;
    for (uint32_t c = 0; c < skeleton->context_count; c++) {
        if (slot_of[c] == NO_SLOT)
            continue;
        used++;
        slot_of[c] += metric->first_slot;
        if (slot_of[c] == slots->count)
            slots->slots[slots->count++] = (struct stat_slot){
                .sum = inclusive[c], .parent = c ? slot_of[skeleton->parent[c]] : NO_SLOT};
    }
    if (sums_are_sparse(used, skeleton->context_count))
        make_sparse(metric, skeleton->context_count, used);
}

static void add_rows(struct slots *slots, struct metric_slots *metric, uint32_t max_rows)
{
    struct stat_slot *own = slots->slots + metric->first_slot;
    metric->row_threshold = row_threshold(own, metric->slot_count, max_rows);
    metric->first_row = slots->row_count;
    for (uint32_t s = 0; s < metric->slot_count; s++)
        own[s].row = own[s].sum > metric->row_threshold ? slots->row_count++ : NO_SLOT;
    metric->row_count = slots->row_count - metric->first_row;
}

bool slots_init(struct slots *slots, const struct merged_cct *merged,
                const struct tree_skeleton *skeleton, struct error *error)
{
    if (skeleton->context_count > DB_MAX_CONTEXTS ||
        (uint64_t)skeleton->context_count * merged->metrics->len > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW, "the run has too many contexts (%u) for its %u metrics",
                         skeleton->context_count, merged->metrics->len);
    uint64_t rank_count = 1;
    for (uint32_t n = 0; n < merged->nodes->len; n++)
        rank_count += g_array_index(merged->nodes, struct input, n).task_count;

    slots->metric_count = merged->metrics->len;
    slots->metrics = g_new0(struct metric_slots, slots->metric_count);
    for (uint32_t m = 0; m < slots->metric_count; m++) {
        g_autofree uint64_t *inclusive = unify_self_values(skeleton, merged, m);
        database_accumulate(inclusive, skeleton->parent, skeleton->context_count);
        add_slots(slots, &slots->metrics[m], skeleton, inclusive);
        add_rows(slots, &slots->metrics[m],
                 MAX(MIN_ROWS, ROW_CELLS / slots->metric_count / rank_count));
    }
    return true;
}

void slots_clear(struct slots *slots)
{
    for (uint32_t m = 0; m < slots->metric_count; m++) {
        g_free(slots->metrics[m].slot_of);
        intern_clear(&slots->metrics[m].contexts);
    }
    g_free(slots->metrics);
    g_free(slots->slots);
}
