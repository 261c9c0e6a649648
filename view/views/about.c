/* What the viewer needs to know before it asks anything else. */
#include "view/views/registry.h"

static bool has_sources(struct database *db)
{
    for (uint32_t file = 1; file < db->file_count; file++)
        if (database_has_source(db, file))
            return true;
    return false;
}

bool view_about(struct view_request *request, struct error *error)
{
    (void)error;
    const struct database *db = request->db;
    struct table *run = answer_table(request->answer, "run", NULL, TABLE_RECORD);
    record_text(run, COLUMN("program", NULL, CELL_TEXT), database_manifest_text(db, "program"));
    record_number(run, COLUMN("ranks", NULL, CELL_INTEGER), db->rank_count);
    record_number(run, COLUMN("threads", NULL, CELL_INTEGER), db->stream_count);
    record_number(run, COLUMN("has_sources", NULL, CELL_INTEGER), has_sources(request->db));

    uint32_t timeline = profile_timeline_metric(db);
    struct table *metrics = answer_table(request->answer, "metrics", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(metrics, COLUMN("name", NULL, CELL_TEXT),
                  COLUMN("is_counted", NULL, CELL_INTEGER),
                  COLUMN("is_timeline", NULL, CELL_INTEGER));
    for (uint32_t i = 0; i < db->metric_count; i++)
        if (metric_is_primary(db, i)) {
            table_text(metrics, db->metrics[i].metric.name);
            table_number(metrics, metric_is_counted(db, i));
            table_number(metrics, i == timeline);
        }

    struct table *tabs = answer_table(request->answer, "tabs", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(tabs, COLUMN("view", NULL, CELL_TEXT), COLUMN("title", NULL, CELL_TEXT));
    for (const struct view *view = view_registry; view < view_registry + view_count; view++)
        if (view_has_tab(view, request->profile)) {
            table_text(tabs, view->name);
            table_text(tabs, view->tab);
        }
    return true;
}
