#include "prof/store.h"

#include <math.h>
#include <string.h>

#include "common/files/blocks.h"

static const char *first_command(const struct node_tables *tables)
{
    const struct node_task *first = NULL;
    for (uint32_t t = 0; t < tables->task_count; t++)
        if (!first || tables->tasks[t].rank < first->rank)
            first = &tables->tasks[t];
    return first ? first->command : "";
}

void store_run(struct block_writer *writer, const struct aggregate_plan *plan,
               const struct unified_cct *unified, const struct node_tables *first, uint64_t inputs)
{
    const struct merged_cct *merged = plan->merged;
    g_autoptr(GString) warnings = g_string_new("");
    for (uint32_t w = 0; w < merged->warnings->len; w++)
        g_string_append_printf(warnings, "%s\n", (const char *)merged->warnings->pdata[w]);

    AUTO_BUFFER out = {0};
    buffer_put_fixed(&out, inputs, sizeof inputs);
    buffer_put_varint(&out, unified->skeleton.context_count);
    buffer_put_varint(&out, unified->scopes->len);
    buffer_put_varint(&out, merged->nodes->len);
    buffer_put_varint(&out, aggregate_start_epoch(plan));
    const struct node_info *info = &first->info;
    buffer_put_varint(&out, info->rank_count);
    const char *texts[] = {first_command(first), info->directory, info->launcher,    info->job,
                           info->step,           info->spec,      info->environment, warnings->str};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        database_put_text(&out, texts[i]);
    block_writer_put(writer, DB_RUN, 0, &out);
}

static void store_tables(struct block_writer *writer, const struct aggregate_plan *plan,
                         const struct unified_cct *unified)
{
    AUTO_BUFFER out = {0};
    AUTO_BUFFER record = {0};
    buffer_put_varint(&out, plan->slots.metric_count);
    for (uint32_t m = 0; m < plan->slots.metric_count; m++) {
        const struct metric *metric = &merge_metric(plan->merged, m)->metric;
        uint64_t divisor = merge_metric(plan->merged, m)->divisor;
        database_put_text(&record, metric->name);
        database_put_text(&record, metric->asked_for);
        buffer_put_varint(&record, metric->unit);
        buffer_put_varint(&record, metric->period);
        buffer_put_varint(&record, metric->frequency);
        buffer_put_double(&record,
                          divisor == 1 ? metric->scale : (metric->scale ?: 1) * (double)divisor);
        buffer_put_varint(&record, plan->slots.metrics[m].row_threshold);
        buffer_put_varint(&record, metric->flags);
        buffer_put_varint(&record, divisor == 1 ? 0 : divisor);
        buffer_put_record(&out, &record);
    }
    block_writer_put(writer, DB_METRICS, 0, &out);

    buffer_put_varint(&out, unified->modules->len);
    for (uint32_t m = 0; m < unified->modules->len; m++) {
        database_put_text(&record, g_array_index(unified->modules, struct db_module, m).path);
        database_put_text(&record, g_array_index(unified->modules, struct db_module, m).id);
        buffer_put_record(&out, &record);
    }
    block_writer_put(writer, DB_MODULES, 0, &out);

    buffer_put_varint(&out, unified->files->len);
    for (uint32_t f = 0; f < unified->files->len; f++) {
        database_put_text(&record, unified->files->pdata[f]);
        buffer_put_record(&out, &record);
    }
    block_writer_put(writer, DB_FILES, 0, &out);
}

static void encode_scopes(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct unified_cct *unified = data;
    AUTO_BUFFER record = {0};
    for (size_t s = first; s < end; s++) {
        const struct db_scope *entry = unified->scopes->pdata[s];
        const struct loop_facts *loop = &entry->scope.loop;
        buffer_put_varint(&record, entry->scope.kind);
        database_put_text(&record, entry->scope.name);
        buffer_put_varint(&record, entry->file);
        buffer_put_varint(&record, entry->scope.line);
        buffer_put_varint(&record, entry->module);
        buffer_put_varint(&record, entry->scope.address);
        buffer_put_varint(&record, s - entry->function);
        const uint32_t facts[] = {loop->instructions, loop->vector_bits, loop->flop,
                                  loop->divisions,    loop->loads,       loop->stores,
                                  loop->bytes_loaded, loop->bytes_stored};
        for (size_t i = 0; entry->scope.kind == SCOPE_LOOP && i < G_N_ELEMENTS(facts); i++)
            buffer_put_varint(&record, facts[i]);
        buffer_put_varint(&record, entry->scope.flags);
        buffer_put_record(out, &record);
    }
}

static void encode_contexts(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct unified_cct *unified = data;
    const uint32_t *parent = unified->skeleton.parent;
    for (size_t c = MAX(first, 1); c < end; c++) {
        uint32_t ended = 0;
        for (uint32_t open = c - 1; open != parent[c]; open = parent[open])
            ended++;
        buffer_put_varint(out, ended);
    }
    for (size_t c = MAX(first, 1); c < end; c++)
        buffer_put_signed(out, (int64_t)unified->scope_of[c] - unified->scope_of[c - 1]);
}

static void encode_numbers(struct buffer *out, const void *data, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        buffer_put_varint(out, ((const uint64_t *)data)[i]);
}

void store_tree(struct block_writer *writer, const struct aggregate_plan *plan,
                const struct unified_cct *unified)
{
    uint32_t count = unified->skeleton.context_count;
    store_tables(writer, plan, unified);
    blocks_put_series(writer, (struct series){DB_SCOPES, 0, 1, unified->scopes->len, DB_CHUNK,
                                              encode_scopes, unified});
    blocks_put_series(writer,
                      (struct series){DB_TREE, 0, 1, count, DB_CHUNK, encode_contexts, unified});
    for (uint32_t m = 0; m < plan->slots.metric_count; m++) {
        g_autofree uint64_t *self = unify_self_values(plan->skeleton, plan->merged, m);
        blocks_put_series(writer, (struct series){DB_SELF, chunk_key(m, 0), 1, count, DB_CHUNK,
                                                  encode_numbers, self});
    }
}

/* What encode_spreads needs of one metric. */
struct metric_spreads {
    const struct stat_slot *slots;
    const struct running_stats *slot_stats;
    uint32_t population;
};

/* The standard deviation. It subtracts in integers: values are usually nearly equal, and doubles
 * would cancel to noise. */
static float deviation(const struct running_stats *stats, uint64_t sum, uint32_t population)
{
    unsigned __int128 square = (unsigned __int128)sum * sum;
    unsigned __int128 whole = stats->squares - square / population;
    double scatter = (double)whole - (double)(square % population) / population;
    return (float)sqrt(MAX(scatter, 0) / population);
}

static void encode_spreads(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct metric_spreads *spreads = data;
    struct buffer columns[5] = {0};
    for (size_t s = first; s < end; s++) {
        struct running_stats stats = spreads->slot_stats[s];
        running_stats_skip_to(&stats, spreads->population);
        bool is_spread = stats.maximum < spreads->slots[s].sum;
        buffer_put_varint(&columns[0], stats.at_minimum);
        buffer_put_varint(&columns[1], stats.at_maximum);
        buffer_put_varint(&columns[2], is_spread ? stats.maximum : 0);
        if (!is_spread)
            continue;
        float value = deviation(&stats, spreads->slots[s].sum, spreads->population);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        buffer_put_varint(&columns[3], stats.minimum);
        buffer_put_fixed(&columns[4], bits, sizeof bits);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        buffer_put(out, columns[i].data, columns[i].size);
        out->failed |= columns[i].failed;
        buffer_free(&columns[i]);
    }
}

/* What encode_rows needs of one metric. */
struct rank_rows {
    const uint64_t *cells;
    uint32_t rank_count, stride;
};

static void encode_rows(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct rank_rows *rows = data;
    for (size_t row = first; row < end; row++)
        for (size_t r = 0; r < rows->rank_count; r++)
            buffer_put_varint(out, rows->cells[r * rows->stride + row]);
}

void store_statistics(struct block_writer *writer, const struct aggregate_plan *plan,
                      const struct statistics *statistics)
{
    block_writer_put_encoded(writer, statistics->node_blocks.data, statistics->node_blocks.size);
    for (uint32_t m = 0; m < plan->slots.metric_count; m++) {
        const struct metric_slots *metric = &plan->slots.metrics[m];
        if (!metric->slot_count)
            continue;
        for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
            struct metric_spreads spreads = {plan->slots.slots + metric->first_slot,
                                             statistics->slot_stats[over] + metric->first_slot,
                                             statistics->count[over]};
            enum database_block type = over == OVER_RANKS ? DB_RANK_SPREAD : DB_STREAM_SPREAD;
            blocks_put_series(writer, (struct series){type, chunk_key(m, 0), 1, metric->slot_count,
                                                      DB_CHUNK, encode_spreads, &spreads});
        }
        struct rank_rows rows = {(const uint64_t *)statistics->cells.data + metric->first_row,
                                 statistics->count[OVER_RANKS], plan->slots.row_count};
        blocks_put_series(writer,
                          (struct series){DB_RANK_ROWS, chunk_key(m, 0), 1, metric->row_count,
                                          rows_in_chunk(rows.rank_count), encode_rows, &rows});
    }
}
