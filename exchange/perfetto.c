/* Chrome's trace events in JSON, which Perfetto reads: a process for each rank, a track for each
 * stream, and a slice for each time that a function stayed on the stack. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/database/database_calls.h"
#include "common/files/output.h"
#include "common/util/clock.h"
#include "exchange/common/formats.h"
#include "exchange/common/stacks.h"

/* A slice's text after its duration. */
struct ending {
    const char *text;
    size_t length;
};

struct tracer {
    const struct database *db;
    struct output *output;
    struct ending *endings; /* for each scope, once it was needed */
    GStringChunk *texts;
    bool *has_process; /* for each rank */
    bool has_events;
};

/* The caller frees it with free. */
static char *quote(const char *text)
{
    json_auto_t *string = json_string(text);
    return json_dumps(string, JSON_ENCODE_ANY) ?: strdup("\"?\"");
}

static void put_label(struct tracer *tracer, const char *ids, const char *kind, const char *name,
                      uint32_t place)
{
    g_autofree char *quoted = quote(name);
    g_autofree char *events = g_strdup_printf(
        ",\n{\"ph\":\"M\",%s,\"name\":\"%s_name\",\"args\":{\"name\":%s}}"
        ",\n{\"ph\":\"M\",%s,\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%u}}",
        ids, kind, quoted, ids, kind, place);
    output_text(tracer->output, events + !tracer->has_events);
    tracer->has_events = true;
}

/* Returns the fields that place an event on the track. Readers set id 0 apart, and take a thread
 * with its process's id for the main one. */
static char *begin_track(struct tracer *tracer, uint32_t index)
{
    const struct database *db = tracer->db;
    const struct db_stream *stream = &db->streams[index];
    const struct db_rank *rank = &db->ranks[stream->rank];
    char *ids = g_strdup_printf("\"pid\":%u,\"tid\":%u", rank->first_stream + 1, index + 1);
    if (!tracer->has_process[stream->rank]) {
        g_autofree char *name =
            g_strdup_printf("rank %u on %s", rank->rank, db->nodes[rank->node].name);
        put_label(tracer, ids, "process", name, stream->rank);
        tracer->has_process[stream->rank] = true;
    }
    g_autofree char *title = export_stream_title(stream);
    put_label(tracer, ids, "thread", title, stream->number);
    return ids;
}

/* Each end of a message is a slice of no length, and a flow joins the two. */
static void put_messages(const struct tracer *tracer, const struct sliced_stream *stream,
                         const char *opening)
{
    uint32_t rank = tracer->db->ranks[tracer->db->streams[stream->index].rank].rank;
    for (size_t i = 0; i < stream->message_count; i++) {
        const struct mpi_event *message = &stream->messages[i];
        bool sends = message->kind == EVENT_SEND;
        if (!sends && message->kind != EVENT_RECEIVE)
            continue;
        char text[256];
        snprintf(text, sizeof text,
                 "%" PRIu64 ",\"dur\":0,\"name\":\"%s\",\"bind_id\":\"0x%" PRIx64
                 "\",\"flow_%s\":true,"
                 "\"args\":{\"%s\":%u,\"tag\":%u,\"bytes\":%" PRIu64 "}}",
                 message->time / MICROSECOND, sends ? "send" : "receive", message_id(message, rank),
                 sends ? "out" : "in", sends ? "to" : "from", message->subject, message->tag,
                 message->amount);
        output_text(tracer->output, opening);
        output_text(tracer->output, text);
    }
}

static const struct ending *ending_of(struct tracer *tracer, uint32_t scope)
{
    struct ending *ending = &tracer->endings[scope];
    if (!ending->text) {
        g_autofree char *name = quote(tracer->db->scopes[scope].scope.name);
        g_autofree char *text = g_strconcat(",\"name\":", name, "}", NULL);
        *ending = (struct ending){g_string_chunk_insert(tracer->texts, text), strlen(text)};
    }
    return ending;
}

/* There can be hundreds of millions of slices, so formatted text is reused: up to the duration if
 * slices begin together, and with it if they also end together. */
static bool put_slices(void *state, const struct sliced_stream *stream, struct error *error)
{
    struct tracer *tracer = state;
    g_autofree char *ids = begin_track(tracer, stream->index);
    char head[128];
    char *after_opening = head + sprintf(head, ",\n{\"ph\":\"X\",%s,\"ts\":", ids);
    char *after_start = NULL, *after_duration = NULL;
    uint64_t head_start = UINT64_MAX, head_end = 0;
    for (const struct slice *slice = stream->slices; slice < stream->slices + stream->slice_count;
         slice++) {
        /* Readers add these as doubles, and with fractions a slice would outlast its caller. */
        uint64_t start = slice->start / MICROSECOND, end = slice->end / MICROSECOND;
        if (start == end)
            continue;
        if (start != head_start)
            after_start = stpcpy(output_format_decimal(after_opening, start), ",\"dur\":");
        if (start != head_start || end != head_end)
            after_duration = output_format_decimal(after_start, end - start);
        head_start = start;
        head_end = end;
        const struct ending *ending = ending_of(tracer, slice->scope);
        output_write(tracer->output, head, after_duration - head);
        output_write(tracer->output, ending->text, ending->length);
    }
    *after_opening = 0;
    put_messages(tracer, stream, head);
    return output_check(tracer->output, error);
}

bool export_write_perfetto(struct database *db, const struct export_options *options,
                           const char *path, struct error *error)
{
    g_autofree struct ending *endings = g_new0(struct ending, db->scope_count);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autofree bool *has_process = g_new0(bool, db->rank_count + 1);
    g_auto(Output) output;
    output_open(&output, path);
    output_text(&output, "{\"traceEvents\":[");
    if (!export_walk_slices(db, options, put_slices,
                            &(struct tracer){db, &output, endings, texts, has_process, false},
                            error))
        return false;
    output_text(&output, "\n]}\n");
    return output_close(&output, error);
}
