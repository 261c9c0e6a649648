/* An input is, to the end, for each file: its name, its kind of block file or 0, and a record of
 * its parts. A part is a block's type, key and payload. A plain file is one such payload. */
#include "tests/fuzz/fuzz.h"

#include <fts.h>

#include "common/files/output.h"
#include "common/files/result.h"
#include "common/format/blockfile_format.h"
#include "common/format/layout.h"

enum { MAX_GROWTH = 256 };

struct file {
    const char *name;
    uint32_t kind;
    struct cursor parts;
};

struct part {
    uint32_t type;
    uint64_t key;
    struct cursor payload;
};

static bool take_file(struct cursor *input, struct file *file)
{
    file->name = cursor_string(input);
    file->kind = cursor_varint(input);
    file->parts = cursor_record(input);
    return !input->failed;
}

static void put_file(struct buffer *input, struct file file, struct buffer *parts)
{
    buffer_put_string(input, file.name);
    buffer_put_varint(input, file.kind);
    buffer_put_record(input, parts);
}

static bool take_part(struct cursor *parts, struct part *part)
{
    part->type = cursor_varint(parts);
    part->key = cursor_varint(parts);
    part->payload = cursor_record(parts);
    return !parts->failed;
}

static void put_part(struct buffer *parts, uint32_t type, uint64_t key, const void *payload,
                     size_t size)
{
    buffer_put_varint(parts, type);
    buffer_put_varint(parts, key);
    buffer_put_varint(parts, size);
    buffer_put(parts, payload, size);
}

static void add_file(struct buffer *input, const char *path, const char *name)
{
    g_autoptr(GBytes) bytes = file_map(path, NULL);
    struct cursor rest = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    struct file file = {.name = name};
    AUTO_BUFFER parts = {0};
    AUTO_BUFFER payload = {0};
    if (g_str_has_suffix(name, BLOCK_FILE_SUFFIX)) {
        cursor_take(&rest, MAGIC_SIZE);
        file.kind = cursor_fixed(&rest, 4);
        cursor_take(&rest, 4);
        for (struct block block; block_take(&rest, &block) && block.type != BLOCK_INDEX;)
            if (block.type != BLOCK_COMMIT && !block_decode(&block, &payload))
                put_part(&parts, block.type, block.key, payload.data, payload.size);
    } else {
        put_part(&parts, 0, 0, rest.at, cursor_left(&rest));
    }
    put_file(input, file, &parts);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void input_from_folder(struct buffer *input, const char *folder)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, by_name);
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            add_file(input, entry->fts_path, entry->fts_path + strlen(folder));
    fts_close(walk);
}

static void write_file(struct file file, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, file.name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0777);
    struct part part;
    if (!file.kind) {
        if (take_part(&file.parts, &part))
            g_assert(
                output_file(folder, file.name, part.payload.at, cursor_left(&part.payload), NULL));
        return;
    }
    struct block_writer *writer = block_writer_create(path, file.kind, NULL);
    AUTO_BUFFER payload = {0};
    while (take_part(&file.parts, &part)) {
        buffer_put(&payload, part.payload.at, cursor_left(&part.payload));
        block_writer_put(writer, part.type, part.key, &payload);
    }
    g_assert(block_writer_seal(writer, NULL));
    block_writer_free(writer);
}

void input_to_folder(struct cursor input, const char *folder)
{
    for (struct file file; take_file(&input, &file);)
        write_file(file, folder);
}

static size_t below(GRand *random, size_t limit)
{
    return limit ? g_rand_int(random) % limit : 0;
}

/* Changes of single bytes hardly ever make a large varint, since it is longer than the one that it
 * replaces. This does, and guesses which of the bytes before it are the lengths of its records. */
static void put_extreme(struct buffer *payload, GRand *random)
{
    size_t at = below(random, payload->size);
    struct cursor rest = cursor_over(payload->data, payload->size);
    cursor_take(&rest, at);
    cursor_varint(&rest);
    AUTO_BUFFER changed = {0};
    buffer_put(&changed, payload->data, at);
    unsigned bits = (unsigned[]){0, 16, 31, 32, 53, 63, 64, 64}[below(random, 8)];
    buffer_put_varint(&changed, (bits < 64 ? 1ULL << bits : 0) - below(random, 3));
    buffer_put(&changed, rest.at, cursor_left(&rest));
    for (size_t length = at; length-- > 0 && at - length < 0x80;) {
        size_t end = length + 1 + changed.data[length];
        if (end > at && end <= payload->size && changed.data[length] < 0x80 && !below(random, 3))
            changed.data[length] += changed.size - payload->size;
    }
    payload->size = 0;
    buffer_put(payload, changed.data, changed.size);
}

static void put_mutated(struct buffer *parts, struct part part, GRand *random, byte_mutator *mutate)
{
    AUTO_BUFFER payload = {0};
    buffer_reserve(&payload, cursor_left(&part.payload) + MAX_GROWTH);
    buffer_put(&payload, part.payload.at, cursor_left(&part.payload));
    size_t choice = below(random, 32);
    if (choice == 0)
        return;
    if (part.type && choice == 1)
        put_part(parts, part.type, part.key, payload.data, payload.size);
    if (part.type && choice == 2)
        part.key += below(random, 2) ? 1 : -1;
    else if (part.type && choice >= 20)
        put_extreme(&payload, random);
    else
        payload.size = mutate(payload.data, payload.size, payload.size + MAX_GROWTH);
    put_part(parts, part.type, part.key, payload.data, payload.size);
}

static void mutate_parts(struct buffer *out, struct cursor parts, GRand *random,
                         byte_mutator *mutate)
{
    struct part part;
    size_t count = 0;
    for (struct cursor rest = parts; take_part(&rest, &part);)
        count++;
    for (size_t victim = below(random, count); take_part(&parts, &part); victim--)
        if (victim)
            put_part(out, part.type, part.key, part.payload.at, cursor_left(&part.payload));
        else
            put_mutated(out, part, random, mutate);
}

/* The first file, which is the one that the others hang on, gets half of all changes. Names never
 * change, so that nothing is written outside CASE. */
void input_mutate(struct buffer *input, GRand *random, byte_mutator *mutate)
{
    AUTO_BUFFER before = *input;
    AUTO_BUFFER parts = {0};
    *input = (struct buffer){0};
    struct cursor files = cursor_over(before.data, before.size);
    struct file file;
    size_t count = 0;
    for (struct cursor rest = files; take_file(&rest, &file);)
        count++;
    size_t victim = below(random, 2) ? below(random, count) : 0;
    for (; take_file(&files, &file); victim--) {
        if (victim)
            buffer_put(&parts, file.parts.at, cursor_left(&file.parts));
        else
            mutate_parts(&parts, file.parts, random, mutate);
        put_file(input, file, &parts);
    }
}
