#include "prof/statistics.h"

void statistics_init(struct statistics *statistics, uint32_t slot_count)
{
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++)
        statistics->slot_stats[over] = g_new0(struct running_stats, slot_count + 1);
}

void statistics_clear(struct statistics *statistics)
{
    g_free(statistics->slot_stats[OVER_RANKS]);
    g_free(statistics->slot_stats[OVER_STREAMS]);
    buffer_free(&statistics->cells);
    buffer_free(&statistics->node_blocks);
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
        struct running_stats *slot_stats = statistics->slot_stats[over];
        for (uint32_t i = 0; i < count; i++) {
            if (i + AHEAD < count)
                __builtin_prefetch(&slot_stats[slot_of[i + AHEAD]]);
            running_stats_join(&slot_stats[slot_of[i]], &next->slot_stats[over][i],
                               statistics->count[over]);
        }
        statistics->count[over] += next->count[over];
    }
    append(&statistics->cells, next->cells.data, next->cells.size);
    append(&statistics->node_blocks, next->node_blocks.data, next->node_blocks.size);
}

/* Most contexts of a large tree have a value on one stream only. `next` and `squares` are stored as
 * differences that are 0 in that case. */
static void put_running_stats(struct buffer *out, const struct running_stats *stats)
{
    unsigned __int128 others = stats->squares - (unsigned __int128)stats->maximum * stats->maximum;
    buffer_put_varint(out, stats->maximum);
    buffer_put_varint(out, stats->at_maximum);
    buffer_put_varint(out, stats->next - stats->at_maximum - 1);
    buffer_put_varint(out, stats->minimum);
    buffer_put_varint(out, stats->at_minimum);
    buffer_put_varint(out, (uint64_t)others);
    buffer_put_varint(out, (uint64_t)(others >> 64));
}

static struct running_stats take_running_stats(struct cursor *in)
{
    struct running_stats stats;
    stats.maximum = cursor_varint(in);
    stats.at_maximum = cursor_varint(in);
    stats.next = cursor_varint(in) + stats.at_maximum + 1;
    stats.minimum = cursor_varint(in);
    stats.at_minimum = cursor_varint(in);
    stats.squares = (unsigned __int128)stats.maximum * stats.maximum + cursor_varint(in);
    stats.squares += (unsigned __int128)cursor_varint(in) << 64;
    return stats;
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
    buffer_put_varint(out, statistics->node_blocks.size);
    buffer_put(out, statistics->node_blocks.data, statistics->node_blocks.size);
    for (uint32_t slot = 0, last = 0; slot < slot_count; slot++) {
        if (!statistics->slot_stats[OVER_RANKS][slot].next)
            continue;
        buffer_put_varint(out, slot - last);
        put_running_stats(out, &statistics->slot_stats[OVER_RANKS][slot]);
        put_running_stats(out, &statistics->slot_stats[OVER_STREAMS][slot]);
        last = slot;
    }
    if (out->failed)
        g_error("out of memory");
}

void statistics_join_encoded(struct statistics *statistics, struct cursor next)
{
    uint32_t rank_count = cursor_varint(&next), stream_count = cursor_varint(&next);
    take_cells(&statistics->cells, &next);
    struct cursor node_blocks = cursor_record(&next);
    append(&statistics->node_blocks, node_blocks.at, cursor_left(&node_blocks));
    for (uint32_t slot = 0; cursor_left(&next);) {
        slot += cursor_varint(&next);
        for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++) {
            struct running_stats stats = take_running_stats(&next);
            running_stats_join(&statistics->slot_stats[over][slot], &stats,
                               statistics->count[over]);
        }
    }
    statistics->count[OVER_RANKS] += rank_count;
    statistics->count[OVER_STREAMS] += stream_count;
}
