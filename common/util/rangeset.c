#include "common/util/rangeset.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define SPACES " \t\n\r\f"

static struct rangeset_range *ranges_of(const struct rangeset *set)
{
    return (struct rangeset_range *)set->ranges.data;
}

static size_t range_count(const struct rangeset *set)
{
    return set->ranges.size / sizeof(struct rangeset_range);
}

/* The index of the first range that ends at or after `number`, or else the number of ranges. */
static size_t find_range(const struct rangeset *set, uint32_t number)
{
    size_t low = 0, high = range_count(set);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges_of(set)[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rangeset_free(struct rangeset *set)
{
    buffer_free(&set->ranges);
}

void rangeset_add(struct rangeset *set, uint32_t first, uint32_t last)
{
    if (!buffer_reserve(&set->ranges, sizeof(struct rangeset_range)))
        return;
    struct rangeset_range *ranges = ranges_of(set);
    size_t count = range_count(set);
    /* The new range absorbs those from `start` up to `end`, which overlap or touch it. */
    size_t start = find_range(set, first ? first - 1 : 0), end = start;
    for (; end < count && ranges[end].first <= (uint64_t)last + 1; end++) {
        first = MIN(first, ranges[end].first);
        last = MAX(last, ranges[end].last);
    }
    memmove(ranges + start + 1, ranges + end, (count - end) * sizeof *ranges);
    ranges[start] = (struct rangeset_range){first, last};
    set->ranges.size = (start + 1 + count - end) * sizeof *ranges;
}

/* Moves `*text` past the number and the spaces around it. */
static bool parse_bound(const char **text, uint32_t *bound)
{
    const char *start = *text + strspn(*text, SPACES), *at = start;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9' && value <= UINT32_MAX; at++)
        value = value * 10 + (*at - '0');
    *bound = (uint32_t)value;
    *text = at + strspn(at, SPACES);
    return at > start && value <= UINT32_MAX;
}

bool rangeset_parse(struct rangeset *set, const char *text)
{
    if (!*text)
        return true;
    for (;; text++) {
        uint32_t first, last;
        if (!parse_bound(&text, &first))
            return false;
        last = first;
        if (*text == '-') {
            text++;
            if (!parse_bound(&text, &last) || last < first)
                return false;
        }
        rangeset_add(set, first, last);
        if (*text != ',')
            return !*text;
    }
}

void rangeset_put(struct buffer *out, const struct rangeset *set)
{
    out->failed |= set->ranges.failed;
    for (size_t i = 0; i < range_count(set); i++) {
        struct rangeset_range range = ranges_of(set)[i];
        char text[sizeof ",4294967295-4294967295"];
        int length = sprintf(text, "%s%u", i ? "," : "", range.first);
        if (range.last > range.first)
            length += sprintf(text + length, "-%u", range.last);
        buffer_put(out, text, length);
    }
}

char *rangeset_format(const struct rangeset *set)
{
    AUTO_BUFFER text = {0};
    rangeset_put(&text, set);
    buffer_put_string(&text, "");
    return text.failed ? NULL : strdup((const char *)text.data);
}

bool rangeset_has(const struct rangeset *set, uint32_t number)
{
    size_t index = find_range(set, number);
    return index < range_count(set) && ranges_of(set)[index].first <= number;
}

uint64_t rangeset_count(const struct rangeset *set)
{
    uint64_t count = 0;
    for (size_t i = 0; i < range_count(set); i++)
        count += (uint64_t)ranges_of(set)[i].last - ranges_of(set)[i].first + 1;
    return count;
}
