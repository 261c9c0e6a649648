/* One block: its frame, its checksum and its compression. */
#include "common/format/blockfile_format.h"

#include <endian.h>
#include <stdatomic.h>
#include <string.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    CHECKSUM_SIZE = 4,
    MAX_BLOCK_HEADER = CHECKSUM_SIZE + 4 + 3 * 10,
    COMPRESSION_LEVEL = 3,
    MIN_COMPRESSED_SIZE = 64,
    SKIPPABLE_HEADER_SIZE = 8,
    SPARE_COUNT = 64,
};

/* Making a zstd context costs more than a small block does, so they are kept between calls. Unlike
 * thread-local ones, these are not lost with a thread that ends. */
static struct spare {
    _Alignas(64) ZSTD_CCtx *_Atomic compressor;
    ZSTD_DCtx *_Atomic decompressor;
} spares[SPARE_COUNT];

static struct spare *own_spare(void)
{
    static atomic_uint thread_count;
    static _Thread_local struct spare *spare;
    if (!spare)
        spare = &spares[thread_count++ % SPARE_COUNT];
    return spare;
}

static uint32_t checksum(const uint8_t *block, size_t size)
{
    return (uint32_t)XXH3_64bits(block + CHECKSUM_SIZE, size - CHECKSUM_SIZE);
}

/* Keeps a block within BLOCK_MAX_RATIO by adding a frame that zstd skips. */
static void pad(struct buffer *stored, size_t payload_size)
{
    size_t minimum = payload_size / BLOCK_MAX_RATIO + 1;
    if (stored->size >= minimum)
        return;
    size_t padding = minimum - stored->size;
    buffer_put_fixed(stored, ZSTD_MAGIC_SKIPPABLE_START, 4);
    buffer_put_fixed(stored, padding, 4);
    memset(stored->data + stored->size, 0, padding);
    stored->size += padding;
}

/* False where the data are better stored as they are. */
static bool compress(struct buffer *stored, const void *data, size_t size)
{
    if (size < MIN_COMPRESSED_SIZE || !buffer_reserve(stored, ZSTD_compressBound(size)))
        return false;
    struct spare *spare = own_spare();
    ZSTD_CCtx *context = atomic_exchange(&spare->compressor, NULL) ?: ZSTD_createCCtx();
    if (!context)
        return false;
    size_t result =
        ZSTD_compressCCtx(context, stored->data, stored->capacity, data, size, COMPRESSION_LEVEL);
    ZSTD_freeCCtx(atomic_exchange(&spare->compressor, context));
    if (ZSTD_isError(result) || result + SKIPPABLE_HEADER_SIZE >= size)
        return false;
    stored->size = result;
    pad(stored, size);
    return true;
}

void block_encode(struct buffer *out, uint32_t type, uint64_t key, const void *data, size_t size)
{
    AUTO_BUFFER stored = {0};
    out->failed |= size > BLOCK_MAX_SIZE;
    bool compressed = !out->failed && compress(&stored, data, size);
    size_t stored_size = compressed ? stored.size : size;
    if (!buffer_reserve(out, MAX_BLOCK_HEADER + stored_size))
        return;

    size_t start = out->size;
    out->size += CHECKSUM_SIZE;
    buffer_put_fixed(out, type, 4);
    buffer_put_varint(out, key);
    buffer_put_varint(out, size);
    buffer_put_varint(out, stored_size);
    buffer_put(out, compressed ? stored.data : data, stored_size);
    uint32_t sum = htole32(checksum(out->data + start, out->size - start));
    memcpy(out->data + start, &sum, sizeof sum);
}

struct block_frame {
    uint32_t type;
    uint64_t key, size;
    struct cursor stored;
};

static struct block_frame take_frame(struct cursor *cursor)
{
    struct block_frame frame;
    cursor_take(cursor, CHECKSUM_SIZE);
    frame.type = cursor_fixed(cursor, 4);
    frame.key = cursor_varint(cursor);
    frame.size = cursor_varint(cursor);
    frame.stored = cursor_record(cursor);
    return frame;
}

bool block_take(struct cursor *cursor, struct block *block)
{
    const uint8_t *start = cursor->at;
    struct block_frame frame = take_frame(cursor);
    *block = (struct block){frame.type, frame.key, start, cursor->at - start};
    return !cursor->failed;
}

bool block_is_intact(const struct block *block)
{
    struct cursor cursor = cursor_over(block->encoded, block->encoded_size);
    uint32_t expected = cursor_fixed(&cursor, CHECKSUM_SIZE);
    return !cursor.failed && expected == checksum(block->encoded, block->encoded_size);
}

static const char *decompress(struct cursor stored, size_t size, struct buffer *payload)
{
    struct spare *spare = own_spare();
    ZSTD_DCtx *context = atomic_exchange(&spare->decompressor, NULL) ?: ZSTD_createDCtx();
    if (!context)
        return "does not fit in memory";
    size_t result =
        ZSTD_decompressDCtx(context, payload->data, size, stored.at, cursor_left(&stored));
    ZSTD_freeDCtx(atomic_exchange(&spare->decompressor, context));
    if (result != size)
        return "cannot be decompressed";
    payload->size = size;
    return NULL;
}

const char *block_decode(const struct block *block, struct buffer *payload)
{
    payload->size = 0;
    if (!block_is_intact(block))
        return "fails its checksum";
    struct cursor cursor = cursor_over(block->encoded, block->encoded_size);
    struct block_frame frame = take_frame(&cursor);
    if (cursor.failed || frame.type != block->type || frame.key != block->key)
        return "is not the one that the index names";
    size_t stored_size = cursor_left(&frame.stored);
    if (frame.size > BLOCK_MAX_SIZE || frame.size > stored_size * BLOCK_MAX_RATIO)
        return "claims an impossible size";
    if (!buffer_reserve(payload, frame.size))
        return "does not fit in memory";
    if (frame.size != stored_size)
        return decompress(frame.stored, frame.size, payload);
    buffer_put(payload, frame.stored.at, stored_size);
    return NULL;
}

int block_compare(const void *left, const void *right)
{
    const struct block *a = left, *b = right;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->encoded > b->encoded) - (a->encoded < b->encoded);
}
