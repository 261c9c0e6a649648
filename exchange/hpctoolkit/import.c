/* Turns an HPCToolkit database into node files, so that it is reduced as a run of our own is. */
#include "exchange/hpctoolkit/import.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/database/database_format.h"
#include "common/files/blocks.h"
#include "common/files/output.h"
#include "common/format/layout.h"
#include "common/format/nodefile_writer.h"
#include "common/util/error.h"
#include "exchange/hpctoolkit/read.h"

enum { TIMELINE_POINTS = 1024, MAX_SOURCE_SIZE = 8 << 20 };

typedef struct importer {
    char *database;
    struct ht_file meta, rows, traces;
    struct ht_tree tree;
    struct ht_metrics metrics;
    GArray *streams;
    const char *title;
    uint64_t origin, duration;
    uint32_t rank_count;

    /* A node's file gets only the contexts and names that its streams reach. These give their ids
     * in the one that is being written, or 0. */
    struct node_writer *writer;
    uint32_t *context_ids, *name_ids;
    GArray *reached;  /* uint32_t: the contexts of the tree that have an id */
    GArray *contexts; /* struct node_context */
    uint32_t name_count;
    struct buffer values, points;
} Importer;

static void importer_clear(struct importer *importer)
{
    g_free(importer->database);
    ht_close(&importer->meta);
    ht_close(&importer->rows);
    ht_close(&importer->traces);
    ht_tree_clear(&importer->tree);
    ht_metrics_clear(&importer->metrics);
    g_clear_pointer(&importer->streams, g_array_unref);
    g_clear_pointer(&importer->reached, g_array_unref);
    g_clear_pointer(&importer->contexts, g_array_unref);
    g_free(importer->context_ids);
    g_free(importer->name_ids);
    buffer_free(&importer->values);
    buffer_free(&importer->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Importer, importer_clear)

static bool has_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool check_kind(const char *path, struct error *error)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    if (!directory)
        return error_set_errno(error, "cannot read the directory %s", path);
    if (has_file(path, HT_META.name))
        return true;
    if (has_file(path, "experiment.xml"))
        return error_set(error, ENOTSUP,
                         "%s is an HPCToolkit database in the old experiment.xml format; only "
                         "version 4 (meta.db) can be imported, which hpcprof writes since 2022.10",
                         path);
    if (has_file(path, RESULT_MANIFEST))
        return error_set(error, EINVAL, "%s is a result of profile-hpc already", path);
    for (const char *name; (name = g_dir_read_name(directory));)
        if (g_str_has_suffix(name, ".hpcrun"))
            return error_set(error, EBADMSG,
                             "%s holds hpcrun's measurements; import the database that hpcprof "
                             "makes of them",
                             path);
    return error_set(error, EBADMSG, "%s is not an HPCToolkit database: it has no %s", path,
                     HT_META.name);
}

static bool check_files(const struct importer *importer, struct error *error)
{
    return ht_check(&importer->meta, error) && ht_check(&importer->rows, error) &&
           ht_check(&importer->traces, error);
}

/* Only the traces hold the time of the run. */
static void find_run_extent(struct importer *importer)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (guint i = 0; i < importer->streams->len; i++) {
        const struct ht_stream *stream = &g_array_index(importer->streams, struct ht_stream, i);
        importer->rank_count = MAX(importer->rank_count, stream->rank + 1);
        if (stream->samples.count) {
            uint64_t start = ht_sample_time(&importer->traces, stream, 0);
            uint64_t end = ht_sample_time(&importer->traces, stream, stream->samples.count - 1);
            first = MIN(first, start);
            last = MAX(last, end + 1);
        }
    }
    importer->origin = first < last ? first : 0;
    importer->duration = first < last ? last - first : 0;
}

static bool read_database(struct importer *importer, struct error *error)
{
    const char *path = importer->database;
    struct ht_file *meta = &importer->meta;
    if (!check_kind(path, error) || !ht_open(meta, path, HT_META, error) ||
        !ht_open(&importer->rows, path, HT_PROFILES, error) ||
        (has_file(path, HT_TRACES.name) && !ht_open(&importer->traces, path, HT_TRACES, error)))
        return false;
    importer->title = ht_string(meta, ht_number(meta, ht_section(meta, HT_TITLE), 8));
    ht_read_tree(meta, &importer->tree);
    GStringChunk *strings = importer->tree.strings;
    importer->streams = ht_read_streams(meta, &importer->rows, &importer->traces, strings);
    ht_read_metrics(meta, &importer->rows, importer->streams, strings, &importer->metrics);
    find_run_extent(importer);
    if (!check_files(importer, error))
        return false;
    guint metric_count = importer->metrics.metrics->len;
    if (!metric_count)
        return error_set(error, ENODATA, "%s holds no measurements", path);
    return metric_count <= NODE_MAX_METRICS ||
           error_set(error, EOVERFLOW, "%s has %u metrics, and a result holds at most %d", path,
                     metric_count, NODE_MAX_METRICS);
}

static uint32_t map_name(struct importer *importer, uint32_t name)
{
    if (name < NODE_FIRST_NAME)
        return name;
    if (!importer->name_ids[name]) {
        importer->name_ids[name] = NODE_FIRST_NAME + importer->name_count++;
        node_writer_name(importer->writer, importer->name_ids[name],
                         &g_array_index(importer->tree.names, struct node_name, name));
    }
    return importer->name_ids[name];
}

static uint32_t map_context(struct importer *importer, uint32_t context)
{
    const struct ht_context *all = (struct ht_context *)importer->tree.contexts->data;
    guint known = importer->reached->len;
    for (uint32_t at = context; at && !importer->context_ids[at]; at = all[at].parent)
        g_array_append_val(importer->reached, at);
    for (guint i = importer->reached->len; i-- > known;) {
        uint32_t at = g_array_index(importer->reached, uint32_t, i);
        struct node_context added = {importer->context_ids[all[at].parent], NAMED_MODULE,
                                     map_name(importer, all[at].name)};
        importer->context_ids[at] = all[at].name == HT_NO_NAME
                                        ? added.parent
                                        : g_array_append_val(importer->contexts, added)->len - 1;
    }
    return importer->context_ids[context];
}

static void reset_maps(struct importer *importer)
{
    for (guint i = 0; i < importer->reached->len; i++) {
        uint32_t context = g_array_index(importer->reached, uint32_t, i);
        importer->context_ids[context] = 0;
        importer
            ->name_ids[g_array_index(importer->tree.contexts, struct ht_context, context).name] = 0;
    }
    importer->name_count = 0;
    g_array_set_size(importer->reached, 0);
    g_array_set_size(importer->contexts, ROOT_CONTEXT + 1);
}

static void put_values(struct importer *importer, const struct ht_stream *stream, uint32_t id)
{
    struct buffer *buffer = &importer->values;
    ht_read_values(&importer->rows, stream->profile, &importer->tree, &importer->metrics, buffer);
    struct value *values = (struct value *)buffer->data;
    size_t count = buffer->size / sizeof *values, kept = 0;
    for (size_t i = 0; i < count; i++)
        values[i].context = map_context(importer, values[i].context);
    /* A line that was left out adds to its parent. */
    values_sort(buffer);
    values = (struct value *)buffer->data;
    for (size_t i = 0; i < count; i++)
        if (kept && values[kept - 1].context == values[i].context &&
            values[kept - 1].metric == values[i].metric)
            values[kept - 1].amount += values[i].amount;
        else
            values[kept++] = values[i];
    node_writer_values(importer->writer, id, values, kept);
}

/* Keeps what was running at even intervals. Returns how many points are left. */
static size_t thin(struct point *points, size_t count, uint64_t start)
{
    if (count <= TIMELINE_POINTS)
        return count;
    uint64_t end = points[count - 1].time, interval = (end - start) / TIMELINE_POINTS + 1;
    struct point thinned[TIMELINE_POINTS];
    size_t kept = 0;
    for (size_t i = 0; start < end; start += interval) {
        uint64_t stop = MIN(start + interval, end);
        while (points[i].time <= start + (stop - start) / 2)
            i++;
        thinned[kept++] = (struct point){stop, points[i].context};
    }
    memcpy(points, thinned, kept * sizeof *points);
    return kept;
}

static void put_stream(struct importer *importer, const struct ht_stream *stream, uint32_t id)
{
    put_values(importer, stream, id);
    ht_read_points(&importer->traces, stream, &importer->tree, importer->origin, &importer->points);
    struct point *points = (struct point *)importer->points.data;
    size_t count = importer->traces.damage ? 0 : importer->points.size / sizeof *points;
    struct node_stream record = {.id = id,
                                 .process = stream->rank,
                                 .kind = stream->kind,
                                 .number = stream->number,
                                 .name = stream->name,
                                 .thread_count = stream->kind == STREAM_THREAD};
    if (count) {
        record.start = ht_sample_time(&importer->traces, stream, 0) - importer->origin;
        record.end = points[count - 1].time;
    }
    for (size_t i = 0; i < count; i++)
        points[i].context = map_context(importer, points[i].context);
    node_writer_stream(importer->writer, &record);
    node_writer_trace(importer->writer, id, points, count);
    node_writer_timeline(importer->writer, id, points, thin(points, count, record.start));
}

static void put_node(struct importer *importer, const struct ht_stream *streams, uint32_t count)
{
    struct node_writer *writer = importer->writer;
    g_autofree char *name = g_strdup_printf("node%u", streams->node_number);
    struct node_info info = {.name = name,
                             .run_key = IMPORT_LAUNCHER,
                             .launcher = IMPORT_LAUNCHER,
                             .rank_count = importer->rank_count,
                             .origin = importer->origin,
                             .last_seen = importer->duration,
                             .traced = importer->duration > 0,
                             .complete = true};
    node_writer_info(writer, &info, (struct metric *)importer->metrics.metrics->data,
                     importer->metrics.metrics->len);
    for (guint id = 1; id < importer->tree.modules->len; id++)
        node_writer_module(writer, id,
                           &(struct node_module){.path = importer->tree.modules->pdata[id]});
    reset_maps(importer);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = streams[i].rank;
        if (!i || rank != streams[i - 1].rank) {
            node_writer_task(writer, rank, &(struct node_task){rank, .command = importer->title});
            node_writer_process(writer, rank,
                                &(struct node_process){rank, .program = importer->title});
        }
        put_stream(importer, &streams[i], i);
    }
    node_writer_contexts(writer, ROOT_CONTEXT, (struct node_context *)importer->contexts->data,
                         importer->contexts->len);
}

static bool write_nodes(struct importer *importer, const char *directory, struct error *error)
{
    g_autofree char *folder = g_build_filename(directory, RESULT_NODES, NULL);
    if (mkdir(folder, 0777) != 0)
        return error_set_errno(error, "cannot write %s", folder);
    importer->context_ids = g_new0(uint32_t, importer->tree.contexts->len);
    importer->name_ids = g_new0(uint32_t, importer->tree.names->len);
    importer->reached = g_array_new(false, false, sizeof(uint32_t));
    importer->contexts = g_array_new(false, true, sizeof(struct node_context));

    const struct ht_stream *streams = (struct ht_stream *)importer->streams->data;
    for (guint first = 0, end = 0; first < importer->streams->len; first = end) {
        while (end < importer->streams->len && streams[end].node == streams[first].node)
            end++;
        g_autofree char *path =
            g_strdup_printf("%s/node%u" BLOCK_FILE_SUFFIX, folder, streams[first].node);
        importer->writer = node_writer_create(path, error);
        if (importer->writer)
            put_node(importer, streams + first, end - first);
        bool sealed = importer->writer && node_writer_seal(importer->writer, error);
        node_writer_free(importer->writer);
        if (!sealed)
            return false;
        if (importer->values.failed || importer->points.failed)
            return error_set(error, ENOMEM, "out of memory");
        if (!check_files(importer, error))
            return false;
    }
    return true;
}

/* NULL unless it is text that really lies among the database's copies, whatever links there are. */
static GBytes *read_source(const char *database, const char *copy)
{
    g_autofree char *top = realpath(database, NULL);
    g_autofree char *folder = g_strconcat(top ?: "", "/" HT_SOURCE_FOLDER, NULL);
    g_autofree char *path = g_build_filename(database, copy, NULL);
    g_autofree char *real = realpath(path, NULL);
    g_autoptr(GBytes) text =
        top && real && g_str_has_prefix(real, folder) ? file_map(real, NULL) : NULL;
    size_t size = text ? g_bytes_get_size(text) : 0;
    bool is_text =
        size && size <= MAX_SOURCE_SIZE && !memchr(g_bytes_get_data(text, NULL), 0, size);
    return is_text ? g_steal_pointer(&text) : NULL;
}

static struct readers find_readers(const struct importer *importer, bool with_sources)
{
    struct readers readers = {0};
    const struct ht_file *files[] = {&importer->meta, &importer->rows, &importer->traces};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i]->path)
            readers_limit_by_path(&readers, files[i]->path, -1);
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, importer->tree.sources);
    for (gpointer copy; with_sources && g_hash_table_iter_next(&sources, NULL, &copy);) {
        g_autofree char *path = g_build_filename(importer->database, copy, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            readers_limit_by_path(&readers, path, -1);
    }
    return readers;
}

static bool write_sources(const struct importer *importer, const char *directory,
                          const struct readers *readers, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, RESULT_SOURCES, NULL);
    g_autoptr(BlockWriter) writer = blocks_create(path, SOURCES_KIND, readers, error);
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, importer->tree.sources);
    for (gpointer file, copy; writer && g_hash_table_iter_next(&sources, &file, &copy);) {
        g_autoptr(GBytes) text = read_source(importer->database, copy);
        g_autofree char *name = g_utf8_make_valid(file, -1);
        AUTO_BUFFER payload = {0};
        if (text) {
            buffer_put(&payload, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
            block_writer_put(writer, SOURCE_TEXT, database_source_key(name), &payload);
        }
    }
    return writer && blocks_seal(writer, error);
}

bool import_hpctoolkit(const char *database, const char *directory, bool with_sources,
                       struct error *error)
{
    bool names_a_part = g_file_test(database, G_FILE_TEST_IS_REGULAR) &&
                        (g_str_has_suffix(database, ".db") || g_str_has_suffix(database, ".xml"));
    g_auto(Importer)
        importer = {.database = names_a_part ? g_path_get_dirname(database) : g_strdup(database)};
    g_autofree char *key = g_strdup_printf(IMPORT_LAUNCHER "-%08x\n", g_random_int());
    if (!read_database(&importer, error))
        return false;
    /* These node files hold names, so the directory is closed before they are written. */
    struct readers readers = find_readers(&importer, with_sources);
    readers_restrict_tree(&readers, directory);
    bool written = write_nodes(&importer, directory, error) &&
                   output_file(directory, RESULT_RUN_KEY, key, strlen(key), error) &&
                   (!with_sources || write_sources(&importer, directory, &readers, error));
    readers_restrict_tree(&readers, directory);
    return written;
}
