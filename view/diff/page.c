/* A comparison as a page: the viewer's summary and top-down tree, with changes in place of
 * costs. */
#include "view/page/page.h"

#include "view/diff/comparison.h"

enum { TREE_ROWS = 8000 };

static void add_about(const struct diff_writer *writer)
{
    const struct view_request *after = &writer->requests[AFTER];
    struct table *run = answer_table(writer->answer, "run", NULL, TABLE_RECORD);
    record_text(run, COLUMN("program", NULL, CELL_TEXT),
                database_manifest_text(after->db, "program"));
    struct table *metrics = answer_table(writer->answer, "metrics", NULL, TABLE_DRAWING);
    record_text(metrics, COLUMN("name", NULL, CELL_TEXT),
                after->db->metrics[after->metric].metric.name);
    struct table *tabs = answer_table(writer->answer, "tabs", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(tabs, COLUMN("view", NULL, CELL_TEXT), COLUMN("title", NULL, CELL_TEXT));
    const char *const cells[] = {"summary", "Comparison", "top-down", "By call path"};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_text(tabs, cells[i]);
}

static void add_tree(const struct diff_writer *writer)
{
    uint32_t left_out = diff_add_rows(writer);
    record_number(answer_table(writer->answer, "top", NULL, TABLE_RECORD),
                  COLUMN("left_out", NULL, CELL_INTEGER), left_out);
}

GString *comparison_page(const struct comparison *comparison)
{
    static const struct {
        const char *key;
        void (*add)(const struct diff_writer *writer);
    } parts[] = {
        {"view=about", add_about}, {"view=summary", diff_add_summary}, {"view=top-down", add_tree}};
    GString *page = page_new("snapshot");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        struct diff_writer writer = diff_writer_new(
            comparison, &(struct query){.output_mode = OUTPUT_VIEWER, .limit = TREE_ROWS});
        parts[i].add(&writer);
        page_embed(page, parts[i].key, writer.answer);
        answer_free(writer.answer);
    }
    return page;
}
