#include "exchange/common/stacks.h"

#include <string.h>

#include "common/containers/intern.h"
#include "exchange/common/walk.h"
#include "view/query/metric_reader.h"

struct stacks stacks_new(const struct database *db)
{
    struct stacks stacks = {.frames = g_new0(struct stack_frame, db->context_count),
                            .frame_of = g_new0(uint32_t, db->context_count)};
    g_auto(InternTable) paths = {0};
    for (uint32_t context = 1; context < db->context_count; context++) {
        uint32_t scope = db->scope_of[context], frame = stacks.frame_of[db->parent[context]];
        if (is_frame(kind_at(db, context))) {
            uint32_t caller = frame;
            frame = 1 + intern_add_triple(&paths, caller, scope, 0);
            stacks.frames[frame] =
                (struct stack_frame){caller, scope, stacks.frames[caller].depth + 1};
        }
        stacks.frame_of[context] = frame;
    }
    stacks.frame_count = 1 + paths.count;
    return stacks;
}

void stacks_clear(struct stacks *stacks)
{
    g_clear_pointer(&stacks->frames, g_free);
    g_clear_pointer(&stacks->frame_of, g_free);
}

struct slicer {
    struct stacks stacks;
    slice_taker *deliver;
    void *state;
};

static uint32_t shared_depth(const struct stack_frame *frames, uint32_t a, uint32_t b)
{
    while (a != b)
        if (a > b)
            a = frames[a].parent;
        else
            b = frames[b].parent;
    return frames[a].depth;
}

/* Ends the slices that `from` does not share with `to`, and begins those of `to`. `open` has the
 * index of the slice at each depth. */
static void change_stack(const struct stack_frame *frames, uint32_t from, uint32_t to,
                         uint64_t time, GArray *open, struct buffer *out)
{
    uint32_t shared = shared_depth(frames, from, to), added = frames[to].depth - shared;
    if (!buffer_reserve(out, (added + 1) * sizeof(struct slice)))
        return;
    struct slice *slices = (struct slice *)out->data;
    for (uint32_t depth = shared; depth < frames[from].depth; depth++)
        slices[g_array_index(open, size_t, depth)].end = time;
    if (open->len < frames[to].depth)
        g_array_set_size(open, frames[to].depth);
    size_t first = out->size / sizeof *slices;
    for (uint32_t i = added; i--; to = frames[to].parent) {
        slices[first + i] = (struct slice){time, time, frames[to].scope, shared + i};
        g_array_index(open, size_t, shared + i) = first + i;
    }
    out->size += added * sizeof *slices;
}

static void slice_stream(void *state, const struct stream_data *stream, struct buffer *out)
{
    const struct stacks *stacks = &((struct slicer *)state)->stacks;
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(size_t));
    uint64_t time = stream->start;
    uint32_t current = 0;
    for (size_t i = 0; i < stream->point_count; i++) {
        uint32_t frame = stacks->frame_of[stream->points[i].context];
        if (frame != current && stream->points[i].time > time) {
            change_stack(stacks->frames, current, frame, time, open, out);
            current = frame;
        }
        time = stream->points[i].time;
    }
    change_stack(stacks->frames, current, 0, time, open, out);

    /* The messages follow the slices, and their number comes last. */
    size_t count = 0;
    for (size_t i = 0; i < stream->event_count; i++) {
        if (stream->events[i].kind != EVENT_CALL) {
            buffer_put(out, &stream->events[i], sizeof *stream->events);
            count++;
        }
    }
    buffer_put(out, &count, sizeof count);
}

static bool deliver_slices(void *state, uint32_t stream, const struct buffer *slices,
                           struct error *error)
{
    const struct slicer *slicer = state;
    const size_t *count = (const size_t *)(slices->data + slices->size) - 1;
    struct sliced_stream sliced = {stream, (const struct slice *)slices->data,
                                   (const struct mpi_event *)count - *count, 0, *count};
    sliced.slice_count = (const struct slice *)sliced.messages - sliced.slices;
    return slicer->deliver(slicer->state, &sliced, error);
}

bool export_walk_slices(struct database *db, const struct export_options *options,
                        slice_taker *deliver, void *state, struct error *error)
{
    g_auto(Stacks) stacks = stacks_new(db);
    struct stream_walk walk = {.streams = options->streams,
                               .want_trace = !options->thinned,
                               .state = &(struct slicer){stacks, deliver, state},
                               .convert = slice_stream,
                               .deliver = deliver_slices};
    return export_walk_streams(db, &walk, error);
}

uint64_t *export_self_values(struct database *db, const struct export_options *options,
                             uint32_t metric, struct error *error)
{
    if (options->streams)
        return metric_values_sum_streams(db, metric, options->streams, error);
    const uint64_t *all = database_self(db, metric, error);
    return all ? memcpy(g_new(uint64_t, db->context_count), all, db->context_count * sizeof *all)
               : NULL;
}

char *export_stream_title(const struct db_stream *stream)
{
    if (stream->kind == STREAM_SHORT_THREADS)
        return g_strdup_printf("%u short threads", stream->thread_count);
    if (stream->kind == STREAM_GPU || g_str_has_prefix(stream->name, "thread "))
        return g_strdup(stream->name);
    return g_strdup_printf(*stream->name ? "thread %u (%s)" : "thread %u", stream->number,
                           stream->name);
}
