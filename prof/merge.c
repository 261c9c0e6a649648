#include "prof/merge.h"

#include <string.h>

#include "common/database/database_format.h"
#include "common/format/nodefile_writer.h"
#include "common/util/error.h"
#include "common/util/progress.h"
#include "common/util/text.h"

enum {
    MAX_WARNINGS = 100,
    RESCALE_FACTOR = 1000, /* from nanoseconds to microseconds, and so on */
};

struct merged_cct *merge_new(void)
{
    struct merged_cct *merged = g_new0(struct merged_cct, 1);
    merged->nodes = g_array_new(false, false, sizeof(struct input));
    merged->metrics = g_array_new(false, false, sizeof(struct merged_metric));
    merged->modules = g_array_new(false, false, sizeof(struct node_module));
    merged->names = g_array_new(false, false, sizeof(struct node_name));
    merged->warnings = g_ptr_array_new();
    merged->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    merged->frames = frames_new();
    g_rw_lock_init(&merged->lock);

    g_array_append_vals(merged->modules, &(struct node_module){.path = "", .id = ""}, 1);
    for (unsigned frame = 0; frame < NODE_FIRST_NAME; frame++) {
        bool known = frame && frame < NAMED_FRAME_END;
        struct node_name name = {.name = known ? named_frame_name(frame) : "<unknown>", .file = ""};
        g_array_append_val(merged->names, name);
    }
    return merged;
}

void merge_free(struct merged_cct *merged)
{
    for (uint32_t m = 0; m < merged->metrics->len; m++)
        sums_clear(&merge_metric(merged, m)->sums);
    g_array_unref(merged->nodes);
    g_array_unref(merged->metrics);
    g_array_unref(merged->modules);
    g_array_unref(merged->names);
    g_ptr_array_unref(merged->warnings);
    g_hash_table_unref(merged->strings);
    intern_clear(&merged->frames);
    intern_clear(&merged->metric_keys);
    intern_clear(&merged->module_keys);
    intern_clear(&merged->name_keys);
    g_rw_lock_clear(&merged->lock);
    g_free(merged);
}

/* The map_* functions look something up in the merged tree. With `add` they insert what is missing,
 * which needs the writer lock. Without it they change nothing, and give NULL or INTERN_ABSENT. */

static const char *map_string(struct merged_cct *merged, const char *text, bool add)
{
    char *copy = g_hash_table_lookup(merged->strings, text);
    if (!copy && add)
        g_hash_table_add(merged->strings, copy = g_strdup(text));
    return copy;
}

/* The index in `entries`. That array may begin with reserved entries, which have no key. */
static inline uint32_t map_entry(struct intern_table *keys, const void *key, size_t key_size,
                                 GArray *entries, const void *entry, bool add)
{
    uint32_t reserved = entries->len - keys->count;
    uint32_t number = add ? intern_add(keys, key, key_size) : intern_find(keys, key, key_size);
    if (number == INTERN_ABSENT)
        return INTERN_ABSENT;
    if (reserved + number == entries->len)
        g_array_append_vals(entries, entry, 1);
    return reserved + number;
}

void merge_warn(struct merged_cct *merged, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_sanitize(text);
    if (merged->warnings->len == MAX_WARNINGS)
        return;
    const char *warning = map_string(merged, text, true);
    if (!g_ptr_array_find(merged->warnings, warning, NULL))
        g_ptr_array_add(merged->warnings, (char *)warning);
}

static uint32_t map_metric(struct merged_cct *merged, struct metric metric, bool add)
{
    metric.name = map_string(merged, metric.name, add);
    metric.asked_for = map_string(merged, metric.asked_for, add);
    uint64_t key = (uintptr_t)metric.name;
    return map_entry(&merged->metric_keys, &key, sizeof key, merged->metrics,
                     &(struct merged_metric){metric, .divisor = 1}, add);
}

/* Binaries are matched by id, and by path only if they have none. */
static uint32_t map_module(struct merged_cct *merged, struct node_module module, bool add)
{
    bool has_id = *module.id;
    module.path = map_string(merged, module.path, add);
    module.id = map_string(merged, module.id, add);
    const uint64_t key[] = {has_id, (uintptr_t)(has_id ? module.id : module.path)};
    return map_entry(&merged->module_keys, key, sizeof key, merged->modules, &module, add);
}

static uint32_t map_name(struct merged_cct *merged, struct node_name name,
                         const uint32_t *module_of, bool add)
{
    name.module = module_of[name.module];
    name.name = map_string(merged, name.name, add);
    name.file = map_string(merged, name.file, add);
    const uint64_t key[] = {(uintptr_t)name.name, (uintptr_t)name.file, name.address,
                            (uint64_t)name.module << 32 | name.line, name.kind};
    return map_entry(&merged->name_keys, key, sizeof key, merged->names, &name, add);
}

static bool map_tables(struct merged_cct *merged, const struct node_tables *tables,
                       struct merge_map *map, bool add)
{
    bool complete = true;
    for (uint32_t m = 0; m < tables->metric_count; m++)
        complete &=
            (map->metric_of[m] = map_metric(merged, tables->metrics[m], add)) != INTERN_ABSENT;
    for (uint32_t m = NAMED_MODULE + 1; m < tables->module_count; m++)
        map->module_of[m] = map_module(merged, tables->modules[m], add);
    for (uint32_t n = 0; n < tables->name_count; n++)
        map->name_of[n] =
            n < NODE_FIRST_NAME ? n : map_name(merged, tables->names[n], map->module_of, add);
    return complete;
}

/* Maps the contexts that are not mapped yet. */
static bool map_contexts(struct merged_cct *merged, const struct input_node *node,
                         struct merge_map *map, bool add)
{
    bool complete = true;
    for (uint32_t c = 1; c < node->tables->context_count; c++) {
        if (map->frame_of[c] != NO_CONTEXT)
            continue;
        struct node_context frame = node->contexts[c];
        bool named = frame.module == NAMED_MODULE;
        bool unused = named && frame.address == 0;
        frame.parent = map->frame_of[frame.parent];
        frame.module = map->module_of[frame.module];
        frame.address = named ? map->name_of[frame.address] : frame.address;
        if (unused)
            map->frame_of[c] = ROOT_CONTEXT;
        else if (add)
            map->frame_of[c] = frames_add(&merged->frames, frame);
        else if (frame.parent != NO_CONTEXT)
            map->frame_of[c] = frames_find(&merged->frames, frame);
        complete &= map->frame_of[c] != NO_CONTEXT;
    }
    return complete;
}

bool merge_find_node(struct merged_cct *merged, const struct input_node *node,
                     struct merge_map *map)
{
    const struct node_tables *tables = node->tables;
    map->metric_of = g_new(uint32_t, tables->metric_count + 1);
    map->module_of = g_new0(uint32_t, tables->module_count + 1);
    map->name_of = g_new(uint32_t, tables->name_count + 1);
    map->frame_of = g_new(uint32_t, tables->context_count + 1);
    for (uint32_t c = 0; c < tables->context_count; c++)
        map->frame_of[c] = c == ROOT_CONTEXT ? ROOT_CONTEXT : NO_CONTEXT;
    g_rw_lock_reader_lock(&merged->lock);
    bool complete = map_tables(merged, tables, map, false);
    complete &= map_contexts(merged, node, map, false);
    g_rw_lock_reader_unlock(&merged->lock);
    return complete;
}

void merge_map_clear(struct merge_map *map)
{
    g_free(map->metric_of);
    g_free(map->module_of);
    g_free(map->name_of);
    g_free(map->frame_of);
}

/* A node file that has been read. Threads read files at once, but merge them in order. */
struct pending_node {
    struct input_node node;
    struct merge_map map;
    struct context_sums *sums; /* over its streams, for each of its metrics */
};

static void pending_node_clear(struct pending_node *pending)
{
    for (uint32_t m = 0; pending->sums && m < pending->node.tables->metric_count; m++)
        sums_clear(&pending->sums[m]);
    g_free(pending->sums);
    merge_map_clear(&pending->map);
    input_node_clear(&pending->node);
}
#define AUTO_PENDING_NODE __attribute__((cleanup(pending_node_clear))) struct pending_node

/* For each of the node's metrics. The caller frees it. */
static uint64_t *find_divisors(struct merged_cct *merged, const struct pending_node *pending)
{
    uint32_t count = pending->node.tables->metric_count;
    uint64_t *divisors = g_new(uint64_t, count + 1);
    g_rw_lock_reader_lock(&merged->lock);
    for (uint32_t m = 0; m < count; m++) {
        uint32_t metric = pending->map.metric_of[m];
        divisors[m] = metric == INTERN_ABSENT ? 1 : merge_metric(merged, metric)->divisor;
    }
    g_rw_lock_reader_unlock(&merged->lock);
    return divisors;
}

/* `divisors` is NULL for a file of merge_save, whose values are divided already. */
static bool read_sums(struct pending_node *pending, const uint64_t *divisors, struct error *error)
{
    const struct node_tables *tables = pending->node.tables;
    pending->sums = g_new0(struct context_sums, tables->metric_count + 1);
    AUTO_BUFFER read = {0};
    for (uint32_t s = 0; s < tables->stream_count; s++) {
        if (!node_file_values(pending->node.file, s, &read, error))
            return false;
        const struct value *values = (const struct value *)read.data;
        for (size_t v = 0, count = read.size / sizeof *values; v < count; v++) {
            struct value value = values[v];
            sums_add(&pending->sums[value.metric], value.context,
                     database_divide(value.amount, divisors ? divisors[value.metric] : 1),
                     tables->context_count);
        }
    }
    return true;
}

/* Looks up what the merged tree has already, so that commit, which runs on one thread at a time,
 * has only to add the rest. */
static bool open_pending(struct merged_cct *merged, struct pending_node *pending,
                         const char *directory, const char *file, struct error *error)
{
    if (!input_node_open(&pending->node, directory, file, error) ||
        !input_node_read_contexts(&pending->node, error))
        return false;
    const struct node_tables *tables = pending->node.tables;
    if ((uint64_t)tables->metric_count * tables->context_count > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW, "%s has more than %d contexts times metrics", file,
                         DB_MAX_CELLS);
    merge_find_node(merged, &pending->node, &pending->map);
    return true;
}

static void add_sums(struct merged_cct *merged, struct merged_metric *metric,
                     const struct context_sums *sums, const uint32_t *frame_of)
{
    uint64_t total = metric->total;
    for (uint32_t i = 0, length = sums_length(sums); i < length; i++) {
        if (!sums->values[i])
            continue;
        sums_add(&metric->sums, frame_of[sums_context(sums, i)], sums->values[i],
                 merged->frames.count);
        add_saturating(&total, sums->values[i]);
    }
    metric->total = total;
}

static bool commit(struct merged_cct *merged, struct pending_node *pending, struct error *error)
{
    const struct node_tables *tables = pending->node.tables;
    g_rw_lock_writer_lock(&merged->lock);
    merged->imported |= g_str_equal(tables->info.launcher, IMPORT_LAUNCHER);
    map_tables(merged, tables, &pending->map, true);
    map_contexts(merged, &pending->node, &pending->map, true);
    for (uint32_t n = 0; n < tables->note_count; n++)
        merge_warn(merged, "%s", tables->notes[n]);
    g_rw_lock_writer_unlock(&merged->lock);
    if (merged->frames.count > DB_MAX_CONTEXTS || merged->metrics->len > NODE_MAX_METRICS ||
        (uint64_t)merged->frames.count * merged->metrics->len > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW,
                         "the run has too many call paths (%u) for its %u metrics",
                         merged->frames.count, merged->metrics->len);

    for (uint32_t m = 0; m < tables->metric_count; m++)
        add_sums(merged, merge_metric(merged, pending->map.metric_of[m]), &pending->sums[m],
                 pending->map.frame_of);
    return true;
}

static void list_node(struct merged_cct *merged, struct input input, const struct input_node *node)
{
    const struct node_tables *tables = node->tables;
    input.size = g_bytes_get_size(node->bytes);
    input.origin = tables->info.origin + tables->info.clock_offset;
    input.task_count = tables->task_count;
    input.first_rank = UINT32_MAX;
    for (uint32_t t = 0; t < tables->task_count; t++)
        input.first_rank = MIN(input.first_rank, tables->tasks[t].rank);
    g_array_append_val(merged->nodes, input);
}

bool merge_add_nodes(struct merged_cct *merged, const char *directory, const struct input *inputs,
                     size_t count, struct error *error)
{
    progress_stage("reading the nodes' files", count);
    _Atomic bool ok = true;
#pragma omp parallel for ordered schedule(dynamic) if (count > 1)
    for (size_t i = 0; i < count; i++) {
        AUTO_PENDING_NODE pending = {0};
        struct error unreadable;
        error_clear(&unreadable);
        if (ok && open_pending(merged, &pending, directory, inputs[i].file, &unreadable)) {
            g_autofree uint64_t *divisors = find_divisors(merged, &pending);
            read_sums(&pending, divisors, &unreadable);
        }
#pragma omp ordered
        if (unreadable.code) {
            g_rw_lock_writer_lock(&merged->lock);
            merge_warn(merged, "a node is left out: %s", unreadable.message);
            g_rw_lock_writer_unlock(&merged->lock);
        } else if (ok) {
            list_node(merged, inputs[i], &pending.node);
            ok = commit(merged, &pending, error);
        }
        progress_advance();
    }
    return ok;
}

bool merge_overflowed(const struct merged_cct *merged)
{
    for (uint32_t m = 0; m < merged->metrics->len; m++)
        if (merge_metric(merged, m)->total == UINT64_MAX)
            return true;
    return false;
}

bool merge_rescale(struct merged_cct *merged, struct error *error)
{
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        struct merged_metric *metric = merge_metric(merged, m);
        if (metric->total == UINT64_MAX &&
            (__builtin_mul_overflow(metric->divisor, RESCALE_FACTOR, &metric->divisor) ||
             !scale_is_valid(metric->metric.scale * (double)metric->divisor)))
            return error_set(error, EOVERFLOW,
                             "the sum of %s over all threads is too large to store",
                             metric->metric.name);
        metric->total = 0;
        sums_clear(&metric->sums);
    }
    g_array_set_size(merged->nodes, 0);
    return true;
}

bool *merge_live_frames(const struct merged_cct *merged)
{
    bool *live = g_new0(bool, merged->frames.count);
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        const struct context_sums *sums = &merge_metric(merged, m)->sums;
        for (uint32_t i = 0, length = sums_length(sums); i < length; i++)
            live[sums_context(sums, i)] |= sums->values[i] != 0;
    }
    for (uint32_t f = merged->frames.count - 1; f > ROOT_CONTEXT; f--) {
        const struct node_context *frame = frames_at(&merged->frames, f);
        /* An imported tree is kept whole, since its timelines need not follow its values. */
        live[f] |=
            merged->imported && frame->module == NAMED_MODULE && frame->address >= NODE_FIRST_NAME;
        live[frame->parent] |= live[f];
    }
    return live;
}

bool merge_check(const struct merged_cct *merged, struct error *error)
{
    if (merged->nodes->len && merged->metrics->len)
        return true;
    return error_set(error, ENODATA, "nothing was measured%s%s", merged->warnings->len ? "; " : "",
                     merged->warnings->len ? (const char *)merged->warnings->pdata[0] : "");
}

bool merge_join(struct merged_cct *merged, const char *path, struct error *error)
{
    AUTO_PENDING_NODE pending = {0};
    return open_pending(merged, &pending, "", path, error) && read_sums(&pending, NULL, error) &&
           commit(merged, &pending, error);
}

static bool save_sums(const struct merged_cct *merged, struct node_writer *writer,
                      struct error *error)
{
    g_autofree uint64_t *samples = g_new0(uint64_t, merged->metrics->len + 1);
    node_writer_task(writer, 0, &(struct node_task){0});
    node_writer_process(writer, 0, &(struct node_process){0});
    node_writer_stream(writer, &(struct node_stream){.samples = samples});
    AUTO_BUFFER values = {0};
    bool sorted = true;
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        const struct context_sums *sums = &merge_metric(merged, m)->sums;
        sorted &= !sums->contexts.count;
        for (uint32_t i = 0, length = sums_length(sums); i < length; i++) {
            struct value value = {sums_context(sums, i), m, sums->values[i]};
            if (value.amount)
                buffer_put(&values, &value, sizeof value);
        }
    }
    if (!sorted)
        values_sort(&values);
    if (values.failed)
        return error_set(error, ENOMEM, "out of memory");
    node_writer_values(writer, 0, (const struct value *)values.data,
                       values.size / sizeof(struct value));
    return true;
}

bool merge_save(const struct merged_cct *merged, const char *path, struct error *error)
{
    struct node_writer *writer = node_writer_create(path, error);
    if (!writer)
        return false;
    struct node_info info = {.launcher = merged->imported ? IMPORT_LAUNCHER : ""};
    g_autofree struct metric *metrics = g_new(struct metric, merged->metrics->len + 1);
    for (uint32_t m = 0; m < merged->metrics->len; m++)
        metrics[m] = merge_metric(merged, m)->metric;
    node_writer_info(writer, &info, metrics, merged->metrics->len);
    for (uint32_t m = NAMED_MODULE + 1; m < merged->modules->len; m++)
        node_writer_module(writer, m, &g_array_index(merged->modules, struct node_module, m));
    for (uint32_t n = NODE_FIRST_NAME; n < merged->names->len; n++)
        node_writer_name(writer, n, &g_array_index(merged->names, struct node_name, n));
    for (uint32_t w = 0; w < merged->warnings->len; w++)
        node_writer_note(writer, merged->warnings->pdata[w]);
    node_writer_contexts(writer, 0, frames_at(&merged->frames, 0), merged->frames.count);
    bool ok = save_sums(merged, writer, error) && node_writer_seal(writer, error);
    node_writer_free(writer);
    return ok;
}

static int compare_nodes(const void *a, const void *b)
{
    return ORDER(((const struct input *)a)->first_rank, ((const struct input *)b)->first_rank);
}

void merge_sort_nodes(struct merged_cct *merged)
{
    g_array_sort(merged->nodes, compare_nodes); /* which is stable */
}

void merge_sort_metrics(struct merged_cct *merged, const char *spec)
{
    g_auto(GStrv) words = g_strsplit_set(spec, ",@=", -1);
    struct merged_metric *metrics = merge_metric(merged, 0);
    uint32_t placed = 0;
    for (char **word = words; *word; word++)
        for (uint32_t m = placed; m < merged->metrics->len; m++) {
            struct merged_metric metric = metrics[m];
            if (metric.metric.flags & METRIC_COUNTED ||
                !text_same_word(*word, metric.metric.asked_for))
                continue;
            memmove(metrics + placed + 1, metrics + placed, (m - placed) * sizeof *metrics);
            metrics[placed++] = metric;
        }
    intern_clear(&merged->metric_keys);
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        uint64_t key = (uintptr_t)metrics[m].metric.name;
        intern_add(&merged->metric_keys, &key, sizeof key);
    }
}
