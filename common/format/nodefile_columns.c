/* Contexts, values and points, stored by column so that like bytes lie together for zstd. */
#include "common/format/nodefile_format.h"

#include <string.h>
#include <sys/param.h>

/* Room for `count` more items, of which each takes at least a byte of `column`. */
static void *make_room(struct buffer *out, size_t count, size_t item_size, struct cursor column)
{
    if (count > cursor_left(&column) || !buffer_reserve(out, (count + 1) * item_size))
        return NULL;
    return out->data + out->size;
}

void contexts_encode(struct buffer *out, uint32_t first, const struct node_context *contexts,
                     uint32_t count)
{
    AUTO_BUFFER parents = {0};
    AUTO_BUFFER modules = {0};
    AUTO_BUFFER addresses = {0};
    for (uint32_t i = 0; i < count; i++) {
        buffer_put_varint(&parents, first + i - contexts[i].parent);
        buffer_put_varint(&modules, contexts[i].module);
        buffer_put_varint(&addresses, contexts[i].address);
    }
    buffer_put_varint(out, first);
    buffer_put_varint(out, count);
    buffer_put_record(out, &parents);
    buffer_put_record(out, &modules);
    buffer_put_record(out, &addresses);
}

bool contexts_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    size_t known = out->size / sizeof(struct node_context);
    size_t first = cursor_below(&payload, known + 1);
    size_t count = cursor_below(&payload, tables->context_count - first + 1);
    struct cursor parents = cursor_record(&payload), modules = cursor_record(&payload);
    struct cursor addresses = cursor_record(&payload);
    if (payload.failed || !make_room(out, count, sizeof(struct node_context), parents))
        return false;

    struct node_context *contexts = (struct node_context *)out->data;
    for (size_t id = first; id < first + count; id++) {
        uint32_t distance = cursor_below(&parents, id + 1);
        uint32_t module = cursor_below(&modules, tables->module_count);
        uint64_t address = cursor_varint(&addresses);
        if (id == ROOT_CONTEXT ? module || address : !distance)
            return false;
        if (module == NAMED_MODULE && address >= tables->name_count)
            return false;
        contexts[id] = (struct node_context){id - distance, module, address};
    }
    out->size = MAX(known, first + count) * sizeof *contexts;
    return !(parents.failed || modules.failed || addresses.failed);
}

static uint64_t value_key(const struct value *value)
{
    return (uint64_t)value->metric << 32 | value->context;
}

/* One pass of a stable radix sort. */
static void sort_by_byte(const struct value *from, struct value *to, size_t count, unsigned shift)
{
    size_t places[256] = {0};
    for (size_t i = 0; i < count; i++)
        places[value_key(&from[i]) >> shift & 0xff]++;
    for (size_t byte = 0, total = 0; byte < 256; byte++) {
        total += places[byte];
        places[byte] = total;
    }
    for (size_t i = count; i--;)
        to[--places[value_key(&from[i]) >> shift & 0xff]] = from[i];
}

static void sort_values(struct buffer *values, unsigned key_bits)
{
    size_t count = values->size / sizeof(struct value);
    if (count < 2 || !buffer_reserve(values, values->size))
        return;
    struct value *all = (struct value *)values->data, *sorted = all, *spare = all + count;
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= value_key(&all[i]) ^ value_key(&all[0]);
    for (unsigned shift = 0; shift < key_bits; shift += 8) {
        if (varying >> shift & 0xff) {
            struct value *from = sorted;
            sort_by_byte(from, spare, count, shift);
            sorted = spare;
            spare = from;
        }
    }
    if (sorted != all)
        memcpy(all, sorted, values->size);
}

void values_sort(struct buffer *values)
{
    sort_values(values, 64);
}

void values_sort_by_context(struct buffer *values)
{
    sort_values(values, 32);
}

void values_sort_unique(struct buffer *values)
{
    values_sort(values);
    struct value *all = (struct value *)values->data;
    size_t count = values->size / sizeof *all, kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || value_key(&all[i]) != value_key(&all[i + 1]))
            all[kept++] = all[i];
    values->size = kept * sizeof *all;
}

static void encode_metric(struct buffer *out, const struct value *values, size_t count)
{
    AUTO_BUFFER contexts = {0};
    AUTO_BUFFER amounts = {0};
    struct value before = {0};
    for (size_t i = 0; i < count; before = values[i++]) {
        buffer_put_varint(&contexts, values[i].context - before.context);
        buffer_put_signed(&amounts, (int64_t)(values[i].amount - before.amount));
    }
    buffer_put_varint(out, values->metric);
    buffer_put_varint(out, count);
    buffer_put_record(out, &contexts);
    buffer_put_record(out, &amounts);
}

void values_encode(struct buffer *out, const struct value *values, size_t count)
{
    AUTO_BUFFER record = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && values[end].metric == values[first].metric)
            end++;
        encode_metric(&record, values + first, end - first);
        buffer_put_record(out, &record);
    }
}

static bool decode_metric(struct cursor record, struct value value, uint32_t context_count,
                          struct buffer *out)
{
    size_t count = cursor_varint(&record);
    struct cursor contexts = cursor_record(&record), amounts = cursor_record(&record);
    struct value *values = make_room(out, count, sizeof *values, contexts);
    if (record.failed || !values)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t step = cursor_below(&contexts, context_count - value.context);
        if (i && !step)
            return false;
        value.context += step;
        value.amount += cursor_change(&amounts);
        values[i] = value;
    }
    out->size += count * sizeof *values;
    return !(contexts.failed || amounts.failed);
}

bool values_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    for (uint32_t lowest_metric = 0; cursor_left(&payload);) {
        struct cursor record = cursor_record(&payload);
        struct value start = {.metric = cursor_below(&record, tables->metric_count)};
        if (start.metric < lowest_metric ||
            !decode_metric(record, start, tables->context_count, out))
            return false;
        lowest_metric = start.metric + 1;
    }
    return true;
}

/* Times are counted in the largest power of two that divides them all. Samples come at even
 * intervals, so what is stored is the change from one interval to the next. */
void points_encode(struct buffer *out, const struct point *points, size_t count)
{
    uint64_t used_bits = 1ULL << 63;
    for (size_t i = 0; i < count; i++)
        used_bits |= points[i].time;
    unsigned shift = __builtin_ctzll(used_bits);

    AUTO_BUFFER times = {0};
    AUTO_BUFFER contexts = {0};
    uint64_t tick = 0, interval = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t next = points[i].time >> shift;
        if (kept && next <= tick)
            continue;
        buffer_put_signed(&times, (int64_t)(next - tick - interval));
        buffer_put_varint(&contexts, points[i].context);
        interval = kept++ ? next - tick : 0;
        tick = next;
    }
    buffer_put_varint(out, kept);
    buffer_put_varint(out, shift);
    buffer_put_record(out, &times);
    buffer_put_record(out, &contexts);
}

bool points_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out)
{
    size_t count = cursor_varint(&payload);
    unsigned shift = cursor_below(&payload, 64);
    struct cursor times = cursor_record(&payload), contexts = cursor_record(&payload);
    if (payload.failed || !make_room(out, count, sizeof(struct point), times))
        return false;

    struct point *points = (struct point *)out->data;
    size_t kept = out->size / sizeof *points;
    uint64_t tick = 0, interval = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = interval + cursor_change(&times);
        interval = i ? step : 0;
        tick += step;
        points[kept] =
            (struct point){tick << shift, cursor_below(&contexts, tables->context_count)};
        kept += !kept || points[kept].time > points[kept - 1].time;
    }
    out->size = kept * sizeof *points;
    return !(times.failed || contexts.failed);
}

uint64_t points_start(struct cursor payload)
{
    cursor_varint(&payload);
    unsigned shift = cursor_below(&payload, 64);
    struct cursor times = cursor_record(&payload);
    return (uint64_t)cursor_signed(&times) << shift;
}
