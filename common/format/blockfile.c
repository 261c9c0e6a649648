/* Finds the blocks of a file: through the index of a sealed one, or by walking a log. */
#include "common/format/blockfile_format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/format/layout.h"
#include "common/util/error.h"

enum { MIN_BLOCK_SIZE = 11 };

/* A type or kind as text for a message. */
struct letters {
    char text[5];
};

static struct letters letters_of(uint32_t code)
{
    struct letters letters = {{0}};
    for (int i = 0; i < 4; i++, code >>= 8)
        letters.text[i] = (code & 0xff) >= ' ' && (code & 0xff) <= '~' ? (char)code : '?';
    return letters;
}

static bool check_header(struct cursor *cursor, uint32_t kind, const char *name,
                         struct error *error)
{
    if (!cursor_left(cursor))
        return error_set(error, EBADMSG, "%s is empty", name);
    const void *magic = cursor_take(cursor, MAGIC_SIZE);
    uint32_t found_kind = cursor_fixed(cursor, 4);
    uint32_t version = cursor_fixed(cursor, 4);
    if (cursor->failed || memcmp(magic, BLOCK_FILE_MAGIC, MAGIC_SIZE) != 0 || !version)
        return error_set(error, EBADMSG, "%s is not a file that profile-hpc wrote", name);
    if (version > FORMAT_VERSION)
        return error_set(error, ENOTSUP,
                         "%s has format version %" PRIu32 ", and this profile-hpc reads up to %d; "
                         "use a newer release",
                         name, version, FORMAT_VERSION);
    if (found_kind != kind)
        return error_set(error, EBADMSG, "%s is the wrong kind of file: '%s' where '%s' belongs",
                         name, letters_of(found_kind).text, letters_of(kind).text);
    return true;
}

/* The blocks lie in `body`. Together they may not be larger than it, or a small file could name one
 * block over and over. */
static bool parse_index(struct block_file *file, struct cursor index, struct cursor body)
{
    size_t body_size = cursor_left(&body), unclaimed = body_size;
    size_t count = cursor_below(&index, body_size / MIN_BLOCK_SIZE + 1);
    struct cursor types = cursor_record(&index), keys = cursor_record(&index);
    struct cursor offsets = cursor_record(&index), sizes = cursor_record(&index);
    file->blocks = malloc((count + 1) * sizeof *file->blocks);
    if (!file->blocks)
        return false;

    struct block block = {0};
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        block.type += cursor_varint(&types);
        block.key += cursor_change(&keys);
        offset += cursor_change(&offsets);
        block.encoded_size = cursor_below(&sizes, unclaimed + 1);
        if (offset > body_size - block.encoded_size)
            return false;
        block.encoded = body.at + offset;
        if (i && block_compare(&file->blocks[i - 1], &block) >= 0)
            return false;
        file->blocks[i] = block;
        offset += block.encoded_size;
        unclaimed -= block.encoded_size;
    }
    file->block_count = count;
    return !(index.failed || types.failed || keys.failed || offsets.failed || sizes.failed);
}

static bool is_sealed(struct cursor rest)
{
    return cursor_left(&rest) >= SEAL_SIZE &&
           memcmp(rest.end - MAGIC_SIZE, BLOCK_SEAL_MAGIC, MAGIC_SIZE) == 0;
}

static bool read_index(struct block_file *file, struct cursor rest, struct error *error)
{
    rest.end -= SEAL_SIZE;
    struct cursor seal = cursor_over(rest.end, SEAL_SIZE);
    struct cursor body = rest;
    cursor_take(&rest, cursor_fixed(&seal, 8));
    body.end = rest.at;

    struct block index;
    AUTO_BUFFER payload = {0};
    file->sealed = true;
    if (!block_take(&rest, &index) || index.type != BLOCK_INDEX || block_decode(&index, &payload) ||
        !parse_index(file, cursor_over(payload.data, payload.size), body))
        return error_set(error, EBADMSG, "%s is damaged: its index cannot be read", file->name);
    return true;
}

/* A writer that died leaves a torn end, so the first bad block is no error: it ends the log. */
static bool read_log(struct block_file *file, struct cursor rest, struct error *error)
{
    struct buffer blocks = {0};
    bool committed = false;
    for (struct block block; block_take(&rest, &block) && block_is_intact(&block);) {
        if (block.type == BLOCK_COMMIT) {
            file->block_count = blocks.size / sizeof block;
            committed = true;
        } else {
            buffer_put(&blocks, &block, sizeof block);
        }
    }
    file->blocks = (struct block *)blocks.data;
    if (blocks.failed)
        return error_set(error, ENOMEM, "cannot read %s: out of memory", file->name);
    if (!committed)
        return error_set(error, EBADMSG, "%s is damaged: it is cut short; copy it again",
                         file->name);
    if (file->block_count)
        qsort(file->blocks, file->block_count, sizeof *file->blocks, block_compare);
    return true;
}

bool block_file_open(struct block_file *file, const void *data, size_t size, uint32_t kind,
                     const char *name, struct error *error)
{
    *file = (struct block_file){0};
    struct cursor rest = cursor_over(data, size);
    if (!check_header(&rest, kind, name, error))
        return false;
    file->name = strdup(name);
    if (!file->name)
        return error_set_errno(error, "cannot read %s", name);
    if (is_sealed(rest) ? read_index(file, rest, error) : read_log(file, rest, error))
        return true;
    block_file_close(file);
    return false;
}

void block_file_close(struct block_file *file)
{
    free(file->name);
    free(file->blocks);
    *file = (struct block_file){0};
}

/* The number of blocks that sort before this type and key, or with `inclusive` not after them. */
static size_t rank_of(const struct block_file *file, uint32_t type, uint64_t key, bool inclusive)
{
    size_t low = 0, high = file->block_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct block *block = &file->blocks[middle];
        bool before = block->type != type ? block->type < type
                                          : block->key < key || (inclusive && block->key == key);
        if (before)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct block *find_keys(const struct block_file *file, uint32_t type, uint64_t lowest,
                                     uint64_t highest, size_t *count)
{
    size_t first = rank_of(file, type, lowest, false);
    size_t found = rank_of(file, type, highest, true) - first;
    if (count)
        *count = found;
    return found ? &file->blocks[first] : NULL;
}

const struct block *block_file_all(const struct block_file *file, uint32_t type, size_t *count)
{
    return find_keys(file, type, 0, UINT64_MAX, count);
}

const struct block *block_file_find(const struct block_file *file, uint32_t type, uint64_t key,
                                    size_t *count)
{
    return find_keys(file, type, key, key, count);
}

uint64_t block_file_room(const struct block_file *file, uint32_t type)
{
    size_t count;
    const struct block *blocks = block_file_all(file, type, &count);
    uint64_t stored = 0;
    for (size_t i = 0; i < count; i++)
        stored += blocks[i].encoded_size - MIN(blocks[i].encoded_size, MIN_BLOCK_SIZE);
    return stored * BLOCK_MAX_RATIO;
}

static bool block_fails(const struct block_file *file, uint32_t type, uint64_t key,
                        const char *problem, struct error *error)
{
    return error_set(error, EBADMSG, "%s is damaged: block %s %" PRIu64 " %s", file->name,
                     letters_of(type).text, key, problem);
}

bool block_file_read(const struct block_file *file, const struct block *block,
                     struct buffer *payload, struct error *error)
{
    const char *problem = block_decode(block, payload);
    return !problem || block_fails(file, block->type, block->key, problem, error);
}

bool block_file_invalid(const struct block_file *file, uint32_t type, uint64_t key,
                        struct error *error)
{
    return block_fails(file, type, key, "is missing or makes no sense", error);
}
