#include "view/page/embed.h"

#include <string.h>

#include "view/page/page.h"
#include "view/query/clocks.h"
#include "view/query/query.h"

enum {
    MAX_PAGE_BYTES = 19 * 1000 * 1000,
    TREE_ROWS = 4000,
    SELECTION_ROWS = 2400, /* for one view, shared among all selections */
    LANES = 256,
    TIMELINE_CELLS = 1 << 18,
    SPREAD_VALUES = 50 * 1000, /* unless too few rows would fit */
    MIN_SPREAD_ROWS = 48,
    MAX_SPREAD_VALUES = 600 * 1000,
    MAX_SPREAD_ROWS = 2000,
    SPREAD_METRICS = 6,
    MAX_EMBEDDED_RANKS = 16,
    MAX_EMBEDDED_THREADS = 32,
    MAX_READ_THREADS = 4096, /* with more, no query is made that reads every node's file */
    MAX_SOURCE_FILES = 500,
};

struct embed_plan {
    struct profile *profile;
    GArray *queries;
    struct answer *text; /* owns the queries' strings */
};

static void plan_query(struct embed_plan *plan, struct query query)
{
    query.output_mode = OUTPUT_VIEWER;
    g_array_append_val(plan->queries, query);
}

static void plan_tabs(struct embed_plan *plan, struct selection selection, size_t rows,
                      size_t cells)
{
    const struct database *db = plan->profile->db;
    size_t threads = selection.ranks ? db->stream_count / db->rank_count : db->stream_count;
    size_t lanes = CLAMP(selection.ranks && selection.threads ? 1 : threads, 1, LANES);
    for (const struct view *view = view_registry; view < view_registry + view_count; view++) {
        if (!view_has_tab(view, plan->profile) ||
            (strcmp(view->name, "summary") == 0 && !selection_is_everything(&selection)))
            continue;
        bool has_lanes = strcmp(view->name, "timeline") == 0;
        plan_query(plan, (struct query){.view = view->name,
                                        .selection = selection,
                                        .limit = has_lanes ? LANES : (double)rows,
                                        .width = (double)CLAMP(cells / lanes, 256, 4096)});
    }
}

/* Returns a table of a tree's heaviest rows. It belongs to `*answer`, which the caller frees. */
static const struct table *heaviest_rows(const struct embed_plan *plan, const char *tree,
                                         uint32_t metric, size_t count, struct answer **answer,
                                         struct error *error)
{
    /* The bottom-up tree keeps its usual depth, since each level costs as much as the first. */
    double depth = strcmp(tree, "bottom-up") == 0 ? 0 : (double)count;
    struct query query = {.view = tree, .limit = (double)count, .depth = depth};
    query.metric = plan->profile->db->metrics[metric].metric.name;
    *answer = query_answer(plan->profile, &query, error);
    return *answer ? (*answer)->tables->pdata[0] : NULL;
}

static bool plan_spread(struct embed_plan *plan, struct query query, uint32_t metric, size_t count,
                        struct error *error)
{
    struct database *db = plan->profile->db;
    g_autoptr(Answer) answer = NULL;
    const struct table *rows = heaviest_rows(plan, query.tree, metric, count, &answer, error);
    if (!rows)
        return false;
    GString *ids = g_string_new(NULL);
    for (size_t row = 0; row < table_row_count(rows); row++) {
        const char *id = table_cell(rows, row, table_find_column(rows, "id")).text;
        if (db->stream_count <= MAX_READ_THREADS ||
            database_has_rank_row(db, metric, g_ascii_strtoull(id, NULL, 10)))
            g_string_append_printf(ids, "%s%s", ids->len ? "," : "", id);
    }
    query.at = answer_keep(plan->text, g_string_free(ids, FALSE));
    query.metric = db->metrics[metric].metric.name;
    if (*query.at)
        plan_query(plan, query);
    return true;
}

static bool plan_spreads(struct embed_plan *plan, const char *tree, const char *over, size_t width,
                         struct error *error)
{
    const struct database *db = plan->profile->db;
    uint32_t metrics[SPREAD_METRICS], metric_count = 0;
    for (uint32_t i = 0; i < db->metric_count && metric_count < SPREAD_METRICS; i++)
        if (i == 0 || metric_is_primary(db, i))
            metrics[metric_count++] = i;
    size_t cells = width * MAX(metric_count, 1);
    size_t count = MIN(CLAMP(SPREAD_VALUES / cells, MIN_SPREAD_ROWS, MAX_SPREAD_ROWS),
                       MAX_SPREAD_VALUES / cells + 1);
    const struct query query = {.view = "spread", .tree = tree, .over = over};
    for (uint32_t i = 0; i < metric_count; i++)
        if (!plan_spread(plan, query, metrics[i], count, error))
            return false;
    return true;
}

static bool plan_all_spreads(struct embed_plan *plan, struct error *error)
{
    const struct database *db = plan->profile->db;
    bool is_small = db->stream_count <= MAX_READ_THREADS;
    bool ok = true;
    for (int i = 0; i <= is_small + (db->stream_count <= MAX_EMBEDDED_THREADS); i++) {
        const char *tree = (const char *[]){"top-down", "flat", "bottom-up"}[i];
        if (db->rank_count > 1)
            ok = ok && plan_spreads(plan, tree, "ranks", db->rank_count, error);
        if (is_small && db->stream_count > db->rank_count)
            ok = ok && plan_spreads(plan, tree, "threads", db->stream_count, error);
    }
    return ok;
}

static void add_selection(const struct embed_plan *plan, GArray *selections, uint32_t rank_index,
                          const struct db_stream *stream)
{
    if (!plan->profile->db->ranks[rank_index].stream_count)
        return;
    struct selection selection = {
        .ranks = answer_format(plan->text, "%u", plan->profile->db->ranks[rank_index].rank),
        .threads = stream ? answer_format(plan->text, "%u", stream->number) : NULL};
    g_array_append_val(selections, selection);
}

/* Of many ranks: the first, and those where the hottest code takes the most and the least. */
static bool add_extreme_ranks(const struct embed_plan *plan, GArray *selections,
                              struct error *error)
{
    struct database *db = plan->profile->db;
    g_autoptr(MetricValues) values = metric_read(plan->profile, 0, &(struct selection){0}, error);
    uint32_t hottest = ROOT_CONTEXT;
    for (uint32_t at = 0; values && at < db->context_count; at++)
        if (plan->profile->activity[at] == ACTIVITY_COMPUTATION &&
            metric_values_of_context(values, at).exclusive >
                metric_values_of_context(values, hottest).exclusive)
            hottest = at;
    struct spread spread;
    if (!values || !database_spread(db, 0, OVER_RANKS, hottest, &spread, error))
        return false;
    for (uint32_t rank = 0; rank < db->rank_count; rank++)
        if (rank == 0 || rank == spread.at_minimum || rank == spread.at_maximum)
            add_selection(plan, selections, rank, NULL);
    return true;
}

/* Adds a selection for each working thread, unless each rank has just one: the rank's own
 * selection then shows the same. */
static void add_working_threads(const struct embed_plan *plan, GArray *selections)
{
    const struct database *db = plan->profile->db;
    uint32_t working = 0;
    double idle_limit = thread_idle_limit(db);
    for (uint32_t i = 0; i < db->stream_count; i++)
        working += thread_is_working(&db->streams[i], idle_limit);
    for (uint32_t i = 0; i < db->stream_count && working > db->rank_count; i++)
        if (thread_is_working(&db->streams[i], idle_limit))
            add_selection(plan, selections, db->streams[i].rank, &db->streams[i]);
}

static bool plan_selections(struct embed_plan *plan, struct error *error)
{
    const struct database *db = plan->profile->db;
    g_autoptr(GArray) selections = g_array_new(FALSE, FALSE, sizeof(struct selection));
    bool has_threads = db->stream_count > db->rank_count;
    if (has_threads && db->stream_count <= MAX_READ_THREADS)
        g_array_append_vals(selections, &(struct selection){.threads = "0"}, 1);
    if (db->rank_count > MAX_EMBEDDED_RANKS && !add_extreme_ranks(plan, selections, error))
        return false;
    for (uint32_t i = 0;
         i < db->rank_count && db->rank_count > 1 && db->rank_count <= MAX_EMBEDDED_RANKS; i++)
        add_selection(plan, selections, i, NULL);
    if (db->stream_count <= MAX_EMBEDDED_THREADS)
        add_working_threads(plan, selections);
    for (guint i = 0; i < selections->len; i++)
        plan_tabs(plan, g_array_index(selections, struct selection, i),
                  MAX(SELECTION_ROWS / selections->len, 300), TIMELINE_CELLS / 2 / selections->len);
    return true;
}

static int heavier_file_first(const void *a, const void *b, void *weights)
{
    uint64_t x = ((uint64_t *)weights)[*(const uint32_t *)a];
    uint64_t y = ((uint64_t *)weights)[*(const uint32_t *)b];
    return (x < y) - (x > y);
}

static bool plan_sources(struct embed_plan *plan, struct error *error)
{
    struct database *db = plan->profile->db;
    g_autoptr(MetricValues) values = metric_read(plan->profile, 0, &(struct selection){0}, error);
    if (!values)
        return false;
    g_autofree uint64_t *weights = g_new0(uint64_t, db->file_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        weights[db->scopes[scope].file] =
            MAX(weights[db->scopes[scope].file], metric_values_of_scope(values, scope).inclusive);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t file = 1; file < db->file_count; file++)
        if (database_has_source(db, file))
            g_array_append_val(files, file);
    g_array_sort_with_data(files, heavier_file_first, weights);
    for (guint i = 0; i < MIN(files->len, MAX_SOURCE_FILES); i++)
        plan_query(plan, (struct query){.view = "source",
                                        .file = db->files[g_array_index(files, uint32_t, i)]});
    return true;
}

/* The parameters that tell embedded answers apart, as web/answers.js looks them up. */
static void put_key(GString *out, const struct query *query)
{
    const char *const pairs[][2] = {{"view", query->view},
                                    {"tree", query->tree},
                                    {"over", query->over},
                                    {"metric", query->metric},
                                    {"file", query->file},
                                    {"ranks", query->selection.ranks},
                                    {"threads", query->selection.threads}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (!pairs[i][1])
            continue;
        g_string_append_printf(out, "%s%s=", i ? "&amp;" : "", pairs[i][0]);
        g_string_append_uri_escaped(out, pairs[i][1], NULL, FALSE);
    }
}

static char *element_for(struct profile *profile, const struct query *query, struct error *error)
{
    g_autoptr(Answer) answer = query_answer(profile, query, error);
    if (!answer)
        return NULL;
    g_autoptr(GString) key = g_string_new(NULL);
    GString *element = g_string_new(NULL);
    put_key(key, query);
    page_embed(element, key->str, answer);
    return g_string_free(element, FALSE);
}

static bool answer_all(GString *page, const struct embed_plan *plan, struct error *error)
{
    guint count = plan->queries->len;
    g_autofree char **elements = g_new0(char *, count);
    guint first_failed = count;
#pragma omp parallel for schedule(dynamic)
    for (guint i = 0; i < count; i++) {
        struct error failed;
        elements[i] =
            element_for(plan->profile, &g_array_index(plan->queries, struct query, i), &failed);
        if (elements[i])
            continue;
#pragma omp critical(embed_error)
        if (i < first_failed) {
            first_failed = i;
            error_copy(error, &failed);
        }
    }
    for (guint i = 0; i < count; i++) {
        if (elements[i] && page->len + strlen(elements[i]) <= MAX_PAGE_BYTES)
            g_string_append(page, elements[i]);
        g_free(elements[i]);
    }
    return first_failed == count;
}

bool embed_answers(GString *page, struct profile *profile, bool with_sources, struct error *error)
{
    g_autoptr(GArray) queries = g_array_new(FALSE, FALSE, sizeof(struct query));
    g_autoptr(Answer) text = answer_new();
    struct embed_plan plan = {profile, queries, text};
    plan_query(&plan, (struct query){.view = "about"});
    plan_tabs(&plan, (struct selection){0}, TREE_ROWS, TIMELINE_CELLS);
    return plan_all_spreads(&plan, error) && plan_selections(&plan, error) &&
           (!with_sources || plan_sources(&plan, error)) && answer_all(page, &plan, error);
}
