#include "view/diff/comparison.h"

#include <math.h>

#include "common/util/error.h"
#include "view/query/clocks.h"

static const char *path_of(const struct profile *profile)
{
    return result_path(profile->db->result);
}

static bool same_metric(const struct metric *a, const struct metric *b)
{
    return a->unit == b->unit && g_ascii_strcasecmp(a->name, b->name) == 0;
}

static bool choose_metrics(struct comparison *comparison, const char *name, struct error *error)
{
    const struct database *before = comparison->profiles[BEFORE]->db;
    const struct database *after = comparison->profiles[AFTER]->db;
    int first = query_find_metric(before, name, error);
    if (first < 0)
        return false;
    for (uint32_t i = first; i < (name ? first + 1U : before->metric_count); i++) {
        for (uint32_t k = 0; k < after->metric_count; k++) {
            if (same_metric(&before->metrics[i].metric, &after->metrics[k].metric)) {
                comparison->metrics[BEFORE] = i;
                comparison->metrics[AFTER] = k;
                return true;
            }
        }
    }
    return error_set(error, EINVAL,
                     "%s measured %s, and %s did not; profile both runs with the same event",
                     path_of(comparison->profiles[BEFORE]), before->metrics[first].metric.name,
                     path_of(comparison->profiles[AFTER]));
}

/* The metric's values without idle threads. Under a wall clock, the helper threads that sleep in
 * every rank would look like lost scaling. `*owned` is set if the caller must free them. */
static const uint64_t *working_self(struct comparison *comparison, enum side side, uint64_t **owned,
                                    struct error *error)
{
    struct database *db = comparison->profiles[side]->db;
    uint32_t metric = comparison->metrics[side];
    double idle_limit = thread_idle_limit(db);
    g_autoptr(GArray) working = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < db->stream_count; i++) {
        const struct db_stream *stream = &db->streams[i];
        bool is_idle = !thread_is_working(stream, idle_limit);
        comparison->threads[side] += !is_idle && stream->kind == STREAM_THREAD;
        if (is_idle && metric_is_wall_clock(db, metric))
            comparison->idle_threads[side]++;
        else
            g_array_append_val(working, i);
    }
    if (!comparison->idle_threads[side])
        return database_self(db, metric, error);
    return *owned = metric_values_sum_streams(db, metric, working, error);
}

static bool compute_totals(struct comparison *comparison, enum side side, const uint64_t *self,
                           struct error *error)
{
    struct database *db = comparison->profiles[side]->db;
    uint32_t metric = comparison->metrics[side];
    const uint64_t *inclusive = database_inclusive(db, metric, error);
    if (!inclusive)
        return false;
    double step = comparison->step[side] = metric_value(db, metric, 1);
    for (uint32_t context = 0; context < db->context_count; context++)
        comparison->total[side] += (double)self[context] * step;
    if (db->metrics[metric].samples)
        comparison->sample[side] =
            (double)inclusive[ROOT_CONTEXT] * step / (double)db->metrics[metric].samples;
    return comparison->total[side] > 0 ||
           error_set(error, ENODATA, "%s has no samples of %s", path_of(comparison->profiles[side]),
                     db->metrics[metric].metric.name);
}

static bool choose_scaling(struct comparison *comparison, struct error *error)
{
    double ranks = (double)comparison->profiles[AFTER]->db->rank_count /
                   comparison->profiles[BEFORE]->db->rank_count;
    double threads =
        (double)MAX(comparison->threads[AFTER], 1) / MAX(comparison->threads[BEFORE], 1);
    if (!comparison->factor)
        comparison->factor = ranks != 1 ? ranks : threads;
    comparison->growth = comparison->scaling == WEAK_SCALING ? comparison->factor : 1;
    comparison->whole = comparison->total[comparison->scaling == NO_SCALING ? BEFORE : AFTER];
    return comparison->scaling == NO_SCALING || comparison->factor >= 1 ||
           error_set(error, EINVAL, "%s is the smaller run; name it first",
                     path_of(comparison->profiles[AFTER]));
}

struct comparison *comparison_new(struct profile *const profiles[SIDES],
                                  const struct diff_options *options, struct error *error)
{
    g_autoptr(Comparison) comparison = g_new0(struct comparison, 1);
    comparison->scaling = options->scaling;
    comparison->factor = options->factor;
    for (enum side side = BEFORE; side < SIDES; side++) {
        comparison->profiles[side] = profiles[side];
        if (!profiles[side]->db->metric_count || !profiles[side]->db->stream_count) {
            error_set(error, ENODATA, "%s holds no measurements", path_of(profiles[side]));
            return NULL;
        }
    }
    if (!choose_metrics(comparison, options->metric, error))
        return NULL;
    g_autofree uint64_t *owned_before = NULL, *owned_after = NULL;
    const uint64_t *before = working_self(comparison, BEFORE, &owned_before, error);
    const uint64_t *after = before ? working_self(comparison, AFTER, &owned_after, error) : NULL;
    if (!after || !compute_totals(comparison, BEFORE, before, error) ||
        !compute_totals(comparison, AFTER, after, error) || !choose_scaling(comparison, error))
        return NULL;
    comparison->nodes = merge_trees(profiles, (const uint64_t *[]){before, after});
    return g_steal_pointer(&comparison);
}

void comparison_free(struct comparison *comparison)
{
    g_clear_pointer(&comparison->nodes, g_array_unref);
    g_free(comparison);
}

uint32_t diff_node_scope(const struct comparison *comparison, uint32_t node)
{
    const struct diff_node *at = diff_node_at(comparison, node);
    return comparison->profiles[at->side]->db->scope_of[at->context];
}

struct diff_writer diff_writer_new(const struct comparison *comparison, const struct query *query)
{
    struct diff_writer writer = {comparison, .answer = answer_new(), .query = *query};
    for (enum side side = BEFORE; side < SIDES; side++)
        writer.requests[side] =
            (struct view_request){comparison->profiles[side], comparison->profiles[side]->db,
                                  *query, comparison->metrics[side], .answer = writer.answer};
    return writer;
}

void diff_change_columns(const struct diff_writer *writer, struct table *table)
{
    const struct comparison *comparison = writer->comparison;
    enum cell_type type = metric_type(writer->requests[AFTER].db, comparison->metrics[AFTER]);
    TABLE_COLUMNS(table, COLUMN("before", "Before", type), COLUMN("after", "After", type),
                  COLUMN("change", NULL, type),
                  COLUMN("change_fraction", comparison->scaling == NO_SCALING ? "Change" : "Loss",
                         CELL_FRACTION));
}

void diff_change_cells(const struct diff_writer *writer, struct table *table, struct diff_cost cost)
{
    double change = diff_change(writer->comparison, cost);
    table_number(table, cost.of[BEFORE]);
    table_number(table, cost.of[AFTER]);
    table_number(table, change);
    double share = change / writer->comparison->whole;
    /* People would otherwise read "-0.0%". */
    table_number(table,
                 writer->query.output_mode != OUTPUT_SCRIPT && fabs(share) < 5e-4 ? 0 : share);
}

struct answer *comparison_answer(const struct comparison *comparison, const struct query *query)
{
    struct diff_writer writer = diff_writer_new(comparison, query);
    diff_add_summary(&writer);
    diff_add_rows(&writer);
    return writer.answer;
}
