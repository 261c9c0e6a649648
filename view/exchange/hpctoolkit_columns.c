/* cct.db of an exported database, which is profile.db transposed, and the summary over threads.
 *
 * The rows are read back from the file once for each range of contexts whose values fit a fixed
 * amount of memory. Of each row only the part in that range is touched. */
#include <sys/mman.h>

#include "view/exchange/hpctoolkit_write.h"
#include "view/exchange/walk.h"

/* A range has this many values, or so many for each row that finding them costs little. */
enum { RANGE_VALUES = 1 << 18, RANGE_VALUES_PER_ROW = 16 };

struct cell {
    uint32_t profile;
    uint16_t id;
    double value;
};

/* What a context's column came to. */
struct column {
    uint16_t index_count, summary_count;
};

struct transposer {
    const struct ht_export *export;
    const uint8_t *file;
    size_t file_size;
    const struct ht_row *rows;
    const uint64_t *sizes;
    struct column *columns;
};

/* One series at one context. */
struct tally {
    uint64_t count, place;
    double sum, squares, minimum, maximum;
};

static uint64_t number_at(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return le64toh(number);
}

/* Deals a row's values at the contexts from `first` to `end` out to their places. */
static void deal_row(const struct transposer *transposer, uint32_t profile, uint32_t first,
                     uint32_t end, struct cell **places)
{
    const struct ht_row *row = &transposer->rows[profile];
    const uint8_t *index = transposer->file + row->index, *values = transposer->file + row->values;
    size_t low = 0;
    for (size_t high = row->index_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (number_at(index + middle * HT_ROW_INDEX_SIZE, 4) < first)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < row->index_count; i++) {
        const uint8_t *record = index + i * HT_ROW_INDEX_SIZE;
        uint32_t context = number_at(record, 4);
        if (context >= end)
            break;
        uint64_t stop = i + 1 < row->index_count ? number_at(record + HT_ROW_INDEX_SIZE + 4, 8)
                                                 : row->value_count;
        for (uint64_t k = number_at(record + 4, 8); k < stop; k++) {
            struct cell *cell = places[context - first]++;
            uint64_t bits = number_at(values + k * HT_ROW_VALUE_SIZE + 2, 8);
            *cell = (struct cell){profile, number_at(values + k * HT_ROW_VALUE_SIZE, 2), 0};
            memcpy(&cell->value, &bits, sizeof bits);
        }
    }
}

static void tally_cells(const struct cell *cells, size_t count, struct tally *tallies)
{
    for (size_t i = 0; i < count; i++) {
        struct tally *tally = &tallies[cells[i].id];
        double value = cells[i].value;
        tally->minimum = tally->count++ ? MIN(tally->minimum, value) : value;
        tally->maximum = MAX(tally->maximum, value);
        tally->sum += value;
        tally->squares += value * value;
    }
}

/* Returns the number of index records. */
static uint16_t put_column(const struct cell *cells, size_t count, struct tally *tallies,
                           size_t id_count, struct buffer *out)
{
    if (!count || !buffer_reserve(out, count * HT_COLUMN_VALUE_SIZE))
        return 0;
    size_t start = out->size, place = 0;
    uint16_t index_count = 0;
    out->size += count * HT_COLUMN_VALUE_SIZE;
    for (size_t id = 0; id < id_count; place += tallies[id++].count) {
        tallies[id].place = place;
        if (tallies[id].count) {
            ht_put_pair(out, id, 2, place, 8);
            index_count++;
        }
    }
    ht_align(out, 4);
    for (size_t i = 0; i < count; i++) {
        uint8_t *value = out->data + start + tallies[cells[i].id].place++ * HT_COLUMN_VALUE_SIZE;
        uint32_t profile = htole32(cells[i].profile);
        uint64_t bits;
        memcpy(&bits, &cells[i].value, sizeof bits);
        bits = htole64(bits);
        memcpy(value, &profile, sizeof profile);
        memcpy(value + sizeof profile, &bits, sizeof bits);
    }
    return index_count;
}

/* A thread that reaches the context counts in every scope, also where its value is 0. */
static double statistic_of(const struct tally *scopes, enum ht_scope scope,
                           enum ht_statistic statistic)
{
    const struct tally *own = &scopes[scope];
    uint64_t reaching = scopes[HT_EXECUTION].count;
    const double values[HT_STATISTIC_COUNT] = {
        [HT_SUM] = own->sum,         [HT_COUNT] = (double)reaching,
        [HT_SQUARES] = own->squares, [HT_MINIMUM] = own->count == reaching ? own->minimum : 0,
        [HT_MAXIMUM] = own->maximum,
    };
    return scope == HT_POINT && statistic != HT_SUM ? 0 : values[statistic];
}

/* Returns the number of values. */
static uint16_t put_summary(const struct ht_export *export, const struct tally *tallies,
                            struct buffer *out)
{
    size_t before = out->size;
    for (enum ht_statistic statistic = 0; statistic < export->statistic_count; statistic++) {
        for (size_t metric = 0; metric < export->db->metric_count; metric++) {
            for (enum ht_scope scope = 0; scope < HT_SCOPE_COUNT; scope++) {
                double value = statistic_of(tallies + metric * HT_SCOPE_COUNT, scope, statistic);
                if (value > 0)
                    ht_put_value(out, ht_metric_id(export, metric, scope, statistic), 2, value);
            }
        }
    }
    return (out->size - before) / HT_ROW_VALUE_SIZE;
}

static void transpose_range(const struct transposer *transposer, uint32_t first, uint32_t end,
                            struct buffer *columns, struct buffer *summary)
{
    const struct database *db = transposer->export->db;
    size_t total = 0, id_count = (size_t)db->metric_count * HT_SCOPE_COUNT;
    for (uint32_t context = first; context < end; context++)
        total += transposer->sizes[context];
    g_autofree struct cell *cells = g_new(struct cell, total + 1);
    g_autofree struct cell **places = g_new(struct cell *, end - first + 1);
    places[0] = cells;
    for (uint32_t i = 0; i < end - first; i++)
        places[i + 1] = places[i] + transposer->sizes[first + i];
    for (uint32_t profile = 1; profile <= db->stream_count; profile++)
        deal_row(transposer, profile, first, end, places);
    /* The pages stay in the page cache, but no longer count as ours. */
    madvise((void *)transposer->file, transposer->file_size, MADV_DONTNEED);

    g_autofree struct tally *tallies = g_new(struct tally, id_count + 1);
    const struct cell *own = cells;
    for (uint32_t context = first; context < end; own += transposer->sizes[context++]) {
        struct column *column = &transposer->columns[context];
        memset(tallies, 0, id_count * sizeof *tallies);
        tally_cells(own, transposer->sizes[context], tallies);
        column->index_count =
            put_column(own, transposer->sizes[context], tallies, id_count, columns);
        column->summary_count = put_summary(transposer->export, tallies, summary);
    }
}

/* The first context of each range, and then the number of contexts. */
static GArray *plan_ranges(const struct database *db, const uint64_t *sizes)
{
    GArray *bounds = g_array_new(false, false, sizeof(uint32_t));
    uint64_t budget = MAX(RANGE_VALUES, (uint64_t)db->stream_count * RANGE_VALUES_PER_ROW);
    uint64_t used = budget;
    for (uint32_t context = 0; context < db->context_count; used += sizes[context++]) {
        if (used >= budget) {
            g_array_append_val(bounds, context);
            used = 0;
        }
    }
    return g_array_append_val(bounds, db->context_count);
}

static void transpose(const struct transposer *transposer, struct output *columns_file,
                      struct output *profiles)
{
    g_autoptr(GArray) plan = plan_ranges(transposer->export->db, transposer->sizes);
    const uint32_t *bounds = (uint32_t *)plan->data;
#pragma omp parallel num_threads(walk_thread_count())
    {
        AUTO_BUFFER columns = {0};
        AUTO_BUFFER summary = {0};
#pragma omp for ordered schedule(dynamic)
        for (uint32_t i = 0; i < plan->len - 1; i++) {
            transpose_range(transposer, bounds[i], bounds[i + 1], &columns, &summary);
#pragma omp ordered
            {
                output_put(columns_file, &columns);
                output_put(profiles, &summary);
            }
        }
    }
}

static void end_summary(const struct transposer *transposer, struct output *profiles,
                        struct ht_row *summary)
{
    AUTO_BUFFER index = {0};
    for (uint32_t context = 0; context < transposer->export->db->context_count; context++) {
        if (transposer->columns[context].summary_count)
            ht_put_pair(&index, context, 4, summary->value_count, 8);
        summary->value_count += transposer->columns[context].summary_count;
    }
    summary->index_count = index.size / HT_ROW_INDEX_SIZE;
    output_write(profiles, &(uint32_t){0}, -profiles->size % 4);
    summary->index = profiles->size;
    output_put(profiles, &index);
}

/* The last slot is for the main thread that meta.db may have to add. */
static uint64_t slot_count(const struct database *db)
{
    return db->context_count + 1;
}

static uint64_t head_size(const struct database *db)
{
    return HT_SECTIONS_START + HT_SECTION_SIZE + 16 + slot_count(db) * HT_SLOT_SIZE;
}

static void put_head(const struct transposer *transposer, struct buffer *head)
{
    const struct database *db = transposer->export->db;
    ht_begin_file(head, HT_COLUMNS);
    uint64_t start = ht_begin_section(head), place = head_size(db);
    HT_PUT(head, "841", start + 16, slot_count(db), HT_SLOT_SIZE);
    for (uint32_t context = 0; context < slot_count(db); context++) {
        uint64_t size = context < db->context_count ? transposer->sizes[context] : 0;
        uint64_t index = place + size * HT_COLUMN_VALUE_SIZE;
        uint64_t index_count = transposer->columns[context].index_count;
        HT_PUT(head, "8828", size, place, index_count, index);
        place = index + index_count * HT_COLUMN_INDEX_SIZE;
        place += -place % 4;
    }
    ht_end_section(head, 0, start);
}

bool ht_write_columns(const struct ht_export *export, struct output *profiles, struct ht_row *rows,
                      const uint64_t *column_sizes, GError **error)
{
    g_autoptr(GBytes) written =
        output_flush(profiles, error) ? file_map(profiles->path, error) : NULL;
    if (!written)
        return false;
    g_autofree struct column *columns = g_new0(struct column, slot_count(export->db));
    struct transposer transposer = {
        export, g_bytes_get_data(written, NULL), g_bytes_get_size(written), rows, column_sizes,
        columns};
    g_auto(Output) output;
    output_open_in(&output, export->directory, HT_COLUMNS.name);
    output_seek(&output, head_size(export->db));
    rows[0].values = profiles->size;
    transpose(&transposer, &output, profiles);
    end_summary(&transposer, profiles, &rows[0]);

    AUTO_BUFFER head = {0};
    put_head(&transposer, &head);
    return ht_end_file(&output, HT_COLUMNS, &head, error);
}
