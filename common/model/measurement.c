#include "common/model/measurement.h"

#include <string.h>

#include "common/model/adapters.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint32_t flags_by_name(const struct metric *metric)
{
    const struct counted_metric *counted = adapters_find_metric(metric);
    if (counted)
        return METRIC_COUNTED | counted->flags;
    /* An import's names may go on, as in "REALTIME (sec)". */
    if (starts_with(metric->name, "REALTIME"))
        return METRIC_WALL_CLOCK;
    return starts_with(metric->name, "CPUTIME") ? METRIC_CPU_CLOCK : 0;
}

static struct metric *metric_at(struct metric *metrics, size_t index, size_t stride)
{
    return (struct metric *)((char *)metrics + index * stride);
}

void metrics_derive_flags(struct metric *metrics, size_t count, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        if (metric_at(metrics, i, stride)->flags)
            return;
    struct metric *timeline = metrics;
    for (size_t i = 0; i < count; i++) {
        struct metric *metric = metric_at(metrics, i, stride);
        metric->flags = flags_by_name(metric);
        if (metric_takes_timeline(metric->flags, timeline->flags))
            timeline = metric;
    }
    if (count)
        timeline->flags |= METRIC_TIMELINE;
}
