/* Reads the nodes, their ranks and their streams. The file lists them node by
 * node, as workers write them, and the reader puts them in order of rank. */
#include "common/database/database_private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "common/format/layout.h"

enum { MAX_STREAMS = 1 << 26 };

/* In the file's order. */
struct rank_lists {
    GArray *ranks, *streams;
    GArray *totals; /* by stream, then kind of total, then metric */
};

static void rank_lists_clear(struct rank_lists *lists)
{
    g_array_unref(lists->ranks);
    g_array_unref(lists->streams);
    g_array_unref(lists->totals);
}

static void read_stream(struct database *db, struct rank_lists *lists, struct cursor *record)
{
    struct db_stream stream = {0};
    stream.index_in_node = cursor_below(record, UINT32_MAX);
    uint64_t kind = cursor_varint(record);
    stream.kind = kind <= STREAM_GPU ? kind : STREAM_THREAD;
    stream.thread_count = cursor_varint(record);
    stream.name = database_string(db, record);
    stream.program = database_string(db, record);
    stream.pid = (int32_t)cursor_signed(record);
    stream.is_main_thread = cursor_varint(record);
    stream.start = cursor_varint(record);
    stream.end = stream.start + cursor_below(record, UINT64_MAX - stream.start);
    stream.user_time = cursor_varint(record);
    stream.system_time = cursor_varint(record);
    stream.peak_memory = cursor_varint(record);
    struct cursor totals = cursor_record(record);
    stream.queued_time = cursor_left(record) ? cursor_varint(record) : 0;
    g_array_append_val(lists->streams, stream);
    for (uint32_t t = 0; t < DB_TOTALS * db->metric_count; t++) {
        uint64_t total = cursor_varint(&totals);
        g_array_append_val(lists->totals, total);
    }
    if (totals.failed)
        cursor_fail(record);
    db->duration = MAX(db->duration, stream.end);
}

static void read_rank(struct database *db, struct rank_lists *lists, uint32_t node,
                      struct cursor *in)
{
    struct cursor record = cursor_record(in);
    struct db_rank rank = {.node = node, .first_stream = lists->streams->len};
    rank.rank = cursor_below(&record, UINT32_MAX);
    rank.start = cursor_varint(&record);
    rank.end = rank.start + cursor_below(&record, UINT64_MAX - rank.start);
    rank.ended = cursor_varint(&record);
    rank.wait_status = (int32_t)cursor_signed(&record);
    rank.binding = database_string(db, &record);
    rank.peak_memory = cursor_varint(&record);
    rank.stream_count = cursor_below(&record, MAX_STREAMS - lists->streams->len);
    g_array_append_val(lists->ranks, rank);
    db->duration = MAX(db->duration, rank.end);

    for (uint32_t s = 0; s < rank.stream_count && !record.failed; s++) {
        record = cursor_record(in);
        read_stream(db, lists, &record);
    }
    if (record.failed)
        cursor_fail(in);
}

static bool is_node_file(const char *name)
{
    return g_str_has_prefix(name, RESULT_NODES "/") && !strchr(name + sizeof RESULT_NODES, '/');
}

static void read_node(struct database *db, struct rank_lists *lists, uint32_t index,
                      struct cursor *in)
{
    struct cursor record = cursor_record(in);
    struct db_node *node = &db->nodes[index];
    node->name = database_string(db, &record);
    node->file = g_string_chunk_insert(db->private->strings, cursor_string(&record));
    node->file_size = cursor_varint(&record);
    node->processor = database_string(db, &record);
    node->complete = cursor_varint(&record);
    db->traced |= cursor_varint(&record) != 0;
    node->origin = cursor_varint(&record);
    node->last_seen = node->origin + cursor_varint(&record);
    node->clock_error = cursor_varint(&record);
    db->lost_samples += cursor_varint(&record);
    db->partial_samples += cursor_varint(&record);
    for (uint32_t m = 0; m < db->metric_count; m++)
        db->metrics[m].samples += cursor_varint(&record);
    uint32_t rank_count = cursor_below(&record, MAX_STREAMS - lists->ranks->len);
    if (record.failed || !is_node_file(node->file))
        cursor_fail(in);
    for (uint32_t r = 0; r < rank_count && !in->failed; r++)
        read_rank(db, lists, index, in);
}

static int compare_positions(const void *a, const void *b, void *ranks)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    const struct db_rank *rank = ranks;
    return rank[x].rank != rank[y].rank ? ORDER(rank[x].rank, rank[y].rank) : ORDER(x, y);
}

/* Moves a rank's streams to the end of those that the database has so far. */
static void place_streams(struct database *db, const struct rank_lists *lists, uint32_t rank_index)
{
    struct db_rank *rank = &db->ranks[rank_index];
    uint32_t position = rank->first_stream;
    rank->first_stream = db->stream_count;
    for (uint32_t number = 0; number < rank->stream_count; number++, position++) {
        uint32_t index = db->stream_count++;
        db->private->index_at[OVER_STREAMS][position] = index;
        db->streams[index] = g_array_index(lists->streams, struct db_stream, position);
        db->streams[index].rank = rank_index;
        db->streams[index].number = number;
        const uint64_t *totals = &g_array_index(lists->totals, uint64_t,
                                                (size_t)position * DB_TOTALS * db->metric_count);
        for (uint32_t t = 0; t < DB_TOTALS; t++)
            for (uint32_t m = 0; m < db->metric_count; m++)
                db->private->metrics[m].stream_totals[t][index] = *totals++;
    }
}

static void put_in_order(struct database *db, const struct rank_lists *lists)
{
    db->rank_count = lists->ranks->len;
    db->ranks = DATABASE_NEW(db, struct db_rank, db->rank_count);
    db->streams = DATABASE_NEW(db, struct db_stream, lists->streams->len);
    db->private->index_at[OVER_RANKS] = DATABASE_NEW(db, uint32_t, db->rank_count);
    db->private->index_at[OVER_STREAMS] = DATABASE_NEW(db, uint32_t, lists->streams->len);
    for (uint32_t m = 0; m < db->metric_count; m++)
        for (uint32_t t = 0; t < DB_TOTALS; t++)
            db->private->metrics[m].stream_totals[t] =
                DATABASE_NEW(db, uint64_t, lists->streams->len);

    g_autofree uint32_t *positions = g_new(uint32_t, db->rank_count + 1);
    for (uint32_t r = 0; r < db->rank_count; r++)
        positions[r] = r;
    qsort_r(positions, db->rank_count, sizeof *positions, compare_positions, lists->ranks->data);
    for (uint32_t r = 0; r < db->rank_count; r++) {
        db->private->index_at[OVER_RANKS][positions[r]] = r;
        db->ranks[r] = g_array_index(lists->ranks, struct db_rank, positions[r]);
        place_streams(db, lists, r);
    }
}

bool database_read_ranks(struct database *db, struct error *error)
{
    __attribute__((cleanup(rank_lists_clear))) struct rank_lists lists = {
        .ranks = g_array_new(false, false, sizeof(struct db_rank)),
        .streams = g_array_new(false, false, sizeof(struct db_stream)),
        .totals = g_array_new(false, false, sizeof(uint64_t)),
    };
    AUTO_BUFFER payload = {0};
    db->nodes = DATABASE_NEW(db, struct db_node, db->node_count);
    for (uint32_t n = 0; n < db->node_count; n++) {
        struct cursor in;
        if (!database_block(db, DB_NODE, n, &payload, &in, error))
            return false;
        read_node(db, &lists, n, &in);
        if (!database_check(db, &in, "list of ranks", error))
            return false;
    }
    put_in_order(db, &lists);
    return true;
}

char *db_rank_ending(const struct db_rank *rank)
{
    if (!rank->ended)
        return g_strdup("unknown");
    return WIFSIGNALED(rank->wait_status)
               ? g_strdup_printf("signal %d", WTERMSIG(rank->wait_status))
               : g_strdup_printf("exit %d", WEXITSTATUS(rank->wait_status));
}
