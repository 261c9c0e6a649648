#include "common/containers/sorted.h"

#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

struct item {
    uint64_t address;
    size_t index;
};

static void sort_by_digit(const struct item *from, struct item *to, size_t count, unsigned shift)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].address >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].address >> shift) % DIGITS]++] = from[i];
}

void sort_by_address(GArray *array)
{
    size_t count = array->len, size = g_array_get_element_size(array);
    if (count < 2)
        return;
    g_autofree struct item *items = g_new(struct item, count);
    g_autofree struct item *spare = g_new0(struct item, count);
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = (struct item){*(const uint64_t *)(array->data + i * size), i};
        varying |= items[i].address ^ items[0].address;
    }
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        struct item *sorted = spare;
        sort_by_digit(items, sorted, count, shift);
        spare = items;
        items = sorted;
    }

    g_autofree char *unsorted = memcpy(g_malloc_n(count, size), array->data, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(array->data + i * size, unsorted + items[i].index * size, size);
}
