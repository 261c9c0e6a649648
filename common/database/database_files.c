/* Reads the other files of a database's result: the node files and the sources. */
#include "common/database/database_private.h"

#include <string.h>

#include "common/database/database_calls.h"
#include "common/format/layout.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"

struct node_reader {
    struct database *db;
    const struct db_node *node;
    GBytes *bytes;
    struct node_file *file;
    uint32_t *context_of, *metric_of;
    struct buffer names, events;
    uint32_t events_of;        /* the stream whose events these are, plus one */
    struct time_window window; /* by the node's own clock */
};

static bool has_changed(const struct node_reader *reader, struct error *error)
{
    return error_set(error, ESTALE,
                     "%s/%s has changed since the database was made; run `profile-hpc prof`",
                     result_path(reader->db->result), reader->node->file);
}

static bool open_node_file(struct node_reader *reader, uint32_t node, struct error *error)
{
    struct database *db = reader->db;
    GBytes **held = db->private->held_nodes;
    reader->bytes =
        held ? g_bytes_ref(held[node]) : result_read(db->result, reader->node->file, error);
    if (!reader->bytes)
        return false;
    size_t size;
    const void *data = g_bytes_get_data(reader->bytes, &size);
    if (size != reader->node->file_size)
        return has_changed(reader, error);
    g_autofree char *name = g_build_filename(result_path(db->result), reader->node->file, NULL);
    reader->file = node_file_open(data, size, name, error);
    return reader->file;
}

static uint32_t *read_map(struct cursor *in, uint32_t count, uint32_t limit)
{
    if (cursor_varint(in) != count || count > cursor_left(in)) {
        cursor_fail(in);
        return NULL;
    }
    uint32_t *map = g_new(uint32_t, count);
    for (uint32_t i = 0, last = 0; i < count; i++) {
        map[i] = last += cursor_change(in);
        if (last >= limit)
            cursor_fail(in);
    }
    return map;
}

static bool read_maps(struct node_reader *reader, uint32_t node, struct error *error)
{
    struct database *db = reader->db;
    const struct node_tables *tables = node_file_tables(reader->file);
    AUTO_BUFFER payload = {0};
    struct cursor in;
    if (!database_block(db, DB_CONTEXT_MAP, node, &payload, &in, error))
        return false;
    reader->metric_of = read_map(&in, tables->metric_count, db->metric_count);
    reader->context_of = read_map(&in, tables->context_count, db->context_count);
    return !in.failed || has_changed(reader, error);
}

struct node_reader *node_reader_open(struct database *db, uint32_t node, struct error *error)
{
    g_autoptr(NodeReader) reader = g_new0(struct node_reader, 1);
    reader->db = db;
    reader->node = &db->nodes[node];
    reader->window = ALL_TIME;
    bool ok = open_node_file(reader, node, error) && read_maps(reader, node, error);
    return ok ? g_steal_pointer(&reader) : NULL;
}

void node_reader_close(struct node_reader *reader)
{
    if (!reader)
        return;
    g_clear_pointer(&reader->file, node_file_close);
    g_bytes_unref(reader->bytes);
    g_free(reader->context_of);
    g_free(reader->metric_of);
    buffer_free(&reader->names);
    buffer_free(&reader->events);
    g_free(reader);
}

void node_reader_narrow(struct node_reader *reader, struct time_window window)
{
    uint64_t origin = reader->node->origin;
    reader->window =
        (struct time_window){MAX(window.from, origin) - origin, MAX(window.to, origin) - origin};
    reader->events_of = 0;
}

static bool has_stream(const struct node_reader *reader, uint32_t stream, struct error *error)
{
    return reader->db->streams[stream].index_in_node <
               node_file_tables(reader->file)->stream_count ||
           has_changed(reader, error);
}

bool node_reader_values(struct node_reader *reader, uint32_t stream, struct buffer *out,
                        struct error *error)
{
    if (!has_stream(reader, stream, error))
        return false;
    if (!node_file_values(reader->file, reader->db->streams[stream].index_in_node, out, error))
        return false;
    struct value *values = (struct value *)out->data;
    for (size_t i = 0, count = out->size / sizeof *values; i < count; i++) {
        values[i].context = reader->context_of[values[i].context];
        values[i].metric = reader->metric_of[values[i].metric];
        values[i].amount =
            database_divide(values[i].amount, reader->db->metrics[values[i].metric].divisor);
    }
    return true;
}

bool node_reader_points(struct node_reader *reader, uint32_t stream, bool want_trace,
                        struct buffer *out, struct error *error)
{
    if (!has_stream(reader, stream, error))
        return false;
    uint32_t index = reader->db->streams[stream].index_in_node;
    if (!(want_trace ? node_file_trace(reader->file, index, reader->window, out, error)
                     : node_file_timeline(reader->file, index, out, error)))
        return false;
    struct point *points = (struct point *)out->data;
    for (size_t i = 0, count = out->size / sizeof *points; i < count; i++) {
        points[i].context = reader->context_of[points[i].context];
        points[i].time += reader->node->origin;
    }
    if (!want_trace)
        return true;
    const struct buffer *events = node_reader_events(reader, stream, error);
    if (events && events->size)
        database_overlay_calls(reader->db, out, events);
    return events && (!out->failed || error_set(error, ENOMEM, "out of memory"));
}

bool node_reader_counters(struct node_reader *reader, uint32_t stream, struct buffer *out,
                          struct error *error)
{
    if (!has_stream(reader, stream, error))
        return false;
    uint32_t index = reader->db->streams[stream].index_in_node;
    if (!node_file_counters(reader->file, index, out, &reader->names, error))
        return false;
    struct node_counter *counters = (struct node_counter *)out->data;
    for (size_t i = 0; i < out->size / sizeof *counters; i++)
        counters[i].context = reader->context_of[counters[i].context];
    return true;
}

bool node_reader_timed(struct node_reader *reader, uint32_t stream, struct buffer *out,
                       struct error *error)
{
    if (!has_stream(reader, stream, error))
        return false;
    uint32_t index = reader->db->streams[stream].index_in_node;
    if (!node_file_timed(reader->file, index, reader->window, out, error))
        return false;
    struct timed_record *records = (struct timed_record *)out->data;
    for (size_t i = 0; i < out->size / sizeof *records; i++) {
        records[i].start += reader->node->origin;
        records[i].context = reader->context_of[records[i].context];
    }
    return true;
}

const struct buffer *node_reader_events(struct node_reader *reader, uint32_t stream,
                                        struct error *error)
{
    if (reader->events_of == stream + 1)
        return &reader->events;
    reader->events_of = 0;
    if (!has_stream(reader, stream, error))
        return NULL;
    uint32_t index = reader->db->streams[stream].index_in_node;
    if (!node_file_events(reader->file, index, reader->window, &reader->events, error))
        return NULL;
    struct mpi_event *events = (struct mpi_event *)reader->events.data;
    for (size_t i = 0; i < reader->events.size / sizeof *events; i++) {
        events[i].time += reader->node->origin;
        if (events[i].kind == EVENT_CALL)
            events[i].subject = reader->context_of[events[i].subject];
    }
    reader->events_of = stream + 1;
    return &reader->events;
}

/* A result whose sources are absent or damaged is still worth reading, so the database opens.
 * database_source reports the damage. */
static void load_sources(struct database *db)
{
    struct database_private *private = db->private;
    GBytes *bytes = private->source_bytes = result_read(db->result, RESULT_SOURCES, NULL);
    g_autofree char *name = g_build_filename(result_path(db->result), RESULT_SOURCES, NULL);
    if (bytes)
        block_file_open(&private->sources, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                        SOURCES_KIND, name, &private->sources_error);
}

static const struct block_file *open_sources(struct database *db)
{
    if (g_once_init_enter(&db->private->sources_tried)) {
        load_sources(db);
        g_once_init_leave(&db->private->sources_tried, true);
    }
    return &db->private->sources;
}

static const struct block *find_source(struct database *db, uint32_t file)
{
    return block_file_find(open_sources(db), SOURCE_TEXT, database_source_key(db->files[file]),
                           NULL);
}

const char *database_sources_warning(struct database *db)
{
    open_sources(db);
    return db->private->sources_error.code ? db->private->sources_error.message : NULL;
}

bool database_has_source(struct database *db, uint32_t file)
{
    return find_source(db, file);
}

GBytes *database_source(struct database *db, uint32_t file, struct error *error)
{
    const struct block *block = find_source(db, file);
    AUTO_BUFFER text = {0};
    if (db->private->sources_error.code)
        error_copy(error, &db->private->sources_error);
    if (!block)
        return NULL;
    if (block_file_read(&db->private->sources, block, &text, error))
        return g_bytes_new(text.data, text.size);
    return NULL;
}

bool database_hold_files(struct database *db, struct error *error)
{
    open_sources(db);
    db->private->held_nodes = DATABASE_NEW(db, GBytes *, db->node_count);
    for (uint32_t n = 0; n < db->node_count; n++)
        if (!(db->private->held_nodes[n] = result_read(db->result, db->nodes[n].file, error)))
            return false;
    return true;
}
