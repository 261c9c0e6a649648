/* cct.db of an exported database, which is profile.db transposed, and the summary over threads.
 *
 * The rows are read back and distributed into a bucket for each range of contexts, and then each
 * bucket is sorted in memory. So time is linear, and all files are read and written in large
 * pieces. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "common/util/error.h"
#include "exchange/common/buckets.h"
#include "exchange/common/walk.h"
#include "exchange/hpctoolkit/export.h"

/* The values in a range. In a large database the ranges grow in size as in number, so that memory
 * grows with the square root. */
enum { MIN_RANGE = 1 << 17, RANGE_PER_BUCKET = 1 << 10 };

struct column_value {
    uint32_t profile;
    uint16_t id;
    double value;
};

/* The size of a context's column. */
struct column_size {
    uint16_t index_count, summary_count;
};

struct transposer {
    const struct ht_export *export;
    const uint32_t *bounds; /* the first context of each range, and then the number of contexts */
    uint32_t range_count;
    struct buckets *buckets;
    const uint64_t *sizes;
    struct column_size *columns;
};

/* One series at one context. */
struct column_stats {
    uint64_t count, place;
    double sum, squares, minimum, maximum;
};

/* A bucket holds, for each profile and context: those two, a count, and that many values. */
static void bucket_row(const struct transposer *transposer, uint32_t profile,
                       const struct ht_row *row, const uint8_t *values)
{
    const uint8_t *record = values + (row->index - row->values);
    struct buffer *bucket = NULL;
    for (uint64_t i = 0, range = 0, start = 0; i < row->index_count; i++) {
        uint32_t context = ht_number_at(record, 4);
        for (; context >= transposer->bounds[range + 1]; range++)
            bucket = NULL;
        bucket = bucket ?: buckets_open(transposer->buckets, range);
        record += HT_ROW_INDEX_SIZE;
        uint64_t end = i + 1 < row->index_count ? ht_number_at(record + 4, 8) : row->value_count;
        buffer_put_varint(bucket, profile);
        buffer_put_varint(bucket, context - transposer->bounds[range]);
        buffer_put_varint(bucket, end - start);
        buffer_put(bucket, values + start * HT_ROW_VALUE_SIZE, (end - start) * HT_ROW_VALUE_SIZE);
        start = end;
    }
}

static bool bucket_rows(const struct transposer *transposer, const char *path,
                        const struct ht_row *rows, struct error *error)
{
    AUTO_BUFFER bytes = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool read = fd >= 0;
    for (uint32_t profile = 1; read && profile <= transposer->export->db->stream_count; profile++) {
        const struct ht_row *row = &rows[profile];
        bytes.size = 0;
        read = buckets_read_file(fd, row->values,
                                 row->index - row->values + row->index_count * HT_ROW_INDEX_SIZE,
                                 &bytes);
        if (read && row->index_count)
            bucket_row(transposer, profile, row, bytes.data);
    }
    if (!read)
        error_set_errno(error, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    return read && buckets_close(transposer->buckets, error);
}

/* Returns a range's values by context, and then profile. */
static struct column_value *sort_bucket(struct cursor bucket, const uint64_t *sizes, uint32_t count)
{
    g_autofree uint64_t *places = g_new0(uint64_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        places[i + 1] = places[i] + sizes[i];
    struct column_value *cells = g_new0(struct column_value, places[count] + 1);
    while (cursor_left(&bucket)) {
        uint32_t profile = cursor_varint(&bucket);
        uint64_t *place = &places[cursor_varint(&bucket)];
        for (uint64_t left = cursor_varint(&bucket); left; left--) {
            cells[(*place)++] = (struct column_value){profile, ht_number_at(bucket.at, 2),
                                                      ht_double_of(ht_number_at(bucket.at + 2, 8))};
            bucket.at += HT_ROW_VALUE_SIZE;
        }
    }
    return cells;
}

static void summarize_cells(const struct column_value *cells, size_t count,
                            struct column_stats *stats_of)
{
    for (size_t i = 0; i < count; i++) {
        struct column_stats *stats = &stats_of[cells[i].id];
        double value = cells[i].value;
        stats->minimum = stats->count++ ? MIN(stats->minimum, value) : value;
        stats->maximum = MAX(stats->maximum, value);
        stats->sum += value;
        stats->squares += value * value;
    }
}

/* Returns the number of index records. */
static uint16_t put_column(const struct column_value *cells, size_t count,
                           struct column_stats *stats_of, size_t id_count, struct buffer *out)
{
    if (!count || !buffer_reserve(out, count * HT_COLUMN_VALUE_SIZE))
        return 0;
    size_t start = out->size, place = 0;
    uint16_t index_count = 0;
    out->size += count * HT_COLUMN_VALUE_SIZE;
    for (size_t id = 0; id < id_count; place += stats_of[id++].count) {
        stats_of[id].place = place;
        if (stats_of[id].count) {
            ht_put_pair(out, id, 2, place, 8);
            index_count++;
        }
    }
    ht_align(out, 4);
    for (size_t i = 0; i < count; i++) {
        uint8_t *value = out->data + start + stats_of[cells[i].id].place++ * HT_COLUMN_VALUE_SIZE;
        uint32_t profile = htole32(cells[i].profile);
        uint64_t bits = htole64(ht_bits_of(cells[i].value));
        memcpy(value, &profile, sizeof profile);
        memcpy(value + sizeof profile, &bits, sizeof bits);
    }
    return index_count;
}

/* A thread that reaches the context counts in every scope, also where its value is 0. */
static double statistic_of(const struct column_stats *scopes, enum ht_scope scope,
                           enum ht_statistic statistic)
{
    const struct column_stats *own = &scopes[scope];
    uint64_t reaching = scopes[HT_EXECUTION].count;
    const double values[HT_STATISTIC_COUNT] = {
        [HT_SUM] = own->sum,         [HT_COUNT] = (double)reaching,
        [HT_SQUARES] = own->squares, [HT_MINIMUM] = own->count == reaching ? own->minimum : 0,
        [HT_MAXIMUM] = own->maximum,
    };
    return scope == HT_POINT && statistic != HT_SUM ? 0 : values[statistic];
}

/* Returns the number of values. */
static uint16_t put_summary(const struct ht_export *export, const struct column_stats *stats_of,
                            struct buffer *out)
{
    size_t before = out->size;
    for (enum ht_statistic statistic = 0; statistic < export->statistic_count; statistic++) {
        for (size_t metric = 0; metric < export->db->metric_count; metric++) {
            for (enum ht_scope scope = 0; scope < HT_SCOPE_COUNT; scope++) {
                double value = statistic_of(stats_of + metric * HT_SCOPE_COUNT, scope, statistic);
                if (value > 0)
                    ht_put_value(out, ht_metric_id(export, metric, scope, statistic), 2, value);
            }
        }
    }
    return (out->size - before) / HT_ROW_VALUE_SIZE;
}

static void transpose_range(const struct transposer *transposer, uint32_t range,
                            struct cursor bucket, struct buffer *columns, struct buffer *summary)
{
    uint32_t first = transposer->bounds[range], end = transposer->bounds[range + 1];
    g_autofree struct column_value *cells =
        sort_bucket(bucket, transposer->sizes + first, end - first);
    size_t id_count = (size_t)transposer->export->db->metric_count * HT_SCOPE_COUNT;
    g_autofree struct column_stats *stats_of = g_new(struct column_stats, id_count + 1);
    const struct column_value *own = cells;
    for (uint32_t context = first; context < end; own += transposer->sizes[context++]) {
        struct column_size *column = &transposer->columns[context];
        memset(stats_of, 0, id_count * sizeof *stats_of);
        summarize_cells(own, transposer->sizes[context], stats_of);
        column->index_count =
            put_column(own, transposer->sizes[context], stats_of, id_count, columns);
        column->summary_count = put_summary(transposer->export, stats_of, summary);
    }
}

static GArray *plan_ranges(const struct database *db, const uint64_t *sizes)
{
    GArray *bounds = g_array_new(false, false, sizeof(uint32_t));
    uint64_t total = 0;
    for (uint32_t context = 0; context < db->context_count; context++)
        total += sizes[context];
    uint64_t budget = MAX(MIN_RANGE, (uint64_t)sqrt((double)total * RANGE_PER_BUCKET));
    uint64_t used = budget;
    for (uint32_t context = 0; context < db->context_count; used += sizes[context++]) {
        if (used >= budget) {
            g_array_append_val(bounds, context);
            used = 0;
        }
    }
    return g_array_append_val(bounds, db->context_count);
}

static bool transpose(const struct transposer *transposer, struct output *columns_file,
                      struct output *profiles, struct error *error)
{
    int problem = 0;
#pragma omp parallel num_threads(export_thread_count())
    {
        AUTO_BUFFER bucket = {0};
        AUTO_BUFFER columns = {0};
        AUTO_BUFFER summary = {0};
#pragma omp for ordered schedule(dynamic)
        for (uint32_t range = 0; range < transposer->range_count; range++) {
            int own_problem = buckets_take(transposer->buckets, range, &bucket) ? 0 : errno ?: ENOMEM;
            if (!own_problem)
                transpose_range(transposer, range, cursor_over(bucket.data, bucket.size), &columns,
                                &summary);
#pragma omp ordered
            {
                problem = problem ?: own_problem;
                output_put(columns_file, &columns);
                output_put(profiles, &summary);
            }
        }
    }
    return !problem || error_set(error, problem, "cannot write %s: %s", columns_file->path,
                                 g_strerror(problem));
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
                      const uint64_t *column_sizes, struct error *error)
{
    g_autofree struct column_size *columns = g_new0(struct column_size, slot_count(export->db));
    g_autoptr(GArray) bounds = plan_ranges(export->db, column_sizes);
    g_autoptr(Buckets) buckets = buckets_new(bounds->len - 1, export->directory);
    struct transposer transposer = {
        export, (uint32_t *)bounds->data, bounds->len - 1, buckets, column_sizes, columns};
    if (!output_flush(profiles, error) || !bucket_rows(&transposer, profiles->path, rows, error))
        return false;
    g_auto(Output) output;
    output_open_in(&output, export->directory, HT_COLUMNS.name);
    output_seek(&output, head_size(export->db));
    rows[0].values = profiles->size;
    if (!transpose(&transposer, &output, profiles, error))
        return false;
    end_summary(&transposer, profiles, &rows[0]);

    AUTO_BUFFER head = {0};
    put_head(&transposer, &head);
    return ht_end_file(&output, HT_COLUMNS, &head, error);
}
