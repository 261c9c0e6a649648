/* A finished result, through every view, every way to write one, `diff` and every export. */
#include "tests/fuzz/fuzz.h"

#include "common/util/system.h"
#include "common/util/text.h"
#include "exchange/common/export.h"
#include "prof/manifest.h"
#include "view/diff/diff.h"
#include "view/page/snapshot.h"
#include "view/render/render.h"

/* What database.h promises of any file that it accepts. */
static void check_tree(struct database *db)
{
    for (uint32_t c = 1; c < db->context_count; c++) {
        const struct db_scope *scope = scope_at(db, c);
        g_assert(db->parent[c] < c && c < db->subtree_end[c]);
        g_assert(db->subtree_end[c] <= db->subtree_end[db->parent[c]]);
        g_assert(scope->function < db->scope_count && scope->module < db->module_count);
        g_assert(g_utf8_validate(scope->scope.name, -1, NULL));
    }
    uint32_t last = db->context_count - 1;
    g_autofree uint64_t *row = g_new(uint64_t, db->rank_count);
    TRY(database_rank_row(db, 0, ROOT_CONTEXT, row, error));
    struct spread spread;
    if (TRY(database_spread(db, 0, OVER_STREAMS, last, &spread, error)) && spread.sum)
        g_assert(MAX(spread.at_minimum, spread.at_maximum) < db->stream_count);
}

static void check_json(GString *text)
{
    json_error_t problem;
    json_auto_t *parsed = json_loadb(text->str, text->len, JSON_DECODE_INT_AS_REAL, &problem);
    if (!parsed)
        g_error("%s in %s", problem.text, text->str);
}

static void write_answer(const struct answer *answer, enum output_mode output_mode)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (output_mode == OUTPUT_TERMINAL) {
        render_text(out, answer, 80);
        g_autofree char *harmless = g_strdup(g_strdelimit(out->str, "\n", ' '));
        text_sanitize(harmless);
        g_assert_cmpstr(harmless, ==, out->str);
    } else if (output_mode == OUTPUT_SCRIPT) {
        render_json(out, NULL, answer);
        check_json(out);
        for (guint i = 0; i < answer->tables->len; i++)
            render_csv(out, NULL, answer->tables->pdata[i]);
    } else {
        render_viewer_json(out, answer);
        check_json(out);
    }
}

/* To ask everything of each input would make a run ten times as slow. The input picks a share. */
static void ask_views(struct profile *profile, GRand *pick)
{
    const struct database *db = profile->db;
    const struct selection parts[] = {
        {0}, {0}, {.ranks = "0"}, {.threads = "0"}, {.to = seconds_of((double)db->duration) / 2}};
    for (const struct view *view = view_registry; view < view_registry + view_count; view++) {
        uint32_t metric = g_rand_int(pick) % db->metric_count;
        struct query query = {
            .output_mode = g_rand_int_range(pick, OUTPUT_TERMINAL, OUTPUT_VIEWER + 1),
            .view = view->name,
            .metric = g_rand_boolean(pick) ? db->metrics[metric].metric.name : NULL,
            .selection = parts[g_rand_int(pick) % G_N_ELEMENTS(parts)],
            .depth = g_rand_int_range(pick, 0, 4),
            .limit = 20,
            .over = g_rand_boolean(pick) ? "threads" : NULL,
            .file = db->files[g_rand_int(pick) % db->file_count],
            .width = 64};
        g_autoptr(Answer) answer = TRY(query_answer(profile, &query, error));
        if (answer)
            write_answer(answer, query.output_mode);
    }
}

static void compare(struct profile *profile, GRand *pick)
{
    struct diff_options options = {.scaling = g_rand_int_range(pick, NO_SCALING, WEAK_SCALING + 1)};
    g_autoptr(Comparison) comparison =
        TRY(comparison_new((struct profile *[]){profile, profile}, &options, error));
    struct query query = {.output_mode =
                              g_rand_int_range(pick, OUTPUT_TERMINAL, OUTPUT_VIEWER + 1)};
    g_autoptr(Answer) answer = comparison ? comparison_answer(comparison, &query) : NULL;
    if (answer)
        write_answer(answer, query.output_mode);
}

void use_database(struct database *db)
{
    static const char *const formats[] = {"hpctoolkit", "otf2", "pprof", "folded", "perfetto"};
    g_autoptr(GRand) pick = g_rand_new_with_seed(g_bytes_hash(database_bytes(db)));
    g_autoptr(Profile) profile = profile_new(db);
    check_tree(db);
    ask_views(profile, pick);
    if (g_rand_int(pick) % 4 == 0)
        compare(profile, pick);
    if (g_rand_int(pick) % 32 == 0) {
        g_autoptr(Snapshot) snapshot = snapshot_new(db);
        g_free(TRY(snapshot_headline(snapshot, error)));
        g_bytes_unref(TRY(snapshot_page(snapshot, true, error)));
    }
    const char *format = formats[g_rand_int(pick) % G_N_ELEMENTS(formats)];
    struct export_options options = {.thinned = g_rand_int(pick) % 4 == 0};
    TRY(export_result(db, export_format_find(format, NULL), &options, CASE "/export", error));
}

bool fuzz_database(void)
{
    g_autoptr(Database) db = TRY(database_open(CASE, error));
    if (!db)
        return false;
    use_database(db);
    system_remove_tree(CASE "/manifest.json");
    database_close(TRY(manifest_write(CASE, false, error)));
    return true;
}
