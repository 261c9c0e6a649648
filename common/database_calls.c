#include "common/database_calls.h"

struct merger {
    const struct database *db;
    const struct point *sample, *samples_end;
    bool *is_call;    /* for each context */
    uint32_t outside; /* where the stream is by `sample`, given that it is in no call */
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
    for (uint32_t at = merger->outside; at != ROOT_CONTEXT; at = merger->db->parent[at])
        if (merger->is_call[at])
            merger->outside = merger->db->parent[at];
}

static void add_samples_until(struct merger *merger, uint64_t time)
{
    while (merger->sample < merger->samples_end && merger->sample->time <= time) {
        reach(merger, merger->sample->time, merger->outside);
        merger->sample++;
        look_at_sample(merger);
    }
}

void points_add_calls(const struct database *db, struct buffer *points, const struct buffer *events)
{
    const struct mpi_event *first = (const struct mpi_event *)events->data;
    const struct mpi_event *end = first + events->size / sizeof *first;
    g_autofree bool *is_call = g_new0(bool, db->context_count);
    for (const struct mpi_event *event = first; event < end; event++)
        if (event->kind == EVENT_CALL)
            is_call[called_function(db, event->subject)] = true;

    struct merger merger = {db, (const struct point *)points->data, .is_call = is_call};
    merger.samples_end =
        points->size ? merger.sample + points->size / sizeof *merger.sample : merger.sample;
    look_at_sample(&merger);
    for (const struct mpi_event *event = first; event < end; event++) {
        if (event->kind != EVENT_CALL)
            continue;
        uint32_t call = called_function(db, event->subject);
        add_samples_until(&merger, event->time);
        reach(&merger, event->time,
              merger.sample < merger.samples_end ? merger.outside : db->parent[call]);
        reach(&merger, event->time + event->amount, call);
    }
    add_samples_until(&merger, UINT64_MAX);
    buffer_free(points);
    *points = merger.out;
}
