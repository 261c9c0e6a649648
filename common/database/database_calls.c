#include "common/database/database_calls.h"

struct merger {
    const struct database *db;
    const struct point *sample, *samples_end;
    const GArray *calls; /* the called functions' contexts, in order; none is inside another */
    uint32_t outside;    /* where the stream is by `sample`, given that it is in no call */
    uint64_t time;
    struct buffer out;
};

static void reach(struct merger *merger, uint64_t time, uint32_t context)
{
    if (time > merger->time)
        buffer_put(&merger->out, &(struct point){merger->time = time, context},
                   sizeof(struct point));
}

/* A sample inside a call says nothing of the time around it, but who made that call. */
static void look_at_sample(struct merger *merger)
{
    if (merger->sample == merger->samples_end)
        return;
    merger->outside = merger->sample->context;
    const uint32_t *calls = (uint32_t *)merger->calls->data;
    guint first = 0, end = merger->calls->len;
    while (first < end) {
        guint middle = first + (end - first) / 2;
        if (calls[middle] <= merger->outside)
            first = middle + 1;
        else
            end = middle;
    }
    if (first && merger->outside < merger->db->subtree_end[calls[first - 1]])
        merger->outside = merger->db->parent[calls[first - 1]];
}

static void add_samples_until(struct merger *merger, uint64_t time)
{
    while (merger->sample < merger->samples_end && merger->sample->time <= time) {
        reach(merger, merger->sample->time, merger->outside);
        merger->sample++;
        look_at_sample(merger);
    }
}

static int lower_first(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static GArray *outermost_calls(const struct database *db, const struct mpi_event *event,
                               const struct mpi_event *end)
{
    uint32_t recent[251] = {0}; /* spares the sorting most repeats */
    GArray *calls = g_array_new(false, false, sizeof(uint32_t));
    for (; event < end; event++) {
        uint32_t *seen = &recent[event->subject % G_N_ELEMENTS(recent)];
        if (event->kind != EVENT_CALL || *seen == event->subject)
            continue;
        uint32_t call = database_called_function(db, *seen = event->subject);
        if (call != ROOT_CONTEXT)
            g_array_append_val(calls, call);
    }
    g_array_sort(calls, lower_first);
    uint32_t *list = (uint32_t *)calls->data;
    guint kept = 0;
    for (guint i = 0; i < calls->len; i++)
        if (!kept || list[i] >= db->subtree_end[list[kept - 1]])
            list[kept++] = list[i];
    return g_array_set_size(calls, kept);
}

void database_overlay_calls(const struct database *db, struct buffer *points,
                            const struct buffer *events)
{
    const struct mpi_event *first = (const struct mpi_event *)events->data;
    const struct mpi_event *end = first + events->size / sizeof *first;
    g_autoptr(GArray) calls = outermost_calls(db, first, end);
    struct merger merger = {db, (const struct point *)points->data, .calls = calls};
    merger.samples_end =
        points->size ? merger.sample + points->size / sizeof *merger.sample : merger.sample;
    look_at_sample(&merger);
    for (const struct mpi_event *event = first; event < end; event++) {
        if (event->kind != EVENT_CALL)
            continue;
        uint32_t call = database_called_function(db, event->subject);
        add_samples_until(&merger, event->time);
        reach(&merger, event->time,
              merger.sample < merger.samples_end ? merger.outside : db->parent[call]);
        reach(&merger, event->time + event->amount, call);
    }
    add_samples_until(&merger, UINT64_MAX);
    buffer_free(points);
    *points = merger.out;
}
