#include "view/arrows.h"

#include "common/database_calls.h"
#include "view/words.h"

enum { MOST_ARROWS = 2048, EARLIER_SENDS = 4 };

struct arrow {
    uint64_t id; /* 0 in an unused place */
    uint64_t sent, received, bytes;
    uint32_t tag, to_lane;
};

struct arrows {
    const struct database *db;
    struct time_window window;
    size_t count, per_lane;
    struct arrow *list;
    size_t sends; /* in the window, drawn or not */
    GHashTable *by_id;
};

struct arrows *arrows_new(const struct database *db, size_t lanes, struct time_window window)
{
    struct arrows *arrows = g_new(struct arrows, 1);
    size_t per_lane = MAX(MOST_ARROWS / MAX(lanes, 1), 1) + EARLIER_SENDS;
    *arrows = (struct arrows){db,
                              window,
                              lanes * per_lane,
                              per_lane,
                              .list = g_new0(struct arrow, lanes * per_lane),
                              .by_id = g_hash_table_new(g_int64_hash, g_int64_equal)};
    return arrows;
}

void arrows_free(struct arrows *arrows)
{
    g_hash_table_unref(arrows->by_id);
    g_free(arrows->list);
    g_free(arrows);
}

static uint64_t id_of(const struct arrows *arrows, const struct mpi_event *event, uint32_t stream)
{
    return message_id(event, arrows->db->ranks[arrows->db->streams[stream].rank].rank);
}

/* Of too many, the first in each stretch of time is taken, so a lone message is always seen. */
bool arrows_start(struct arrows *arrows, const struct stream_visit *visit, GError **error)
{
    const struct buffer *read = node_reader_events(visit->reader, visit->stream, error);
    if (!read)
        return false;
    const struct mpi_event *events = (const struct mpi_event *)read->data;
    struct time_window window = arrows->window;
    size_t count = 0, sends = 0, room = arrows->per_lane - EARLIER_SENDS;
    for (; count < read->size / sizeof *events && events[count].time < window.to; count++)
        sends += events[count].kind == EVENT_SEND && events[count].time >= window.from;
    __atomic_fetch_add(&arrows->sends, sends, __ATOMIC_RELAXED);

    struct arrow *own = arrows->list + visit->position * arrows->per_lane;
    for (size_t i = 0, earlier = 0, taken = 0; i < count; i++) {
        const struct mpi_event *send = &events[i];
        if (send->kind != EVENT_SEND)
            continue;
        double place =
            ((double)send->time - (double)window.from) / (double)(window.to - window.from);
        size_t at = place < 0       ? room + earlier++ % EARLIER_SENDS
                    : sends <= room ? taken++
                                    : MIN((size_t)(place * (double)room), room - 1);
        if (place < 0 || !own[at].id)
            own[at] = (struct arrow){
                id_of(arrows, send, visit->stream), send->time, 0, send->amount, send->tag, 0};
    }
    return true;
}

static bool find_ends(const struct stream_visit *visit, void *data, GError **error)
{
    const struct arrows *arrows = data;
    node_reader_narrow(visit->reader, arrows->window);
    const struct buffer *read = node_reader_events(visit->reader, visit->stream, error);
    const struct mpi_event *events = read ? (const struct mpi_event *)read->data : NULL;
    for (size_t i = 0; read && i < read->size / sizeof *events; i++) {
        if (events[i].kind != EVENT_RECEIVE || events[i].time < arrows->window.from)
            continue;
        uint64_t id = id_of(arrows, &events[i], visit->stream);
        struct arrow *arrow = g_hash_table_lookup(arrows->by_id, &id);
        if (arrow) {
            arrow->received = events[i].time;
            arrow->to_lane = visit->position;
        }
    }
    return read != NULL;
}

bool add_arrows_table(const struct request *request, struct arrows *arrows, const GArray *streams,
                      GError **error)
{
    for (size_t i = 0; i < arrows->count; i++)
        if (arrows->list[i].id)
            g_hash_table_add(arrows->by_id, &arrows->list[i]);
    if (g_hash_table_size(arrows->by_id) &&
        !visit_streams(request->db, streams, find_ends, arrows, error))
        return false;
    struct table *table = answer_table(request->answer, "messages", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(table, COLUMN("from_lane", NULL, CELL_INTEGER),
                  COLUMN("to_lane", NULL, CELL_INTEGER), COLUMN("sent", NULL, CELL_SECONDS),
                  COLUMN("received", NULL, CELL_SECONDS), COLUMN("bytes", NULL, CELL_BYTES),
                  COLUMN("tag", NULL, CELL_INTEGER));
    for (size_t i = 0; i < arrows->count; i++) {
        const struct arrow *arrow = &arrows->list[i];
        size_t lane = i / arrows->per_lane;
        if (!arrow->received)
            continue;
        table_number(table, (double)lane);
        table_number(table, arrow->to_lane);
        table_number(table, seconds_of((double)arrow->sent));
        table_number(table, seconds_of((double)arrow->received));
        table_number(table, (double)arrow->bytes);
        table_number(table, arrow->tag);
    }
    if (arrows->sends > table_row_count(table))
        table->note = answer_format(request->answer, "%zu of %s drawn.", table_row_count(table),
                                    count_of(arrows->sends, "message").text);
    return true;
}
