#include "prof/merge.h"

#include <inttypes.h>
#include <string.h>

#include "common/database/database_format.h"
#include "common/format/nodefile_writer.h"
#include "common/util/error.h"
#include "common/util/progress.h"
#include "common/util/text.h"

enum { MAX_WARNINGS = 100 };

struct merged_cct *merge_new(void)
{
    struct merged_cct *merged = g_new0(struct merged_cct, 1);
    merged->nodes = g_array_new(false, false, sizeof(struct input));
    merged->metrics = g_array_new(false, false, sizeof(struct metric));
    merged->modules = g_array_new(false, false, sizeof(struct node_module));
    merged->names = g_array_new(false, false, sizeof(struct node_name));
    merged->warnings = g_ptr_array_new();
    merged->sums = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    merged->known = g_hash_table_new(g_str_hash, g_str_equal);
    merged->strings = g_string_chunk_new(1 << 12);
    frame_tree_init(&merged->frames);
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
    g_array_unref(merged->nodes);
    g_array_unref(merged->metrics);
    g_array_unref(merged->modules);
    g_array_unref(merged->names);
    g_ptr_array_unref(merged->warnings);
    g_ptr_array_unref(merged->sums);
    g_hash_table_unref(merged->known);
    g_string_chunk_free(merged->strings);
    frame_tree_clear(&merged->frames);
    g_rw_lock_clear(&merged->lock);
    g_free(merged);
}

static const char *keep(struct merged_cct *merged, const char *text)
{
    return g_string_chunk_insert_const(merged->strings, text);
}

/* Sets `index` to what is known by `key`, or to NO_CONTEXT. With `add`, an unknown key is given
 * the index `next`, and true tells the caller to append its entry. */
static bool is_new(struct merged_cct *merged, const char *key, bool add, uint32_t next,
                   uint32_t *index)
{
    void *found;
    if (g_hash_table_lookup_extended(merged->known, key, NULL, &found)) {
        *index = GPOINTER_TO_UINT(found);
        return false;
    }
    *index = add ? next : NO_CONTEXT;
    if (add)
        g_hash_table_insert(merged->known, (char *)keep(merged, key), GUINT_TO_POINTER(next));
    return add;
}

void merge_warn(struct merged_cct *merged, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_sanitize(text);
    g_autofree char *key = g_strconcat("warning ", text, NULL);
    uint32_t index;
    if (merged->warnings->len < MAX_WARNINGS && is_new(merged, key, true, 0, &index))
        g_ptr_array_add(merged->warnings, (char *)keep(merged, text));
}

static char *metric_key(const struct metric *metric)
{
    return g_strconcat("metric ", metric->name, NULL);
}

static uint32_t map_metric(struct merged_cct *merged, struct metric metric, bool add)
{
    g_autofree char *key = metric_key(&metric);
    uint32_t index;
    if (is_new(merged, key, add, merged->metrics->len, &index)) {
        metric.name = keep(merged, metric.name);
        metric.asked_for = keep(merged, metric.asked_for);
        g_array_append_val(merged->metrics, metric);
        g_ptr_array_add(merged->sums, g_array_new(false, true, sizeof(uint64_t)));
    }
    return index;
}

static uint32_t map_module(struct merged_cct *merged, struct node_module module, bool add)
{
    g_autofree char *key =
        *module.id ? g_strconcat("id ", module.id, NULL) : g_strconcat("path ", module.path, NULL);
    uint32_t index;
    if (is_new(merged, key, add, merged->modules->len, &index)) {
        module = (struct node_module){keep(merged, module.path), keep(merged, module.id)};
        g_array_append_val(merged->modules, module);
    }
    return index;
}

static uint32_t map_name(struct merged_cct *merged, struct node_name name,
                         const uint32_t *module_of, bool add)
{
    name.module = module_of[name.module];
    g_autofree char *key =
        g_strdup_printf("name %d %u %" PRIx64 " %u %zu %s%s", name.kind, name.module, name.address,
                        name.line, strlen(name.name), name.name, name.file);
    uint32_t index;
    if (is_new(merged, key, add, merged->names->len, &index)) {
        name.name = keep(merged, name.name);
        name.file = keep(merged, name.file);
        g_array_append_val(merged->names, name);
    }
    return index;
}

static bool map_tables(struct merged_cct *merged, const struct node_tables *tables,
                       struct merge_map *map, bool add)
{
    bool whole = true;
    for (uint32_t m = 0; m < tables->metric_count; m++)
        whole &= (map->metric_of[m] = map_metric(merged, tables->metrics[m], add)) != NO_CONTEXT;
    for (uint32_t m = NAMED_MODULE + 1; m < tables->module_count; m++)
        map->module_of[m] = map_module(merged, tables->modules[m], add);
    for (uint32_t n = 0; n < tables->name_count; n++)
        map->name_of[n] =
            n < NODE_FIRST_NAME ? n : map_name(merged, tables->names[n], map->module_of, add);
    return whole;
}

/* Maps the contexts that are not mapped yet. */
static bool map_contexts(struct merged_cct *merged, const struct input_node *node,
                         struct merge_map *map, bool add)
{
    bool whole = true;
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
            map->frame_of[c] = frame_tree_add(&merged->frames, frame);
        else if (frame.parent != NO_CONTEXT)
            map->frame_of[c] = frame_tree_find(&merged->frames, frame);
        whole &= map->frame_of[c] != NO_CONTEXT;
    }
    return whole;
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
    bool whole = map_tables(merged, tables, map, false);
    whole &= map_contexts(merged, node, map, false);
    g_rw_lock_reader_unlock(&merged->lock);
    return whole;
}

void merge_map_clear(struct merge_map *map)
{
    g_free(map->metric_of);
    g_free(map->module_of);
    g_free(map->name_of);
    g_free(map->frame_of);
}

/* A file that has been read, and waits for its turn. */
struct pending_node {
    struct input_node node;
    struct merge_map map;
    uint64_t *sums; /* by metric, then context */
};

static void visit_clear(struct pending_node *visit)
{
    input_node_clear(&visit->node);
    merge_map_clear(&visit->map);
    g_free(visit->sums);
}
#define AUTO_VISIT __attribute__((cleanup(visit_clear))) struct pending_node

static bool read_sums(struct pending_node *visit, const char *file, struct error *error)
{
    const struct node_tables *tables = visit->node.tables;
    size_t cells = (size_t)tables->metric_count * tables->context_count;
    if (cells > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW, "%s has more than %d contexts times metrics", file,
                         DB_MAX_CELLS);
    visit->sums = g_new0(uint64_t, cells + 1);
    AUTO_BUFFER read = {0};
    for (uint32_t s = 0; s < tables->stream_count; s++) {
        if (!node_file_values(visit->node.file, s, &read, error))
            return false;
        const struct value *values = (const struct value *)read.data;
        for (size_t v = 0; v < read.size / sizeof *values; v++) {
            size_t cell = (size_t)values[v].metric * tables->context_count + values[v].context;
            add_saturating(&visit->sums[cell], values[v].amount);
        }
    }
    return true;
}

/* Does all that needs no turn, which includes finding what the survey has already. */
static bool prepare(struct merged_cct *merged, struct pending_node *visit, const char *directory,
                    const char *file, struct error *error)
{
    if (!input_node_open(&visit->node, directory, file, error) ||
        !input_node_read_contexts(&visit->node, error) || !read_sums(visit, file, error))
        return false;
    merge_find_node(merged, &visit->node, &visit->map);
    return true;
}

static bool commit(struct merged_cct *merged, struct pending_node *visit, struct error *error)
{
    const struct node_tables *tables = visit->node.tables;
    g_rw_lock_writer_lock(&merged->lock);
    merged->imported |= g_str_equal(tables->info.launcher, IMPORT_LAUNCHER);
    map_tables(merged, tables, &visit->map, true);
    map_contexts(merged, &visit->node, &visit->map, true);
    for (uint32_t n = 0; n < tables->note_count; n++)
        merge_warn(merged, "%s", tables->notes[n]);
    g_rw_lock_writer_unlock(&merged->lock);
    if (merged->frames.count > DB_MAX_CONTEXTS || merged->metrics->len > NODE_MAX_METRICS ||
        (uint64_t)merged->frames.count * merged->metrics->len > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW,
                         "the run has too many call paths (%u) for its %u metrics",
                         merged->frames.count, merged->metrics->len);

    for (uint32_t m = 0; m < tables->metric_count; m++) {
        GArray *sums = merged->sums->pdata[visit->map.metric_of[m]];
        g_array_set_size(sums, merged->frames.count);
        const uint64_t *values = visit->sums + (size_t)m * tables->context_count;
        for (uint32_t c = 0; c < tables->context_count; c++)
            if (values[c])
                add_saturating(&g_array_index(sums, uint64_t, visit->map.frame_of[c]), values[c]);
    }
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
        AUTO_VISIT visit = {0};
        struct error unreadable;
        error_clear(&unreadable);
        if (ok)
            prepare(merged, &visit, directory, inputs[i].file, &unreadable);
#pragma omp ordered
        if (unreadable.code) {
            g_rw_lock_writer_lock(&merged->lock);
            merge_warn(merged, "a node is left out: %s", unreadable.message);
            g_rw_lock_writer_unlock(&merged->lock);
        } else if (ok) {
            list_node(merged, inputs[i], &visit.node);
            ok = commit(merged, &visit, error);
        }
        progress_advance();
    }
    return ok;
}

bool *merge_live_frames(const struct merged_cct *merged)
{
    bool *live = g_new0(bool, merged->frames.count);
    for (uint32_t m = 0; m < merged->sums->len; m++) {
        const GArray *sums = merged->sums->pdata[m];
        for (uint32_t f = 0; f < sums->len; f++)
            live[f] |= g_array_index(sums, uint64_t, f) != 0;
    }
    for (uint32_t f = merged->frames.count - 1; f > ROOT_CONTEXT; f--) {
        const struct node_context *frame = &merged->frames.contexts[f];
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
    AUTO_VISIT visit = {0};
    return prepare(merged, &visit, "", path, error) && commit(merged, &visit, error);
}

static void save_sums(const struct merged_cct *merged, struct node_writer *writer)
{
    g_autofree uint64_t *samples = g_new0(uint64_t, merged->metrics->len + 1);
    node_writer_task(writer, 0, &(struct node_task){0});
    node_writer_process(writer, 0, &(struct node_process){0});
    node_writer_stream(writer, &(struct node_stream){.samples = samples});
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct value));
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        const GArray *sums = merged->sums->pdata[m];
        for (uint32_t c = 0; c < sums->len; c++) {
            struct value value = {c, m, g_array_index(sums, uint64_t, c)};
            if (value.amount)
                g_array_append_val(values, value);
        }
    }
    node_writer_values(writer, 0, (const struct value *)values->data, values->len);
}

bool merge_save(const struct merged_cct *merged, const char *path, struct error *error)
{
    struct node_writer *writer = node_writer_create(path, error);
    if (!writer)
        return false;
    struct node_info info = {.launcher = merged->imported ? IMPORT_LAUNCHER : ""};
    node_writer_info(writer, &info, (const struct metric *)merged->metrics->data,
                     merged->metrics->len);
    for (uint32_t m = NAMED_MODULE + 1; m < merged->modules->len; m++)
        node_writer_module(writer, m, &g_array_index(merged->modules, struct node_module, m));
    for (uint32_t n = NODE_FIRST_NAME; n < merged->names->len; n++)
        node_writer_name(writer, n, &g_array_index(merged->names, struct node_name, n));
    for (uint32_t w = 0; w < merged->warnings->len; w++)
        node_writer_note(writer, merged->warnings->pdata[w]);
    node_writer_contexts(writer, 0, merged->frames.contexts, merged->frames.count);
    save_sums(merged, writer);
    bool ok = node_writer_seal(writer, error);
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
    struct metric *metrics = (struct metric *)merged->metrics->data;
    void **sums = merged->sums->pdata;
    uint32_t placed = 0;
    for (char **word = words; *word; word++)
        for (uint32_t m = placed; m < merged->metrics->len; m++) {
            struct metric metric = metrics[m];
            void *sum = sums[m];
            if (!text_same_word(*word, metric.asked_for))
                continue;
            memmove(metrics + placed + 1, metrics + placed, (m - placed) * sizeof *metrics);
            memmove(sums + placed + 1, sums + placed, (m - placed) * sizeof *sums);
            metrics[placed] = metric;
            sums[placed++] = sum;
        }
    for (uint32_t m = 0; m < merged->metrics->len; m++) {
        g_autofree char *key = metric_key(&metrics[m]);
        g_hash_table_insert(merged->known, (char *)keep(merged, key), GUINT_TO_POINTER(m));
    }
}
