/* Sets of numbers, such as ranks or processors, and their text form "0-3,8". Needs libc only. */
#pragma once

#include "common/util/bytes.h"

struct rangeset_range {
    uint32_t first, last;
};

/* Starts as {0}. If memory runs out, `ranges.failed` is set and the set lacks numbers. */
struct rangeset {
    struct buffer ranges; /* struct rangeset_range, ascending, with a gap between any two */
};
void rangeset_free(struct rangeset *set);
#define AUTO_RANGESET __attribute__((cleanup(rangeset_free))) struct rangeset

/* Needs first <= last. It is quickest in ascending order. */
void rangeset_add(struct rangeset *set, uint32_t first, uint32_t last);

/* Adds a list. Its ranges may overlap and come in any order, and spaces may surround a number; ""
 * is the empty list. Returns false at the first mistake, and keeps what came before that. */
bool rangeset_parse(struct rangeset *set, const char *text);

/* Appends the shortest list, without a NUL. */
void rangeset_put(struct buffer *out, const struct rangeset *set);
/* The same as a string, which the caller frees. NULL if memory has run out. */
char *rangeset_format(const struct rangeset *set);

bool rangeset_has(const struct rangeset *set, uint32_t number);
uint64_t rangeset_count(const struct rangeset *set);
