#include "prof/merge.h"

#include <inttypes.h>
#include <string.h>

#include "common/database/database_format.h"
#include "common/format/nodefile_writer.h"
#include "common/util/error.h"
#include "common/util/progress.h"
#include "common/util/text.h"

enum { MAX_WARNINGS = 100 };

struct survey *survey_new(void)
{
    struct survey *survey = g_new0(struct survey, 1);
    survey->nodes = g_array_new(false, false, sizeof(struct input));
    survey->metrics = g_array_new(false, false, sizeof(struct metric));
    survey->modules = g_array_new(false, false, sizeof(struct node_module));
    survey->names = g_array_new(false, false, sizeof(struct node_name));
    survey->warnings = g_ptr_array_new();
    survey->sums = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    survey->known = g_hash_table_new(g_str_hash, g_str_equal);
    survey->strings = g_string_chunk_new(1 << 12);
    frame_tree_init(&survey->frames);
    g_rw_lock_init(&survey->lock);

    g_array_append_vals(survey->modules, &(struct node_module){.path = "", .id = ""}, 1);
    for (unsigned frame = 0; frame < NODE_FIRST_NAME; frame++) {
        bool known = frame && frame < NAMED_FRAME_END;
        struct node_name name = {.name = known ? named_frame_name(frame) : "<unknown>", .file = ""};
        g_array_append_val(survey->names, name);
    }
    return survey;
}

void survey_free(struct survey *survey)
{
    g_array_unref(survey->nodes);
    g_array_unref(survey->metrics);
    g_array_unref(survey->modules);
    g_array_unref(survey->names);
    g_ptr_array_unref(survey->warnings);
    g_ptr_array_unref(survey->sums);
    g_hash_table_unref(survey->known);
    g_string_chunk_free(survey->strings);
    frame_tree_clear(&survey->frames);
    g_rw_lock_clear(&survey->lock);
    g_free(survey);
}

static const char *keep(struct survey *survey, const char *text)
{
    return g_string_chunk_insert_const(survey->strings, text);
}

/* Sets `index` to what is known by `key`, or to NO_CONTEXT. With `add`, an unknown key is given
 * the index `next`, and true tells the caller to append its entry. */
static bool is_new(struct survey *survey, const char *key, bool add, uint32_t next, uint32_t *index)
{
    void *found;
    if (g_hash_table_lookup_extended(survey->known, key, NULL, &found)) {
        *index = GPOINTER_TO_UINT(found);
        return false;
    }
    *index = add ? next : NO_CONTEXT;
    if (add)
        g_hash_table_insert(survey->known, (char *)keep(survey, key), GUINT_TO_POINTER(next));
    return add;
}

void survey_warn(struct survey *survey, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_sanitize(text);
    g_autofree char *key = g_strconcat("warning ", text, NULL);
    uint32_t index;
    if (survey->warnings->len < MAX_WARNINGS && is_new(survey, key, true, 0, &index))
        g_ptr_array_add(survey->warnings, (char *)keep(survey, text));
}

static char *metric_key(const struct metric *metric)
{
    return g_strconcat("metric ", metric->name, NULL);
}

static uint32_t map_metric(struct survey *survey, struct metric metric, bool add)
{
    g_autofree char *key = metric_key(&metric);
    uint32_t index;
    if (is_new(survey, key, add, survey->metrics->len, &index)) {
        metric.name = keep(survey, metric.name);
        metric.asked_for = keep(survey, metric.asked_for);
        g_array_append_val(survey->metrics, metric);
        g_ptr_array_add(survey->sums, g_array_new(false, true, sizeof(uint64_t)));
    }
    return index;
}

static uint32_t map_module(struct survey *survey, struct node_module module, bool add)
{
    g_autofree char *key =
        *module.id ? g_strconcat("id ", module.id, NULL) : g_strconcat("path ", module.path, NULL);
    uint32_t index;
    if (is_new(survey, key, add, survey->modules->len, &index)) {
        module = (struct node_module){keep(survey, module.path), keep(survey, module.id)};
        g_array_append_val(survey->modules, module);
    }
    return index;
}

static uint32_t map_name(struct survey *survey, struct node_name name, const uint32_t *module_of,
                         bool add)
{
    name.module = module_of[name.module];
    g_autofree char *key =
        g_strdup_printf("name %d %u %" PRIx64 " %u %zu %s%s", name.kind, name.module, name.address,
                        name.line, strlen(name.name), name.name, name.file);
    uint32_t index;
    if (is_new(survey, key, add, survey->names->len, &index)) {
        name.name = keep(survey, name.name);
        name.file = keep(survey, name.file);
        g_array_append_val(survey->names, name);
    }
    return index;
}

static bool map_tables(struct survey *survey, const struct node_tables *tables,
                       struct survey_map *map, bool add)
{
    bool whole = true;
    for (uint32_t m = 0; m < tables->metric_count; m++)
        whole &= (map->metric_of[m] = map_metric(survey, tables->metrics[m], add)) != NO_CONTEXT;
    for (uint32_t m = NAMED_MODULE + 1; m < tables->module_count; m++)
        map->module_of[m] = map_module(survey, tables->modules[m], add);
    for (uint32_t n = 0; n < tables->name_count; n++)
        map->name_of[n] =
            n < NODE_FIRST_NAME ? n : map_name(survey, tables->names[n], map->module_of, add);
    return whole;
}

/* Maps the contexts that are not mapped yet. */
static bool map_contexts(struct survey *survey, const struct input_node *node,
                         struct survey_map *map, bool add)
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
            map->frame_of[c] = frame_tree_add(&survey->frames, frame);
        else if (frame.parent != NO_CONTEXT)
            map->frame_of[c] = frame_tree_find(&survey->frames, frame);
        whole &= map->frame_of[c] != NO_CONTEXT;
    }
    return whole;
}

bool survey_find(struct survey *survey, const struct input_node *node, struct survey_map *map)
{
    const struct node_tables *tables = node->tables;
    map->metric_of = g_new(uint32_t, tables->metric_count + 1);
    map->module_of = g_new0(uint32_t, tables->module_count + 1);
    map->name_of = g_new(uint32_t, tables->name_count + 1);
    map->frame_of = g_new(uint32_t, tables->context_count + 1);
    for (uint32_t c = 0; c < tables->context_count; c++)
        map->frame_of[c] = c == ROOT_CONTEXT ? ROOT_CONTEXT : NO_CONTEXT;
    g_rw_lock_reader_lock(&survey->lock);
    bool whole = map_tables(survey, tables, map, false);
    whole &= map_contexts(survey, node, map, false);
    g_rw_lock_reader_unlock(&survey->lock);
    return whole;
}

void survey_map_clear(struct survey_map *map)
{
    g_free(map->metric_of);
    g_free(map->module_of);
    g_free(map->name_of);
    g_free(map->frame_of);
}

/* A file that has been read, and waits for its turn. */
struct visit {
    struct input_node node;
    struct survey_map map;
    uint64_t *sums; /* by metric, then context */
};

static void visit_clear(struct visit *visit)
{
    input_node_clear(&visit->node);
    survey_map_clear(&visit->map);
    g_free(visit->sums);
}
#define AUTO_VISIT __attribute__((cleanup(visit_clear))) struct visit

static bool read_sums(struct visit *visit, const char *file, struct error *error)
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
static bool prepare(struct survey *survey, struct visit *visit, const char *directory,
                    const char *file, struct error *error)
{
    if (!input_node_open(&visit->node, directory, file, error) ||
        !input_node_read_contexts(&visit->node, error) || !read_sums(visit, file, error))
        return false;
    survey_find(survey, &visit->node, &visit->map);
    return true;
}

static bool commit(struct survey *survey, struct visit *visit, struct error *error)
{
    const struct node_tables *tables = visit->node.tables;
    g_rw_lock_writer_lock(&survey->lock);
    survey->imported |= g_str_equal(tables->info.launcher, IMPORT_LAUNCHER);
    map_tables(survey, tables, &visit->map, true);
    map_contexts(survey, &visit->node, &visit->map, true);
    for (uint32_t n = 0; n < tables->note_count; n++)
        survey_warn(survey, "%s", tables->notes[n]);
    g_rw_lock_writer_unlock(&survey->lock);
    if (survey->frames.count > DB_MAX_CONTEXTS || survey->metrics->len > NODE_MAX_METRICS ||
        (uint64_t)survey->frames.count * survey->metrics->len > DB_MAX_CELLS)
        return error_set(error, EOVERFLOW,
                         "the run has too many call paths (%u) for its %u metrics",
                         survey->frames.count, survey->metrics->len);

    for (uint32_t m = 0; m < tables->metric_count; m++) {
        GArray *sums = survey->sums->pdata[visit->map.metric_of[m]];
        g_array_set_size(sums, survey->frames.count);
        const uint64_t *amounts = visit->sums + (size_t)m * tables->context_count;
        for (uint32_t c = 0; c < tables->context_count; c++)
            if (amounts[c])
                add_saturating(&g_array_index(sums, uint64_t, visit->map.frame_of[c]), amounts[c]);
    }
    return true;
}

static void list_node(struct survey *survey, struct input input, const struct input_node *node)
{
    const struct node_tables *tables = node->tables;
    input.size = g_bytes_get_size(node->bytes);
    input.origin = tables->info.origin + tables->info.clock_offset;
    input.task_count = tables->task_count;
    input.first_rank = UINT32_MAX;
    for (uint32_t t = 0; t < tables->task_count; t++)
        input.first_rank = MIN(input.first_rank, tables->tasks[t].rank);
    g_array_append_val(survey->nodes, input);
}

bool survey_nodes(struct survey *survey, const char *directory, const struct input *inputs,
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
            prepare(survey, &visit, directory, inputs[i].file, &unreadable);
#pragma omp ordered
        if (unreadable.code) {
            g_rw_lock_writer_lock(&survey->lock);
            survey_warn(survey, "a node is left out: %s", unreadable.message);
            g_rw_lock_writer_unlock(&survey->lock);
        } else if (ok) {
            list_node(survey, inputs[i], &visit.node);
            ok = commit(survey, &visit, error);
        }
        progress_advance();
    }
    return ok;
}

bool *survey_live_frames(const struct survey *survey)
{
    bool *live = g_new0(bool, survey->frames.count);
    for (uint32_t m = 0; m < survey->sums->len; m++) {
        const GArray *sums = survey->sums->pdata[m];
        for (uint32_t f = 0; f < sums->len; f++)
            live[f] |= g_array_index(sums, uint64_t, f) != 0;
    }
    for (uint32_t f = survey->frames.count - 1; f > ROOT_CONTEXT; f--) {
        const struct node_context *frame = &survey->frames.contexts[f];
        /* An imported tree is kept whole, since its time lines need not follow its values. */
        live[f] |=
            survey->imported && frame->module == NAMED_MODULE && frame->address >= NODE_FIRST_NAME;
        live[frame->parent] |= live[f];
    }
    return live;
}

bool survey_check(const struct survey *survey, struct error *error)
{
    if (survey->nodes->len && survey->metrics->len)
        return true;
    return error_set(error, ENODATA, "nothing was measured%s%s", survey->warnings->len ? "; " : "",
                     survey->warnings->len ? (const char *)survey->warnings->pdata[0] : "");
}

bool survey_join(struct survey *survey, const char *path, struct error *error)
{
    AUTO_VISIT visit = {0};
    return prepare(survey, &visit, "", path, error) && commit(survey, &visit, error);
}

static void save_sums(const struct survey *survey, struct node_writer *writer)
{
    g_autofree uint64_t *samples = g_new0(uint64_t, survey->metrics->len + 1);
    node_writer_task(writer, 0, &(struct node_task){0});
    node_writer_process(writer, 0, &(struct node_process){0});
    node_writer_stream(writer, &(struct node_stream){.samples = samples});
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct value));
    for (uint32_t m = 0; m < survey->metrics->len; m++) {
        const GArray *sums = survey->sums->pdata[m];
        for (uint32_t c = 0; c < sums->len; c++) {
            struct value value = {c, m, g_array_index(sums, uint64_t, c)};
            if (value.amount)
                g_array_append_val(values, value);
        }
    }
    node_writer_values(writer, 0, (const struct value *)values->data, values->len);
}

bool survey_save(const struct survey *survey, const char *path, struct error *error)
{
    struct node_writer *writer = node_writer_create(path, error);
    if (!writer)
        return false;
    struct node_info info = {.launcher = survey->imported ? IMPORT_LAUNCHER : ""};
    node_writer_info(writer, &info, (const struct metric *)survey->metrics->data,
                     survey->metrics->len);
    for (uint32_t m = NAMED_MODULE + 1; m < survey->modules->len; m++)
        node_writer_module(writer, m, &g_array_index(survey->modules, struct node_module, m));
    for (uint32_t n = NODE_FIRST_NAME; n < survey->names->len; n++)
        node_writer_name(writer, n, &g_array_index(survey->names, struct node_name, n));
    for (uint32_t w = 0; w < survey->warnings->len; w++)
        node_writer_note(writer, survey->warnings->pdata[w]);
    node_writer_contexts(writer, 0, survey->frames.contexts, survey->frames.count);
    save_sums(survey, writer);
    bool ok = node_writer_seal(writer, error);
    node_writer_free(writer);
    return ok;
}

static int compare_nodes(const void *a, const void *b)
{
    return ORDER(((const struct input *)a)->first_rank, ((const struct input *)b)->first_rank);
}

void survey_sort_nodes(struct survey *survey)
{
    g_array_sort(survey->nodes, compare_nodes); /* which is stable */
}

void survey_sort_metrics(struct survey *survey, const char *spec)
{
    g_auto(GStrv) words = g_strsplit_set(spec, ",@=", -1);
    struct metric *metrics = (struct metric *)survey->metrics->data;
    void **sums = survey->sums->pdata;
    uint32_t placed = 0;
    for (char **word = words; *word; word++)
        for (uint32_t m = placed; m < survey->metrics->len; m++) {
            struct metric metric = metrics[m];
            void *sum = sums[m];
            if (!text_same_word(*word, metric.asked_for))
                continue;
            memmove(metrics + placed + 1, metrics + placed, (m - placed) * sizeof *metrics);
            memmove(sums + placed + 1, sums + placed, (m - placed) * sizeof *sums);
            metrics[placed] = metric;
            sums[placed++] = sum;
        }
    for (uint32_t m = 0; m < survey->metrics->len; m++) {
        g_autofree char *key = metric_key(&metrics[m]);
        g_hash_table_insert(survey->known, (char *)keep(survey, key), GUINT_TO_POINTER(m));
    }
}
