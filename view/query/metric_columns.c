#include "view/query/metric_columns.h"

static bool is_shown_by_default(const struct view_request *request, uint32_t metric,
                                bool sampled_only)
{
    if (sampled_only || request->query.output_mode == OUTPUT_TERMINAL)
        return !metric_is_counted(request->db, metric);
    return request->query.output_mode == OUTPUT_SCRIPT || metric_is_primary(request->db, metric);
}

bool metric_columns_init(struct metric_columns *metrics, const struct view_request *request,
                         bool sampled_only, struct error *error)
{
    const struct query *query = &request->query;
    metrics->from_timeline = query->selection.to > 0;
    g_autofree uint32_t *shown = g_new(uint32_t, request->db->metric_count);
    size_t count = 0;
    shown[count++] = request->metric;
    if (!query->metric && !metrics->from_timeline)
        for (uint32_t i = 0; i < request->db->metric_count; i++)
            if (i != request->metric && is_shown_by_default(request, i, sampled_only))
                shown[count++] = i;
    metrics->values = metric_read_each(request->profile, shown, count, &query->selection, error);
    return metrics->values;
}

void metric_columns_clear(struct metric_columns *metrics)
{
    g_clear_pointer(&metrics->values, g_ptr_array_unref);
}

static double shown_value(const struct view_request *request, const struct metric_columns *metrics,
                          size_t index, uint64_t count)
{
    return metrics->from_timeline
               ? seconds_of((double)count)
               : metric_value(request->db, metric_columns_at(metrics, index)->metric,
                              (double)count);
}

void metric_columns_add(struct table *table, const struct view_request *request,
                        const struct metric_columns *metrics)
{
    static const char *const names[] = {"inclusive", "exclusive"};
    static const char *const titles[] = {"Inclusive", "Exclusive"};
    static const char *const short_titles[] = {"incl.", "excl."};
    for (guint i = 0; i < metrics->values->len; i++) {
        const struct metric_values *values = metric_columns_at(metrics, i);
        const char *event = request->db->metrics[values->metric].metric.name;
        bool is_time = metric_type(request->db, values->metric) == CELL_SECONDS;
        /* An interval is in seconds, which would read oddly under the name of CYCLES. */
        bool names_event = request->db->metric_count > 1 && (is_time || !metrics->from_timeline);
        for (int side = 0; side < 2; side++) {
            struct column column = {
                .name =
                    i ? answer_format(request->answer, "%s_%s", event, names[side]) : names[side],
                .title = names_event
                             ? answer_format(request->answer, "%s %s", event, short_titles[side])
                             : titles[side],
                .type = metrics->from_timeline ? CELL_SECONDS
                                               : metric_type(request->db, values->metric),
                .whole = share_denominator(shown_value(request, metrics, i, values->total))};
            table_columns(table, &column, 1);
        }
    }
}

void metric_columns_add_cost(struct table *table, const struct view_request *request,
                             const struct metric_columns *metrics, size_t index, struct cost cost)
{
    table_number(table, shown_value(request, metrics, index, cost.inclusive));
    table_number(table, shown_value(request, metrics, index, cost.exclusive));
}

void metric_columns_add_scope(struct table *table, const struct view_request *request,
                              const struct metric_columns *metrics, uint32_t scope)
{
    for (guint i = 0; i < metrics->values->len; i++)
        metric_columns_add_cost(table, request, metrics, i,
                                metric_values_of_scope(metric_columns_at(metrics, i), scope));
}
