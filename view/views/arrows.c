#include "view/views/arrows.h"

#include "common/database/database_calls.h"
#include "common/util/clock.h"
#include "view/render/number_format.h"

/* A message may be in flight when a window begins. So a lane's last EARLIER_SENDS sends before
 * the window are drawn too, if they are among its last EARLIER_EVENTS events. */
enum { MAX_ARROWS = 2048, EARLIER_SENDS = 4, EARLIER_EVENTS = 4096 };
enum { WIDENING = 4 }; /* each search beyond the window goes this many times as far */

struct arrow {
    uint64_t id; /* 0 in an unused slot */
    uint64_t sent, received, bytes;
    uint32_t tag, to_rank, to_lane;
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
    size_t per_lane = MAX(MAX_ARROWS / MAX(lanes, 1), 1) + EARLIER_SENDS;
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

static uint32_t rank_of(const struct arrows *arrows, const struct stream_visit *visit)
{
    return arrows->db->ranks[arrows->db->streams[visit->stream].rank].rank;
}

struct mpi_event_list {
    const struct mpi_event *list;
    size_t count;
};

static bool read_events(struct mpi_event_list *events, const struct stream_visit *visit,
                        struct error *error)
{
    const struct buffer *read = node_reader_events(visit->reader, visit->stream, error);
    if (read)
        *events = (struct mpi_event_list){(void *)read->data, read->size / sizeof *events->list};
    return read;
}

static bool reaches_back(struct mpi_event_list events, uint64_t time)
{
    size_t sends = 0;
    for (size_t i = 0; i < events.count && events.list[i].time < time; i++) {
        sends += events.list[i].kind == EVENT_SEND;
        if (sends == EARLIER_SENDS || i == EARLIER_EVENTS)
            return true;
    }
    return false;
}

static bool read_with_earlier_sends(struct mpi_event_list *events, struct time_window window,
                                    const struct stream_visit *visit, struct error *error)
{
    struct time_window wider = window;
    for (uint64_t step = SECOND; read_events(events, visit, error); step *= WIDENING) {
        if (wider.from == 0 || reaches_back(*events, window.from))
            return true;
        wider.from = wider.from / WIDENING > step ? wider.from - step : 0;
        node_reader_narrow(visit->reader, wider);
    }
    return false;
}

/* If a lane has too many sends, the first of each stretch of time is drawn, so that an isolated
 * message is always seen. */
bool arrows_start(struct arrows *arrows, const struct stream_visit *visit, struct error *error)
{
    struct time_window window = arrows->window;
    struct mpi_event_list read;
    if (!read_with_earlier_sends(&read, window, visit, error))
        return false;
    const struct mpi_event *events = read.list;
    size_t count = 0, sends = 0, room = arrows->per_lane - EARLIER_SENDS;
    for (; count < read.count && events[count].time < window.to; count++)
        sends += events[count].kind == EVENT_SEND && events[count].time >= window.from;
    __atomic_fetch_add(&arrows->sends, sends, __ATOMIC_RELAXED);

    struct arrow *own = arrows->list + visit->position * arrows->per_lane;
    for (size_t i = 0, earlier = 0, taken = 0; i < count; i++) {
        const struct mpi_event *send = &events[i];
        if (send->kind != EVENT_SEND)
            continue;
        double position =
            ((double)send->time - (double)window.from) / (double)(window.to - window.from);
        size_t at = position < 0    ? room + earlier++ % EARLIER_SENDS
                    : sends <= room ? taken++
                                    : MIN((size_t)(position * (double)room), room - 1);
        if (position < 0 || !own[at].id)
            own[at] = (struct arrow){.id = message_id(send, rank_of(arrows, visit)),
                                     .sent = send->time,
                                     .bytes = send->amount,
                                     .tag = send->tag,
                                     .to_rank = send->subject};
    }
    return true;
}

/* A message can arrive long after the window, so this reads on while any is awaited. One thread
 * visits all streams of a rank, and so all arrows that lead to it. */
static bool find_ends(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct arrows *arrows = data;
    uint32_t rank = rank_of(arrows, visit);
    struct time_window window = arrows->window;
    size_t awaited = 0;
    for (const struct arrow *arrow = arrows->list; arrow < arrows->list + arrows->count; arrow++)
        if (arrow->to_rank == rank && arrow->id && !arrow->received) {
            window.from = MIN(window.from, arrow->sent);
            awaited++;
        }
    for (uint64_t step = SECOND; awaited; step *= WIDENING) {
        struct mpi_event_list events;
        node_reader_narrow(visit->reader, window);
        if (!read_events(&events, visit, error))
            return false;
        for (size_t i = 0; i < events.count; i++) {
            const struct mpi_event *at = &events.list[i];
            uint64_t id = at->kind == EVENT_RECEIVE ? message_id(at, rank) : 0;
            struct arrow *arrow = id ? g_hash_table_lookup(arrows->by_id, &id) : NULL;
            if (arrow && arrow->to_rank == rank && !arrow->received) {
                arrow->received = MAX(at->time, 1);
                arrow->to_lane = visit->position;
                awaited--;
            }
        }
        uint64_t last = events.count ? events.list[events.count - 1].time : 0;
        if (last <= window.to)
            break;
        window = (struct time_window){last, last + MIN(step, UINT64_MAX - last)};
    }
    return true;
}

bool arrows_add_table(const struct view_request *request, struct arrows *arrows,
                      const GArray *streams, struct error *error)
{
    for (size_t i = 0; i < arrows->count; i++)
        if (arrows->list[i].id)
            g_hash_table_add(arrows->by_id, &arrows->list[i]);
    if (g_hash_table_size(arrows->by_id) &&
        !database_visit_streams(request->db, streams, find_ends, arrows, error))
        return false;
    struct table *table = answer_table(request->answer, "messages", NULL, TABLE_DRAWING);
    TABLE_COLUMNS(table, COLUMN("from_lane", NULL, CELL_INTEGER),
                  COLUMN("to_lane", NULL, CELL_INTEGER), COLUMN("sent", NULL, CELL_SECONDS),
                  COLUMN("received", NULL, CELL_SECONDS), COLUMN("bytes", NULL, CELL_BYTES),
                  COLUMN("tag", NULL, CELL_INTEGER));
    for (size_t i = 0; i < arrows->count; i++) {
        const struct arrow *arrow = &arrows->list[i];
        size_t lane = i / arrows->per_lane;
        if (!arrow->received || arrow->received < arrows->window.from)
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
                                    format_count(arrows->sends, "message").text);
    return true;
}
