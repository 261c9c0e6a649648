#include "common/util/bytes.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->failed || size <= buffer->capacity - buffer->size)
        return !buffer->failed;
    size_t capacity = MAX(buffer->size + size, 2 * buffer->capacity + 64);
    uint8_t *data = size < SIZE_MAX / 2 ? realloc(buffer->data, capacity) : NULL;
    if (data) {
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->failed = !data;
    return data;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size && buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, bytes, size);
        buffer->size += size;
    }
}

void buffer_put_fixed(struct buffer *buffer, uint64_t value, size_t width)
{
    value = htole64(value);
    buffer_put(buffer, &value, width);
}

void buffer_put_double(struct buffer *buffer, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    buffer_put_fixed(buffer, bits, sizeof bits);
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
    text = text ? text : "";
    buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_put_record(struct buffer *buffer, struct buffer *record)
{
    buffer_put_varint(buffer, record->size);
    buffer_put(buffer, record->data, record->size);
    buffer->failed |= record->failed;
    record->size = 0;
}

const void *cursor_take(struct cursor *cursor, size_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    const void *bytes = cursor->at;
    if (size)
        cursor->at += size;
    return bytes;
}

uint64_t cursor_fixed(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    const void *bytes = cursor_take(cursor, width);
    if (bytes)
        memcpy(&value, bytes, width);
    return le64toh(value);
}

double cursor_double(struct cursor *cursor)
{
    uint64_t bits = cursor_fixed(cursor, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    const char *text = cursor_take(cursor, left ? strnlen((const char *)cursor->at, left) + 1 : 1);
    return text ? text : "";
}

struct cursor cursor_record(struct cursor *cursor)
{
    size_t size = cursor_varint(cursor);
    const void *bytes = cursor_take(cursor, size);
    struct cursor record = cursor_over(bytes, bytes ? size : 0);
    record.failed = cursor->failed;
    return record;
}
