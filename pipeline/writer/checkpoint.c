/* The arena changes while it is read, and may be damaged. One rule covers both: a record is written
 * only after all that it refers to, such as a stream after its process. One that refers to anything
 * not yet in the file is left for the next checkpoint. */
#include "pipeline/writer/checkpoint.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/util/error.h"
#include "common/util/system.h"
#include "pipeline/session/batch_script.h"
#include "pipeline/writer/counters.h"

enum { CONTEXT_BATCH = 4096, MAX_RINGS = 64 };

/* For each id, a number that changes with the record; 0 if the record was never put. */
struct versions {
    struct buffer numbers;
};

struct drained_ring {
    struct arena_points *ring;
    uint64_t count;
};

struct checkpoints {
    struct arena *arena;
    struct node_writer *writer;
    struct arena_plan plan;
    struct metric_table metrics;
    struct versions modules, names, notes, tasks, processes, streams, values, timelines, counters;
    struct buffer has_context; /* a bool for each id that was looked at */
    struct buffer drained;     /* struct drained_ring, until the commit */
    struct buffer scratch;
    uint64_t now;
    bool is_script; /* a batch script, whose shell utilities are left out */
};

static uint64_t version_of(const struct versions *versions, uint32_t id)
{
    const struct buffer *numbers = &versions->numbers;
    return id < numbers->size / sizeof(uint64_t) ? ((uint64_t *)numbers->data)[id] : 0;
}

/* Never 0, which stands for a record that has not been written. */
static uint64_t version_for(uint64_t state)
{
    return state << 1 | 1;
}

/* Whether the record is new or `state` has changed, so that it is to be put. */
static bool version_update(const struct checkpoints *log, struct versions *versions, uint32_t id,
                           uint64_t state)
{
    struct buffer *numbers = &versions->numbers;
    uint64_t version = version_for(state);
    /* More records than fit in the heap would be damage. */
    uint64_t max_id =
        MIN(log->arena->header->heap.used, log->arena->heap.limit) / sizeof(struct arena_link);
    if (!id || id > max_id || version_of(versions, id) == version)
        return false;
    while (numbers->size <= id * sizeof version && !numbers->failed)
        buffer_put_fixed(numbers, 0, sizeof version);
    if (!numbers->failed)
        ((uint64_t *)numbers->data)[id] = version;
    return !numbers->failed;
}

static const char *text_at(struct arena *arena, arena_offset offset)
{
    const char *text = arena_string(arena, offset);
    return text ? text : "";
}

static void put_modules(struct checkpoints *log, const struct binaries *binaries)
{
    for (uint32_t id = 1; id < binaries->count; id++) {
        const struct sampled_binary *binary = binaries_at(binaries, id);
        if (binary && version_update(log, &log->modules, id, 0))
            node_writer_module(log->writer, id, &(struct node_module){binary->path, binary->id});
    }
}

static void put_notes(struct checkpoints *log)
{
    struct arena_walk walk = arena_walk(&log->arena->header->notes);
    for (const struct arena_note *note; (note = arena_next(log->arena, &walk, sizeof *note));) {
        const char *text = text_at(log->arena, walk.current + sizeof *note);
        if (*text && version_update(log, &log->notes, note->link.id, 0))
            node_writer_note(log->writer, text);
    }
}

static void put_named_frames(struct checkpoints *log)
{
    struct arena *arena = log->arena;
    const struct arena_named_frame *frame;
    /* Readers refuse a file with too many unused ids, which one overwritten id could cause. */
    uint64_t max_id = NODE_MAX_UNUSED_IDS / 2;
    struct arena_walk counting = arena_walk(&arena->header->named_frames), walk = counting;
    while (arena_next(arena, &counting, sizeof *frame))
        max_id++;
    while ((frame = arena_next(arena, &walk, sizeof *frame))) {
        uint32_t id = frame->link.id;
        if (id <= max_id && version_update(log, &log->names, id, 0))
            node_writer_name(log->writer, named_frame_address(id),
                             &(struct node_name){.name = text_at(arena, frame->name),
                                                 .file = text_at(arena, frame->file),
                                                 .line = frame->line});
    }
}

static bool has_name(const struct checkpoints *log, uint64_t address)
{
    uint64_t id = address - named_frame_address(0);
    return address < NAMED_FRAME_END || (id <= UINT32_MAX && version_of(&log->names, id));
}

static bool has_context(const struct checkpoints *log, uint32_t context)
{
    return context < log->has_context.size && log->has_context.data[context];
}

static bool read_context(const struct checkpoints *log, const struct arena_context *shared,
                         uint32_t id, struct node_context *context)
{
    uint64_t frame = shared->frame;
    *context = (struct node_context){.parent = shared->parent,
                                     .module = frame >> ARENA_ADDRESS_BITS,
                                     .address = frame & ARENA_ADDRESS_MASK};
    bool is_named = context->module == NAMED_MODULE;
    bool is_entry = is_named && context->address <= FRAME_TOO_DEEP;
    return frame && context->parent < id && has_context(log, context->parent) &&
           is_entry == (context->parent == ROOT_CONTEXT) &&
           (is_named ? has_name(log, context->address)
                     : version_of(&log->modules, context->module) != 0);
}

static void put_contexts(struct checkpoints *log)
{
    uint32_t count;
    const struct arena_context *shared = arena_contexts(log->arena, &count);
    struct buffer *known = &log->has_context;
    struct node_context batch[CONTEXT_BATCH] = {0};
    if (!known->size) {
        buffer_put_fixed(known, true, 1);
        node_writer_contexts(log->writer, ROOT_CONTEXT, batch, 1);
    }
    for (uint32_t id = 1; id < MIN(known->size, count); id++)
        if (!known->data[id] && (known->data[id] = read_context(log, &shared[id], id, batch)))
            node_writer_contexts(log->writer, id, batch, 1);

    while (known->size && known->size < count && buffer_reserve(known, CONTEXT_BATCH)) {
        uint32_t first = known->size, length = MIN(count - first, CONTEXT_BATCH);
        for (uint32_t i = 0; i < length; i++) {
            bool is_whole = read_context(log, &shared[first + i], first + i, &batch[i]);
            known->data[known->size++] = is_whole;
            if (!is_whole)
                batch[i] = (struct node_context){0};
        }
        node_writer_contexts(log->writer, first, batch, length);
    }
}

static void put_tasks(struct checkpoints *log, uint32_t rank_count)
{
    struct arena *arena = log->arena;
    struct arena_walk walk = arena_walk(&arena->header->tasks);
    for (const struct arena_task *task; (task = arena_next(arena, &walk, sizeof *task));) {
        uint64_t end = arena_plausible(arena, task->end);
        uint32_t id = task->link.id;
        struct node_task record = {.rank = task->rank,
                                   .start = arena_plausible(arena, task->start),
                                   .end = end,
                                   .ended = end != 0,
                                   .wait_status = end ? task->wait_status : 0,
                                   .binding = text_at(arena, task->binding),
                                   .command = text_at(arena, task->command)};
        if (record.rank < rank_count && version_update(log, &log->tasks, id, end))
            node_writer_task(log->writer, id, &record);
    }
}

static void put_processes(struct checkpoints *log)
{
    struct arena *arena = log->arena;
    struct arena_walk walk = arena_walk(&arena->header->processes);
    for (const struct arena_process *process;
         (process = arena_next(arena, &walk, sizeof *process));) {
        const struct arena_task *task = arena_at(arena, process->task, sizeof *task);
        uint32_t id = process->link.id;
        struct node_process record = {.task = task ? task->link.id : 0,
                                      .pid = process->pid,
                                      .parent_pid = process->parent_pid,
                                      .start = arena_plausible(arena, process->start),
                                      .end = arena_plausible(arena, process->end),
                                      .peak_memory = process->peak_memory};
        record.program = text_at(arena, process->program);
        if (version_of(&log->tasks, record.task) &&
            !(log->is_script && batch_script_is_utility(record.program)) &&
            version_update(log, &log->processes, id, record.end + record.peak_memory))
            node_writer_process(log->writer, id, &record);
    }
}

/* Returns false if some were left for later. */
static bool put_values(struct checkpoints *log, const struct arena_stream *stream, uint32_t id)
{
    arena_offset offset = stream->values;
    struct arena_values *table = arena_at(log->arena, offset, sizeof *table);
    size_t capacity = table ? table->capacity : 0;
    table = arena_at(log->arena, offset, sizeof *table + capacity * sizeof *table->slots);
    bool wants_all = !version_of(&log->values, id), is_whole = true;
    log->scratch.size = 0;
    for (size_t i = 0; table && i < capacity; i++) {
        struct arena_value *slot = &table->slots[i];
        struct value value = {.context = slot->context, .metric = slot->metric};
        if (value.context == ROOT_CONTEXT || !(wants_all || slot->changed))
            continue;
        if (!has_context(log, value.context) || value.metric >= log->plan.event_count) {
            slot->changed = true;
            is_whole = false;
            continue;
        }
        slot->changed = false;
        value.amount = arena_plausible(log->arena, slot->amount);
        buffer_put(&log->scratch, &value, sizeof value);
    }
    if (log->scratch.size)
        node_writer_values(log->writer, id, (struct value *)log->scratch.data,
                           log->scratch.size / sizeof(struct value));
    return is_whole && !log->scratch.failed;
}

static struct arena_points *points_at(struct arena *arena, arena_offset offset, uint32_t *capacity)
{
    const struct arena_points *points = arena_at(arena, offset, sizeof *points);
    *capacity = points ? points->capacity : 0;
    return *capacity ? arena_at(arena, offset, sizeof *points + *capacity * sizeof(uint64_t))
                     : NULL;
}

/* Reads into the scratch buffer up to the first point that has to wait. Returns how many. */
static size_t read_points(struct checkpoints *log, const struct arena_points *points,
                          uint32_t capacity, uint64_t first, uint64_t count)
{
    log->scratch.size = 0;
    if (count > capacity || !buffer_reserve(&log->scratch, count * sizeof(struct point)))
        return 0;
    struct point *out = (struct point *)log->scratch.data;
    for (size_t i = 0; i < count; i++) {
        out[i] = arena_point_unpack(points->points[(first + i) % capacity]);
        if (!has_context(log, out[i].context) || out[i].time > log->now)
            return i;
    }
    return count;
}

/* Puts what it can of the `count` words of a ring from `first` on, and returns how many. */
typedef size_t ring_reader(struct checkpoints *log, uint32_t id, const struct arena_points *ring,
                           uint32_t capacity, uint64_t first, uint64_t count);

static size_t put_trace(struct checkpoints *log, uint32_t id, const struct arena_points *ring,
                        uint32_t capacity, uint64_t first, uint64_t count)
{
    count = read_points(log, ring, capacity, first, count);
    if (count)
        node_writer_trace(log->writer, id, (struct point *)log->scratch.data, count);
    return count;
}

/* Copies a ring's records of `words` words each into the scratch buffer. Returns how many. */
static size_t read_records(struct checkpoints *log, const struct arena_points *ring,
                           uint32_t capacity, uint64_t first, uint64_t count, size_t words)
{
    log->scratch.size = 0;
    if (count > capacity || !buffer_reserve(&log->scratch, count * sizeof(uint64_t)))
        return 0;
    uint64_t *out = (uint64_t *)log->scratch.data;
    size_t at = first % capacity, before_end = MIN(count, capacity - at);
    if (count) {
        memcpy(out, (const void *)&ring->points[at], before_end * sizeof *out);
        memcpy(out + before_end, (const void *)ring->points, (count - before_end) * sizeof *out);
    }
    return count / words;
}

static size_t put_events(struct checkpoints *log, uint32_t id, const struct arena_points *ring,
                         uint32_t capacity, uint64_t first, uint64_t count)
{
    size_t available = read_records(log, ring, capacity, first, count, EVENT_WORDS), done = 0;
    const struct mpi_event *events = (struct mpi_event *)log->scratch.data;
    while (done < available && events[done].time <= log->now && events[done].kind < EVENT_KINDS &&
           (events[done].kind != EVENT_CALL || has_context(log, events[done].subject)))
        done++;
    node_writer_events(log->writer, id, events, done);
    return done * EVENT_WORDS;
}

/* Unlike an event, a timed record may lie after `now`, since a device has a clock of its own. */
static size_t put_timed(struct checkpoints *log, uint32_t id, const struct arena_points *ring,
                        uint32_t capacity, uint64_t first, uint64_t count)
{
    size_t available = read_records(log, ring, capacity, first, count, TIMED_WORDS), done = 0;
    struct timed_record *records = (struct timed_record *)log->scratch.data;
    for (; done < available && has_context(log, records[done].context); done++) {
        records[done].start = arena_plausible(log->arena, records[done].start);
        records[done].duration = arena_plausible(log->arena, records[done].duration);
    }
    node_writer_timed(log->writer, id, records, done);
    return done * TIMED_WORDS;
}

static void drain(struct checkpoints *log, arena_offset offset, uint32_t id, ring_reader *put)
{
    for (int rings = 0; rings < MAX_RINGS; rings++) {
        uint32_t capacity;
        struct arena_points *ring = points_at(log->arena, offset, &capacity);
        if (!ring)
            return;
        /* `next` is read before `written`: once a ring has a successor, `written` is final. */
        offset = ring->next;
        uint64_t first = ring->drained, waiting = ring->written - first;
        size_t count = put(log, id, ring, capacity, first, waiting);
        if (count)
            buffer_put(&log->drained, &(struct drained_ring){ring, first + count},
                       sizeof(struct drained_ring));
        if (count < waiting)
            return;
    }
}

static void put_counters(struct checkpoints *log, const struct arena_stream *stream, uint32_t id)
{
    uint64_t state =
        counters_read(log->arena, stream, &log->metrics, &log->has_context, &log->scratch);
    if (log->scratch.size && version_update(log, &log->counters, id, state))
        counters_put(log->writer, &log->metrics, id, &log->scratch);
}

static void put_timeline(struct checkpoints *log, const struct arena_stream *stream, uint32_t id,
                         uint64_t changes)
{
    uint32_t capacity;
    const struct arena_points *timeline = points_at(log->arena, stream->timeline, &capacity);
    if (!timeline || !version_update(log, &log->timelines, id, changes))
        return;
    uint64_t written = timeline->written;
    size_t count = read_points(log, timeline, capacity, 0, written);
    if (count)
        node_writer_timeline(log->writer, id, (struct point *)log->scratch.data, count);
    if (count < written)
        version_update(log, &log->timelines, id, ~changes);
}

/* The end of the stream, else of its process, else of its task, else the present. */
static uint64_t effective_end(struct checkpoints *log, const struct arena_stream *stream,
                              const struct arena_process *process)
{
    const struct arena_task *task = arena_at(log->arena, process->task, sizeof *task);
    uint64_t ends[] = {stream->end, process->end, task ? task->end : 0};
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++)
        if (ends[i])
            return ends[i];
    return log->now;
}

static bool put_stream(struct checkpoints *log, const struct arena_stream *stream, uint32_t id,
                       uint64_t changes)
{
    const struct arena_process *process = arena_at(log->arena, stream->process, sizeof *process);
    char name[sizeof stream->name + 1] = "";
    uint64_t samples[MAX_LIVE_METRICS] = {0};
    struct node_stream record = {.id = id,
                                 .process = process ? process->link.id : 0,
                                 .kind = stream->kind,
                                 .number = stream->number,
                                 .thread_count = stream->thread_count,
                                 .name = memcpy(name, stream->name, sizeof stream->name),
                                 .start = arena_plausible(log->arena, stream->start),
                                 .end = arena_plausible(log->arena, stream->end),
                                 .user_time = stream->user_time,
                                 .system_time = stream->system_time,
                                 .queued_time = stream->queue.time,
                                 .samples = samples,
                                 .lost_samples = stream->lost_samples,
                                 .partial_samples = stream->partial_samples};
    if (!process || !version_of(&log->processes, record.process) || record.kind > STREAM_GPU ||
        (record.kind != STREAM_GPU && !record.thread_count))
        return false;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        samples[i] = stream->samples[i];
    struct value pending =
        arena_pending_time(log->arena, stream, effective_end(log, stream, process));
    if (has_context(log, pending.context) && pending.metric < log->plan.event_count &&
        arena_plausible(log->arena, pending.amount))
        record.pending = pending;
    uint64_t state =
        changes + record.start + record.end + record.queued_time + record.pending.amount;
    if (version_update(log, &log->streams, id, state))
        node_writer_stream(log->writer, &record);
    return version_of(&log->streams, id);
}

static void put_streams(struct checkpoints *log, enum checkpoint_kind kind)
{
    struct arena_walk walk = arena_walk(&log->arena->header->streams);
    for (const struct arena_stream *stream;
         (stream = arena_next(log->arena, &walk, sizeof *stream));) {
        uint32_t id = stream->link.id;
        uint64_t changes = stream->changes;
        if (!put_stream(log, stream, id, changes))
            continue;
        if (version_of(&log->values, id) != version_for(changes))
            version_update(log, &log->values, id, put_values(log, stream, id) ? changes : ~changes);
        drain(log, stream->trace, id, put_trace);
        drain(log, stream->events, id, put_events);
        drain(log, stream->timed, id, put_timed);
        if (kind != CHECKPOINT_TRACE) {
            put_timeline(log, stream, id, changes);
            put_counters(log, stream, id);
        }
    }
}

bool checkpoints_write(struct checkpoints *log, enum checkpoint_kind kind,
                       const struct node_info *info, const struct binaries *binaries,
                       struct error *error)
{
    log->now = info->last_seen;
    log->drained.size = 0;
    metric_table_update(&log->metrics, log->arena);
    node_writer_info(log->writer, info, log->metrics.metrics, log->metrics.count);
    put_modules(log, binaries);
    put_named_frames(log);
    put_contexts(log);
    put_tasks(log, info->rank_count);
    put_processes(log);
    put_streams(log, kind);
    put_notes(log);
    if (!(kind == CHECKPOINT_LAST ? node_writer_seal : node_writer_commit)(log->writer, error))
        return false;
    const struct drained_ring *drained = (struct drained_ring *)log->drained.data;
    for (size_t i = 0; i < log->drained.size / sizeof *drained; i++)
        drained[i].ring->drained = drained[i].count;
    return true;
}

struct checkpoints *checkpoints_create(const char *path, struct arena *arena, bool is_script,
                                       struct error *error)
{
    struct checkpoints *log = calloc(1, sizeof *log);
    if (!log) {
        error_set_errno(error, "cannot write %s", path);
        return NULL;
    }
    log->arena = arena;
    log->is_script = is_script;
    log->plan = arena->header->plan;
    log->plan.event_count = MIN(log->plan.event_count, MAX_EVENTS);
    for (struct event *event = log->plan.events; event < log->plan.events + MAX_EVENTS; event++)
        event->name[EVENT_NAME_SIZE - 1] = event->asked_for[EVENT_NAME_SIZE - 1] = 0;
    metric_table_init(&log->metrics, &log->plan);
    log->writer = node_writer_create(path, error);
    if (!log->writer) {
        free(log);
        return NULL;
    }
    if (log->plan.trace && !node_writer_carry_trace(log->writer, NULL))
        arena_note(arena, "part of a trace was lost, because its node file could not be read back");
    return log;
}

void checkpoints_free(struct checkpoints *log)
{
    if (!log)
        return;
    struct buffer *buffers[] = {
        &log->modules.numbers, &log->names.numbers,     &log->notes.numbers,
        &log->tasks.numbers,   &log->processes.numbers, &log->streams.numbers,
        &log->values.numbers,  &log->timelines.numbers, &log->has_context,
        &log->drained,         &log->scratch,           &log->counters.numbers};
    for (size_t i = 0; i < sizeof buffers / sizeof(struct buffer *); i++)
        buffer_free(buffers[i]);
    node_writer_free(log->writer);
    free(log);
}

uint64_t checkpoints_size(const struct checkpoints *log)
{
    return node_writer_size(log->writer);
}

uint64_t checkpoints_last_sample(struct arena *arena)
{
    uint64_t last = 0;
    struct arena_walk walk = arena_walk(&arena->header->streams);
    for (const struct arena_stream *stream; (stream = arena_next(arena, &walk, sizeof *stream));) {
        arena_offset offset = stream->trace ? stream->trace : stream->timeline;
        uint32_t capacity;
        const struct arena_points *points;
        for (int rings = 0; rings < MAX_RINGS && (points = points_at(arena, offset, &capacity));
             rings++) {
            uint64_t written = points->written;
            if (written)
                last = MAX(last, arena_point_unpack(points->points[(written - 1) % capacity]).time);
            offset = points->next;
        }
    }
    return MIN(last, arena_now(arena));
}
