/* The metrics and values of an HPCToolkit database.
 *
 * HPCToolkit's exclusive values mostly belong to instructions that it leaves out of the tree.
 * So a context's own amount is found as its inclusive value less those of its children. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exchange/hpctoolkit/read.h"

/* The offsets of fields. */
enum { HEADER_SERIES_STRIDE = 13, METRIC_SERIES = 8, METRIC_SERIES_COUNT = 24, SERIES_ID = 8 };
enum { SCOPE_TYPE = 8, SCOPE_BIT };
enum { ROW_VALUE_COUNT = 0, ROW_VALUES = 8, ROW_INDEX_COUNT = 16, ROW_INDEX = 24 };

enum { SERIES_IDS = 1 << 16, MAX_DECIMALS = 9 };
/* Counts stay below this, so that doubles hold them and their sums cannot overflow. */
#define MAX_TOTAL 0x1p60
#define MAX_VALUE 1e80 /* which keeps every scale valid */
#define FRACTIONS_TOTAL 1e15
/* By how much, in parts of its own value, a context's children may exceed it through rounding. */
#define ROUNDING 1e-6

/* The one series of a metric that is read. */
struct import_series {
    const char *name; /* NULL for the others */
    bool is_inclusive;
    uint16_t propagation; /* else the bit of the children that count towards it, if any */
    double largest, total;
    bool has_fractions;
    uint32_t metric;
    double counts_per_unit;
};

/* Most metrics are stored in every scope, but some not inclusively. */
static int preference(enum ht_scope_type type)
{
    static const int preferences[] = {
        [HT_TYPE_POINT] = 1, [HT_TYPE_TRANSITIVE] = 2, [HT_TYPE_EXECUTION] = 3};
    return type < G_N_ELEMENTS(preferences) ? preferences[type] : 0;
}

/* Returns its id, or -1. */
static int choose_series(struct ht_file *meta, uint64_t metric, uint64_t stride,
                         struct import_series *all)
{
    struct ht_array list =
        ht_array(meta, ht_number(meta, metric + METRIC_SERIES, 8),
                 ht_number(meta, metric + METRIC_SERIES_COUNT, 2), stride, HT_SERIES_SIZE);
    struct import_series chosen = {.name = ht_string(meta, ht_number(meta, metric, 8))};
    int id = -1, best = 0;
    for (uint64_t i = 0; i < list.count; i++) {
        uint64_t scope = ht_number(meta, ht_item(list, i), 8);
        enum ht_scope_type type = ht_number(meta, scope + SCOPE_TYPE, 1);
        if (preference(type) > best) {
            best = preference(type);
            id = (int)ht_number(meta, ht_item(list, i) + SERIES_ID, 2);
            chosen.is_inclusive = type == HT_TYPE_EXECUTION;
            chosen.propagation =
                type == HT_TYPE_TRANSITIVE ? 1U << ht_number(meta, scope + SCOPE_BIT, 1) % 16 : 0;
        }
    }
    if (id >= 0 && all[id].name)
        ht_damaged(meta, "two metrics have one id");
    else if (id >= 0)
        all[id] = chosen;
    return id;
}

struct context_value {
    uint32_t context;
    uint16_t series;
    double value, rest; /* `rest` is `value` less the children's values */
};

/* A profile's values in the chosen series, by HPCToolkit's contexts. */
static void read_cells(struct ht_file *rows, uint64_t profile, const struct import_series *series,
                       GArray *cells)
{
    struct ht_array values = ht_array(rows, ht_number(rows, profile + ROW_VALUES, 8),
                                      ht_number(rows, profile + ROW_VALUE_COUNT, 8),
                                      HT_ROW_VALUE_SIZE, HT_ROW_VALUE_SIZE);
    struct ht_array index = ht_array(rows, ht_number(rows, profile + ROW_INDEX, 8),
                                     ht_number(rows, profile + ROW_INDEX_COUNT, 4),
                                     HT_ROW_INDEX_SIZE, HT_ROW_INDEX_SIZE);
    g_array_set_size(cells, 0);
    for (uint64_t i = 0, next = 0; i < index.count && !rows->damage; i++) {
        uint32_t context = ht_number(rows, ht_item(index, i), 4);
        uint64_t end =
            i + 1 < index.count ? ht_number(rows, ht_item(index, i + 1) + 4, 8) : values.count;
        if (end < next || end > values.count)
            ht_damaged(rows, "an index of values is out of order");
        for (; next < end && !rows->damage; next++) {
            uint16_t id = ht_number(rows, ht_item(values, next), 2);
            if (!series[id].name)
                continue;
            double value = ht_double_of(ht_number(rows, ht_item(values, next) + 2, 8));
            if (!(value >= 0 && value <= MAX_VALUE))
                ht_damaged(rows, "a value is negative, absurd or not a number");
            g_array_append_val(cells, ((struct context_value){context, id, value, value}));
        }
    }
}

/* Which metrics occur, and how large and fine their values are. */
static void scan_values(struct ht_file *rows, const GArray *streams, struct import_series *all,
                        const GArray *ids)
{
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct context_value));
    for (guint p = 0; p < streams->len && !rows->damage; p++) {
        read_cells(rows, g_array_index(streams, struct ht_stream, p).profile, all, cells);
        for (guint i = 0; i < cells->len; i++) {
            const struct context_value *cell = &g_array_index(cells, struct context_value, i);
            struct import_series *series = &all[cell->series];
            series->has_fractions |= cell->value != floor(cell->value);
            series->largest = series->is_inclusive ? MAX(series->largest, cell->value)
                                                   : series->largest + cell->value;
        }
        for (guint i = 0; cells->len && i < ids->len; i++) {
            struct import_series *series = &all[g_array_index(ids, int, i)];
            series->total += series->largest;
            series->largest = 0;
        }
    }
}

static struct metric describe_metric(struct import_series *series, GStringChunk *strings)
{
    static const struct {
        const char *suffix;
        enum metric_unit unit;
        double factor;
    } units[] = {{" (sec)", UNIT_NANOSECONDS, 1e9},
                 {" (s)", UNIT_NANOSECONDS, 1e9},
                 {" (us)", UNIT_NANOSECONDS, 1e3},
                 {" (B)", UNIT_BYTES, 1},
                 {"", UNIT_EVENTS, 1}};
    size_t kind = 0;
    while (!g_str_has_suffix(series->name, units[kind].suffix))
        kind++;
    gssize length = (gssize)(strlen(series->name) - strlen(units[kind].suffix));
    struct metric metric = {.name = g_string_chunk_insert_len(strings, series->name, length),
                            .unit = units[kind].unit};
    metric.asked_for = metric.name;

    double total = series->total * units[kind].factor, scale = 1;
    int decimals = series->has_fractions && metric.unit != UNIT_NANOSECONDS ? MAX_DECIMALS : 0;
    for (; decimals && total / scale * 10 < FRACTIONS_TOTAL; decimals--)
        scale /= 10;
    while (total / scale > MAX_TOTAL)
        scale *= 10;
    metric.scale = scale == 1 ? 0 : scale;
    series->counts_per_unit = units[kind].factor / scale;
    return metric;
}

/* The first metric is the one that views show, and the one that timelines are taken to be of. */
static int metric_priority(const char *name)
{
    static const char *const names[] = {"GPUOP (sec)", "cycles", "CPUTIME (sec)", "REALTIME (sec)"};
    for (int i = 0; i < (int)G_N_ELEMENTS(names); i++)
        if (g_str_equal(name, names[i]))
            return i + 2;
    return g_str_has_suffix(name, " (sec)");
}

static int compare_priority(gconstpointer left, gconstpointer right, gpointer data)
{
    const struct import_series *all = data;
    return metric_priority(all[*(const int *)right].name) -
           metric_priority(all[*(const int *)left].name);
}

void ht_read_metrics(struct ht_file *meta, struct ht_file *rows, const GArray *streams,
                     GStringChunk *strings, struct ht_metrics *metrics)
{
    metrics->metrics = g_array_new(false, false, sizeof(struct metric));
    metrics->series =
        g_array_set_size(g_array_new(false, true, sizeof(struct import_series)), SERIES_IDS);
    struct import_series *all = (struct import_series *)metrics->series->data;
    struct ht_array list = ht_section_array(meta, HT_METRICS, HT_METRIC_SIZE);
    uint64_t stride = ht_number(meta, ht_section(meta, HT_METRICS) + HEADER_SERIES_STRIDE, 1);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int));
    for (uint64_t i = 0; i < list.count && !meta->damage; i++) {
        int id = choose_series(meta, ht_item(list, i), stride, all);
        if (id >= 0)
            g_array_append_val(ids, id);
    }
    scan_values(rows, streams, all, ids);
    g_array_sort_with_data(ids, compare_priority, all);
    for (guint i = 0; i < ids->len && !meta->damage && !rows->damage; i++) {
        struct import_series *series = &all[g_array_index(ids, int, i)];
        if (series->total > 0) {
            struct metric metric = describe_metric(series, strings);
            series->metric = metrics->metrics->len;
            g_array_append_val(metrics->metrics, metric);
        }
    }
}

void ht_metrics_clear(struct ht_metrics *metrics)
{
    g_clear_pointer(&metrics->metrics, g_array_unref);
    g_clear_pointer(&metrics->series, g_array_unref);
}

static int compare_cells(const void *left, const void *right)
{
    const struct context_value *a = left, *b = right;
    return a->series - b->series ?: (a->context > b->context) - (a->context < b->context);
}

/* Maps HPCToolkit's context ids to the tree's, drops values of unknown contexts, and sorts. */
static void place_cells(GArray *cells, const struct ht_tree *tree)
{
    struct context_value *all = (struct context_value *)cells->data;
    guint kept = 0;
    for (guint i = 0; i < cells->len; i++) {
        all[kept] = all[i];
        all[kept].context = ht_find_context(tree, all[i].context);
        kept += all[kept].context != ROOT_CONTEXT && all[kept].value > 0;
    }
    g_array_sort(g_array_set_size(cells, kept), compare_cells);
}

static void subtract_children(struct ht_file *rows, GArray *cells, const struct ht_tree *tree,
                              const struct import_series *series)
{
    struct context_value *all = (struct context_value *)cells->data;
    for (guint i = 0; i < cells->len; i++) {
        const struct ht_context *own =
            &g_array_index(tree->contexts, struct ht_context, all[i].context);
        const struct import_series *kind = &series[all[i].series];
        if (i && !compare_cells(&all[i - 1], &all[i]))
            ht_damaged(rows, "a value is there twice");
        if (own->parent == ROOT_CONTEXT ||
            !(kind->is_inclusive || kind->propagation & own->propagation))
            continue;
        struct context_value *parent =
            bsearch(&(struct context_value){own->parent, all[i].series, 0, 0}, all, i, sizeof *all,
                    compare_cells);
        if (parent)
            parent->rest -= all[i].value;
        if (!parent || parent->rest < -ROUNDING * parent->value)
            ht_damaged(rows, "a context has less than its children together");
    }
}

void ht_read_values(struct ht_file *rows, uint64_t profile, const struct ht_tree *tree,
                    const struct ht_metrics *metrics, struct buffer *out)
{
    const struct import_series *series = (struct import_series *)metrics->series->data;
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct context_value));
    read_cells(rows, profile, series, cells);
    place_cells(cells, tree);
    subtract_children(rows, cells, tree, series);

    out->size = 0;
    /* What rounding takes from one amount is given to the next, so that the total holds. */
    double carried = 0;
    for (guint i = 0; i < cells->len && !rows->damage; i++) {
        const struct context_value *cell = &g_array_index(cells, struct context_value, i);
        const struct import_series *kind = &series[cell->series];
        if (i && cell[-1].series != cell->series)
            carried = 0;
        carried += cell->rest * kind->counts_per_unit;
        /* The rest of an inner context is mostly no more than the error of the subtraction. */
        if (carried < 0.5 || cell->rest < cell->value * 1e-12)
            continue;
        struct value value = {cell->context, kind->metric,
                              (uint64_t)MIN(round(carried), MAX_TOTAL)};
        carried -= (double)value.amount;
        buffer_put(out, &value, sizeof value);
    }
}
