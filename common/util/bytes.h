/* The one encoder and the one bounds-checked decoder of binary data.
 *
 * Both remember a failure and do nothing after it, so a caller checks once, at the end. Fixed-width
 * numbers are little-endian; varints are LEB128, and signed ones are zigzag-coded first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* out of memory */
};
#define AUTO_BUFFER __attribute__((cleanup(buffer_free))) struct buffer

void buffer_free(struct buffer *buffer);
/* Makes room for `size` more bytes at data + size, without counting them. */
bool buffer_reserve(struct buffer *buffer, size_t size);
void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_fixed(struct buffer *buffer, uint64_t value, size_t width);
void buffer_put_double(struct buffer *buffer, double value);
/* With its terminating NUL. NULL is written as "". */
void buffer_put_string(struct buffer *buffer, const char *text);
/* Its length, then its bytes. Empties `record`. A reader skips the fields that it does not know. */
void buffer_put_record(struct buffer *buffer, struct buffer *record);

static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    if (buffer->capacity - buffer->size < 10 && !buffer_reserve(buffer, 10))
        return;
    uint8_t *at = buffer->data + buffer->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)value | 0x80;
    *at++ = (uint8_t)value;
    buffer->size = at - buffer->data;
}

static inline void buffer_put_signed(struct buffer *buffer, int64_t value)
{
    buffer_put_varint(buffer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* After a failure, numbers read as 0 and strings as "". */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.at = data, .end = size ? (const uint8_t *)data + size : data};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->at;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* NULL if fewer bytes are left. */
const void *cursor_take(struct cursor *cursor, size_t size);
uint64_t cursor_fixed(struct cursor *cursor, size_t width);
double cursor_double(struct cursor *cursor);
/* Points into the data. */
const char *cursor_string(struct cursor *cursor);
struct cursor cursor_record(struct cursor *cursor);

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline int64_t cursor_signed(struct cursor *cursor)
{
    uint64_t coded = cursor_varint(cursor);
    return (int64_t)(coded >> 1 ^ -(coded & 1));
}

/* A signed number as a difference, which can be added to anything without overflow. */
static inline uint64_t cursor_change(struct cursor *cursor)
{
    return (uint64_t)cursor_signed(cursor);
}

/* A varint that must be below `limit`: an index, or a count. */
static inline uint64_t cursor_below(struct cursor *cursor, uint64_t limit)
{
    uint64_t value = cursor_varint(cursor);
    if (value < limit)
        return value;
    cursor_fail(cursor);
    return 0;
}
