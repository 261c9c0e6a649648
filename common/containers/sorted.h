/* Arrays of structures whose first member is a uint64_t address. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Stable, and linear in the array's length. */
void sort_by_address(GArray *array);

/* How many of the sorted elements have an address below this one. */
static inline size_t count_below(const void *elements, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        if (*(const uint64_t *)((const char *)elements + (low + half) * size) < address) {
            low += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return low;
}

#define ARRAY_COUNT_BELOW(array, type, address)                                                    \
    count_below((array)->data, (array)->len, sizeof(type), address)

#define ARRAY_OF(type) g_array_new(FALSE, FALSE, sizeof(type))
