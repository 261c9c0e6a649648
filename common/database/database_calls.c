#include "common/database/database_calls.h"

struct call_overlay {
    const struct database *db;
    const struct point *sample, *samples_end;
    const GArray *calls; /* the called functions' contexts, in order; none is inside another */
    uint32_t outside;    /* the context for time up to `sample` that is in no MPI call */
    uint64_t time;
    struct buffer out;
};

static void extend_to(struct call_overlay *overlay, uint64_t time, uint32_t context)
{
    if (time > overlay->time)
        buffer_put(&overlay->out, &(struct point){overlay->time = time, context},
                   sizeof(struct point));
}

/* Sets `outside` from the current sample. If that fell inside an MPI call, the time around the call
 * is charged to its caller. */
static void update_outside(struct call_overlay *overlay)
{
    if (overlay->sample == overlay->samples_end)
        return;
    overlay->outside = overlay->sample->context;
    const uint32_t *calls = (uint32_t *)overlay->calls->data;
    guint first = 0, end = overlay->calls->len;
    while (first < end) {
        guint middle = first + (end - first) / 2;
        if (calls[middle] <= overlay->outside)
            first = middle + 1;
        else
            end = middle;
    }
    if (first && overlay->outside < overlay->db->subtree_end[calls[first - 1]])
        overlay->outside = overlay->db->parent[calls[first - 1]];
}

static void add_samples_until(struct call_overlay *overlay, uint64_t time)
{
    while (overlay->sample < overlay->samples_end && overlay->sample->time <= time) {
        extend_to(overlay, overlay->sample->time, overlay->outside);
        overlay->sample++;
        update_outside(overlay);
    }
}

static int compare_contexts(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static GArray *outermost_calls(const struct database *db, const struct mpi_event *event,
                               const struct mpi_event *end)
{
    uint32_t recent[251] = {0}; /* drops most duplicates before the sort */
    GArray *calls = g_array_new(false, false, sizeof(uint32_t));
    for (; event < end; event++) {
        uint32_t *seen = &recent[event->subject % G_N_ELEMENTS(recent)];
        if (event->kind != EVENT_CALL || *seen == event->subject)
            continue;
        uint32_t call = database_called_function(db, *seen = event->subject);
        if (call != ROOT_CONTEXT)
            g_array_append_val(calls, call);
    }
    g_array_sort(calls, compare_contexts);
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
    struct call_overlay overlay = {db, (const struct point *)points->data, .calls = calls};
    overlay.samples_end =
        points->size ? overlay.sample + points->size / sizeof *overlay.sample : overlay.sample;
    update_outside(&overlay);
    for (const struct mpi_event *event = first; event < end; event++) {
        if (event->kind != EVENT_CALL)
            continue;
        uint32_t call = database_called_function(db, event->subject);
        add_samples_until(&overlay, event->time);
        extend_to(&overlay, event->time,
                  overlay.sample < overlay.samples_end ? overlay.outside : db->parent[call]);
        extend_to(&overlay, event->time + event->amount, call);
    }
    add_samples_until(&overlay, UINT64_MAX);
    buffer_free(points);
    *points = overlay.out;
}
