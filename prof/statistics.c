#include "prof/statistics.h"

void statistics_init(struct statistics *statistics, uint32_t slot_count)
{
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++)
        statistics->tallies[over] = g_new0(struct tally, slot_count + 1);
}

void statistics_clear(struct statistics *statistics)
{
    g_free(statistics->tallies[OVER_RANKS]);
    g_free(statistics->tallies[OVER_STREAMS]);
    buffer_free(&statistics->cells);
    buffer_free(&statistics->rosters);
}

static void append(struct buffer *to, const void *bytes, size_t size)
{
    buffer_put(to, bytes, size);
    if (to->failed)
        g_error("out of memory");
}

void statistics_join(struct statistics *statistics, const struct statistics *next,
                     const uint32_t *slot_of, uint32_t count)
{
    enum { AHEAD = 16 };
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
        struct tally *tallies = statistics->tallies[over];
        for (uint32_t i = 0; i < count; i++) {
            if (i + AHEAD < count)
                __builtin_prefetch(&tallies[slot_of[i + AHEAD]]);
            tally_join(&tallies[slot_of[i]], &next->tallies[over][i], statistics->count[over]);
        }
        statistics->count[over] += next->count[over];
    }
    append(&statistics->cells, next->cells.data, next->cells.size);
    append(&statistics->rosters, next->rosters.data, next->rosters.size);
}

/* Most contexts of a large tree have a single amount, and so these differences are 0. */
static void put_tally(struct buffer *out, const struct tally *tally)
{
    unsigned __int128 others = tally->squares - (unsigned __int128)tally->maximum * tally->maximum;
    buffer_put_varint(out, tally->maximum);
    buffer_put_varint(out, tally->at_maximum);
    buffer_put_varint(out, tally->next - tally->at_maximum - 1);
    buffer_put_varint(out, tally->minimum);
    buffer_put_varint(out, tally->at_minimum);
    buffer_put_varint(out, (uint64_t)others);
    buffer_put_varint(out, (uint64_t)(others >> 64));
}

static struct tally take_tally(struct cursor *in)
{
    struct tally tally;
    tally.maximum = cursor_varint(in);
    tally.at_maximum = cursor_varint(in);
    tally.next = cursor_varint(in) + tally.at_maximum + 1;
    tally.minimum = cursor_varint(in);
    tally.at_minimum = cursor_varint(in);
    tally.squares = (unsigned __int128)tally.maximum * tally.maximum + cursor_varint(in);
    tally.squares += (unsigned __int128)cursor_varint(in) << 64;
    return tally;
}

static void put_cells(struct buffer *out, const struct buffer *cells)
{
    size_t count = cells->size / sizeof(uint64_t);
    buffer_put_varint(out, count);
    for (size_t i = 0; i < count; i++)
        buffer_put_varint(out, ((const uint64_t *)cells->data)[i]);
}

static void take_cells(struct buffer *cells, struct cursor *in)
{
    size_t count = cursor_varint(in);
    if (!buffer_reserve(cells, count * sizeof(uint64_t)))
        g_error("out of memory");
    for (; count--; cells->size += sizeof(uint64_t))
        *(uint64_t *)(cells->data + cells->size) = cursor_varint(in);
}

void statistics_encode(struct buffer *out, const struct statistics *statistics, uint32_t slot_count)
{
    buffer_put_varint(out, statistics->count[OVER_RANKS]);
    buffer_put_varint(out, statistics->count[OVER_STREAMS]);
    put_cells(out, &statistics->cells);
    buffer_put_varint(out, statistics->rosters.size);
    buffer_put(out, statistics->rosters.data, statistics->rosters.size);
    for (uint32_t slot = 0, last = 0; slot < slot_count; slot++) {
        if (!statistics->tallies[OVER_RANKS][slot].next)
            continue;
        buffer_put_varint(out, slot - last);
        put_tally(out, &statistics->tallies[OVER_RANKS][slot]);
        put_tally(out, &statistics->tallies[OVER_STREAMS][slot]);
        last = slot;
    }
    if (out->failed)
        g_error("out of memory");
}

void statistics_join_encoded(struct statistics *statistics, struct cursor next)
{
    uint32_t rank_count = cursor_varint(&next), stream_count = cursor_varint(&next);
    take_cells(&statistics->cells, &next);
    struct cursor rosters = cursor_record(&next);
    append(&statistics->rosters, rosters.at, cursor_left(&rosters));
    for (uint32_t slot = 0; cursor_left(&next);) {
        slot += cursor_varint(&next);
        for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
            struct tally tally = take_tally(&next);
            tally_join(&statistics->tallies[over][slot], &tally, statistics->count[over]);
        }
    }
    statistics->count[OVER_RANKS] += rank_count;
    statistics->count[OVER_STREAMS] += stream_count;
}
