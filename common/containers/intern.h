/* An interning table: it numbers distinct keys from 0, in the order of their first insertion, and
 * keeps them in one array by that number.
 *
 * All keys of a table have one size, which is a multiple of 8. They are compared as bytes, so a
 * key's type must have no padding. The lookup is inline, so that it is compiled for that size. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "common/util/hash.h"

#define INTERN_ABSENT UINT32_MAX

/* Starts as {0}. */
typedef struct intern_table {
    void *keys;        /* an insertion may move them */
    uint32_t *buckets; /* a key's number + 1, or 0 if empty; at most half are in use */
    uint32_t count, capacity;
} InternTable;

void intern_clear(struct intern_table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InternTable, intern_clear)

/* For intern_add. */
void intern_grow(struct intern_table *table, size_t size);

static inline uint64_t intern_word(const void *key, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)key + offset, sizeof word);
    return word;
}

static inline uint32_t intern_hash(const void *key, size_t size)
{
    uint64_t hash = 0;
    for (size_t offset = 0; offset < size; offset += sizeof hash)
        hash = hash_combine(hash, intern_word(key, offset));
    return hash >> 32;
}

/* The bucket that holds the key, or the empty one where it belongs. */
static inline uint32_t *intern_bucket(const struct intern_table *table, const void *key,
                                      size_t size)
{
    for (uint32_t at = intern_hash(key, size);; at++) {
        uint32_t *bucket = &table->buckets[at & (2 * table->capacity - 1)];
        if (!*bucket)
            return bucket;
        const char *other = (const char *)table->keys + (*bucket - 1) * size;
        uint64_t difference = 0;
        for (size_t offset = 0; offset < size; offset += sizeof difference)
            difference |= intern_word(other, offset) ^ intern_word(key, offset);
        if (!difference)
            return bucket;
    }
}

/* The key's number, or INTERN_ABSENT. Several threads may search at once. */
static inline uint32_t intern_find(const struct intern_table *table, const void *key, size_t size)
{
    return table->count ? *intern_bucket(table, key, size) - 1 : INTERN_ABSENT;
}

/* The key's number. A new key gets the table's count before the call. */
static inline uint32_t intern_add(struct intern_table *table, const void *key, size_t size)
{
    if (table->count == table->capacity)
        intern_grow(table, size);
    uint32_t *bucket = intern_bucket(table, key, size);
    if (!*bucket) {
        memcpy((char *)table->keys + table->count * size, key, size);
        *bucket = ++table->count;
    }
    return *bucket - 1;
}

/* A ready-made key of up to three numbers. */
struct intern_triple {
    uint64_t a, b, c;
};

static inline uint32_t intern_add_triple(struct intern_table *table, uint64_t a, uint64_t b,
                                         uint64_t c)
{
    return intern_add(table, &(struct intern_triple){a, b, c}, sizeof(struct intern_triple));
}

static inline const struct intern_triple *intern_triple_at(const struct intern_table *table,
                                                           uint32_t number)
{
    return (const struct intern_triple *)table->keys + number;
}
