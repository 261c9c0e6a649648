/* The timeline at the resolution of a screen: for some threads, the frame at each column's middle,
 * and the tree of those frames. */
#include "view/query/clocks.h"
#include "view/query/scope_names.h"
#include "view/render/render.h"
#include "view/views/arrows.h"
#include "view/views/registry.h"

enum { DEFAULT_WIDTH = 1024, MAX_LANES = 2048, MAX_CELLS = 1 << 22 };

struct timeline_raster {
    const struct database *db;
    struct time_window window;
    bool is_thinned;
    size_t width;
    uint32_t *cells; /* lane by lane */
    struct arrows *arrows;
};

bool view_has_timeline(const struct profile *profile)
{
    return profile->db->duration > 0;
}

static bool draw_lane(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct timeline_raster *raster = data;
    node_reader_narrow(visit->reader, raster->window);
    if (!node_reader_points(visit->reader, visit->stream, !raster->is_thinned, visit->scratch,
                            error))
        return false;
    const struct point *points = (const struct point *)visit->scratch->data;
    size_t count = visit->scratch->size / sizeof *points, next = 0;
    uint32_t *cells = raster->cells + visit->position * raster->width;
    double step = (double)(raster->window.to - raster->window.from) / (double)raster->width;
    for (size_t x = 0; x < raster->width; x++) {
        double time = (double)raster->window.from + ((double)x + 0.5) * step;
        while (next < count && (double)points[next].time < time)
            next++;
        if (next < count && time >= (double)raster->db->streams[visit->stream].start)
            cells[x] = frame_of(raster->db, points[next].context);
    }
    return raster->is_thinned || arrows_start(raster->arrows, visit, error);
}

/* A screen shows few of a long trace's points, but all would have to be read. The thinned
 * timeline is an equally fair sample, and has enough points for a window of a third of the run. */
static bool needs_thinning(const struct database *db, const GArray *streams,
                           struct time_window window)
{
    enum { MAX_TRACE_BYTES = 8 << 20 };
    double bytes = 0, share = (double)(window.to - window.from) / (double)MAX(db->duration, 1);
    for (uint32_t node = 0; node < db->node_count; node++)
        bytes += (double)db->nodes[node].file_size;
    return db->traced && share >= 1.0 / 3 &&
           bytes * share * streams->len > (double)MAX_TRACE_BYTES * db->stream_count;
}

static void drop_idle_threads(const struct database *db, GArray *streams)
{
    double idle_limit = thread_idle_limit(db);
    uint32_t *list = (uint32_t *)streams->data;
    guint count = 0;
    for (guint i = 0; i < streams->len; i++) {
        const struct db_stream *stream = &db->streams[list[i]];
        if (stream->kind != STREAM_SHORT_THREADS && !thread_is_idle_helper(stream, idle_limit))
            list[count++] = list[i];
    }
    g_array_set_size(streams, count);
}

static void keep_first_threads(const struct database *db, GArray *streams)
{
    uint32_t *list = (uint32_t *)streams->data;
    guint count = 0;
    for (guint i = 0; i < streams->len; i++)
        if (db->streams[list[i]].number == 0)
            list[count++] = list[i];
    g_array_set_size(streams, count);
}

/* Unless threads were selected, idle helpers get no lane. With many ranks, only each rank's
 * first thread does. If there are still too many, lanes are taken at even steps. Returns how many
 * threads were not idle. */
static guint choose_lanes(const struct view_request *request, GArray *streams, size_t width)
{
    const struct database *db = request->db;
    const struct selection *selection = &request->query.selection;
    guint room = (guint)MIN(request->query.limit, MIN(MAX_LANES, MAX_CELLS / width));
    if (!selection->threads && thread_times_are_known(db))
        drop_idle_threads(db, streams);
    guint working = streams->len;
    if (selection_has_all_streams(selection) && working > room && db->rank_count > room / 4)
        keep_first_threads(db, streams);
    uint32_t *list = (uint32_t *)streams->data;
    guint lanes = MIN(streams->len, room);
    for (guint lane = 0; lane < lanes; lane++)
        list[lane] = list[(uint64_t)lane * streams->len / lanes];
    g_array_set_size(streams, lanes);
    return working;
}

/* Whether a frame tells little more than its caller, being inside MPI or the like. */
static bool is_detail(const struct profile *profile, uint32_t context)
{
    uint32_t parent = profile->db->parent[context];
    if (profile->activity[context] != ACTIVITY_COMPUTATION)
        return profile->activity[context] == profile->activity[parent];
    return in_library(profile, context) && in_library(profile, parent);
}

/* Numbers the frames in the raster and their callers from 1, in preorder. */
static uint32_t *add_frames(const struct view_request *request,
                            const struct timeline_raster *raster, size_t lanes)
{
    const struct database *db = request->db;
    uint32_t *numbers = g_new0(uint32_t, db->context_count);
    for (size_t i = 0; i < lanes * raster->width; i++)
        for (uint32_t at = raster->cells[i]; at && !numbers[at]; at = frame_of(db, db->parent[at]))
            numbers[at] = 1;

    struct table *frames = answer_table(request->answer, "frames", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(frames, COLUMN("context", NULL, CELL_INTEGER),
                  COLUMN("parent", NULL, CELL_INTEGER), COLUMN("function", NULL, CELL_INTEGER),
                  COLUMN("activity", NULL, CELL_INTEGER), COLUMN("is_detail", NULL, CELL_INTEGER));
    struct table *functions = answer_table(request->answer, "functions", NULL, TABLE_DRAWING);
    scope_columns_add(functions, NULL);
    g_autofree uint32_t *function_numbers = g_new0(uint32_t, db->scope_count);
    uint32_t frame_count = 0, function_count = 0;
    for (uint32_t context = 1; context < db->context_count; context++) {
        if (!numbers[context])
            continue;
        numbers[context] = ++frame_count;
        uint32_t scope = db->scope_of[context];
        if (!function_numbers[scope]) {
            function_numbers[scope] = ++function_count;
            scope_columns_add_cells(functions, request, scope);
        }
        table_number(frames, context);
        table_number(frames, numbers[frame_of(db, db->parent[context])]);
        table_number(frames, function_numbers[scope] - 1);
        table_number(frames, request->profile->activity[context]);
        table_number(frames, is_detail(request->profile, context));
    }
    return numbers;
}

/* Pairs of a length and a frame's number; 0 is "not running". */
static const char *lane_runs(struct answer *answer, const uint32_t *cells, size_t width,
                             const uint32_t *numbers)
{
    GString *runs = g_string_sized_new(width * 4);
    for (size_t x = 0, end = 0; x < width; x = end) {
        while (end < width && cells[end] == cells[x])
            end++;
        g_string_append(runs, x ? " " : "");
        render_decimal(runs, (double)(end - x), 0);
        g_string_append_c(runs, ' ');
        render_decimal(runs, numbers[cells[x]], 0);
    }
    return answer_keep(answer, g_string_free(runs, FALSE));
}

bool view_timeline(struct view_request *request, struct error *error)
{
    struct database *db = request->db;
    const struct selection *selection = &request->query.selection;
    g_autoptr(GArray) streams = selection_streams(db, selection, error);
    if (!streams)
        return false;
    size_t width = request->query.width >= 1 ? (size_t)request->query.width : DEFAULT_WIDTH;
    guint selected = streams->len, available = choose_lanes(request, streams, width);
    struct time_window shown = selection_window(db, selection);
    g_autofree uint32_t *cells = g_new0(uint32_t, streams->len * width + 1);
    g_autoptr(Arrows) arrows = arrows_new(db, streams->len, shown);
    struct timeline_raster raster = {db,    shown, needs_thinning(db, streams, shown),
                                     width, cells, arrows};
    if (!database_visit_streams(db, streams, draw_lane, &raster, error))
        return false;

    struct table *window = answer_table(request->answer, "window", NULL, TABLE_RECORD);
    record_number(window, COLUMN("from", NULL, CELL_SECONDS), selection->from);
    record_number(window, COLUMN("to", NULL, CELL_SECONDS),
                  selection->to ?: seconds_of((double)db->duration));
    record_number(window, COLUMN("width", NULL, CELL_INTEGER), (double)width);
    record_number(window, COLUMN("threads", NULL, CELL_INTEGER), available);
    record_number(window, COLUMN("idle_threads", NULL, CELL_INTEGER), selected - available);
    record_number(window, COLUMN("is_thinned", NULL, CELL_INTEGER), raster.is_thinned);

    g_autofree uint32_t *numbers = add_frames(request, &raster, streams->len);
    struct table *lanes = answer_table(request->answer, "lanes", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(lanes, COLUMN("rank", NULL, CELL_INTEGER), COLUMN("thread", NULL, CELL_INTEGER),
                  COLUMN("runs", NULL, CELL_TEXT));
    for (guint lane = 0; lane < streams->len; lane++) {
        const struct db_stream *stream = &db->streams[g_array_index(streams, uint32_t, lane)];
        table_number(lanes, db->ranks[stream->rank].rank);
        table_number(lanes, stream->number);
        table_text(lanes, lane_runs(request->answer, cells + lane * width, width, numbers));
    }
    return arrows_add_table(request, arrows, streams, error);
}
