/* The structure file, as docs/formats.md describes it. */
#include <string.h>

#include "common/files/blocks.h"
#include "common/util/error.h"
#include "struct/structure.h"

enum {
    STRUCTURE_FILE = FOURCC('S', 'T', 'R', 'U'),
    BLOCK_BINARY = FOURCC('B', 'I', 'N', 'A'),
    BLOCK_SCOPES = FOURCC('S', 'C', 'O', 'P'),
    BLOCK_SPANS = FOURCC('S', 'P', 'A', 'N'),
    ITEMS_IN_BLOCK = 1 << 15,
    FACT_COUNT = sizeof(struct loop_facts) / sizeof(uint32_t),
};

/* Writes 0 and the text at its first use in a block, and after that only its number, from 1. */
static void put_text(struct buffer *out, GHashTable *numbers, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text));
    buffer_put_varint(out, number);
    if (number)
        return;
    buffer_put_string(out, text);
    g_hash_table_insert(numbers, (gpointer)text, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
}

static void put_scopes(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct structure *structure = data;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    AUTO_BUFFER record = {0};
    for (size_t i = first; i < end; i++) {
        const struct scope *scope = structure_scope(structure, i);
        uint32_t parent = structure_parent(structure, i);
        buffer_put_varint(&record, scope->kind);
        buffer_put_varint(&record, parent == NO_SCOPE ? 0 : i - parent);
        put_text(&record, numbers, scope->name);
        put_text(&record, numbers, scope->file);
        buffer_put_varint(&record, scope->line);
        buffer_put_varint(&record, scope->address);
        uint32_t facts[FACT_COUNT];
        memcpy(facts, &scope->loop, sizeof facts);
        for (size_t fact = 0; scope->kind == SCOPE_LOOP && fact < FACT_COUNT; fact++)
            buffer_put_varint(&record, facts[fact]);
        if (scope->kind == SCOPE_FUNCTION)
            buffer_put_varint(&record, scope->flags);
        buffer_put_record(out, &record);
    }
}

static void put_spans(struct buffer *out, const void *data, size_t first, size_t end)
{
    const struct structure *structure = data;
    struct address_span previous = {0};
    for (size_t i = first; i < end; i++) {
        struct address_span span = g_array_index(structure->spans, struct address_span, i);
        buffer_put_varint(out, span.start - previous.start - previous.size);
        buffer_put_varint(out, span.size);
        buffer_put_signed(out, (int64_t)span.scope - previous.scope);
        previous = span;
    }
}

bool structures_save(struct structure *const *structures, size_t count, const char *path,
                     struct error *error)
{
    struct readers readers = {0};
    for (size_t i = 0; i < count; i++)
        readers_intersect(&readers, &structures[i]->readers);
    g_autoptr(BlockWriter) writer = blocks_create(path, STRUCTURE_FILE, &readers, error);
    if (!writer)
        return false;
    AUTO_BUFFER payload = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_put_string(&payload, structures[i]->id);
        buffer_put_string(&payload, structures[i]->warning);
        buffer_put_varint(&payload, (uint32_t)(structures[i]->elsewhere + 1));
        block_writer_put(writer, BLOCK_BINARY, i, &payload);
        blocks_put_series(writer, (struct series){BLOCK_SCOPES, i, 0, structures[i]->nodes->len,
                                                  ITEMS_IN_BLOCK, put_scopes, structures[i]});
        blocks_put_series(writer, (struct series){BLOCK_SPANS, i, 0, structures[i]->spans->len,
                                                  ITEMS_IN_BLOCK, put_spans, structures[i]});
    }
    return blocks_seal(writer, error);
}

static const char *take_text(struct cursor *in, struct structure *structure, GPtrArray *texts)
{
    uint64_t number = cursor_below(in, texts->len + 1);
    if (number == 0)
        g_ptr_array_add(texts, g_string_chunk_insert(structure->strings, cursor_string(in)));
    return texts->pdata[(number ?: texts->len) - 1];
}

/* The nesting that scope.h describes. */
static bool can_hold(const struct structure *structure, uint32_t parent, uint64_t kind)
{
    if (parent == NO_SCOPE)
        return kind == SCOPE_FUNCTION;
    if (structure_scope(structure, parent)->kind == SCOPE_LINE)
        return kind == SCOPE_INLINE;
    return kind == SCOPE_INLINE || kind == SCOPE_LOOP || kind == SCOPE_LINE;
}

static void take_scopes(struct cursor *in, struct structure *structure)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    while (cursor_left(in)) {
        struct cursor record = cursor_record(in);
        uint32_t index = structure->nodes->len;
        struct scope scope = {.kind = cursor_below(&record, SCOPE_LINE + 1)};
        uint32_t back = cursor_below(&record, index + 1);
        uint32_t parent = back ? index - back : NO_SCOPE;
        scope.name = take_text(&record, structure, texts);
        scope.file = take_text(&record, structure, texts);
        scope.line = cursor_varint(&record);
        scope.address = cursor_varint(&record);
        uint32_t facts[FACT_COUNT] = {0};
        for (size_t fact = 0; scope.kind == SCOPE_LOOP && fact < FACT_COUNT; fact++)
            facts[fact] = cursor_varint(&record);
        memcpy(&scope.loop, facts, sizeof facts);
        if (scope.kind == SCOPE_FUNCTION)
            scope.flags = cursor_left(&record) ? cursor_varint(&record)
                                               : scope_derive_flags(&scope) & SCOPE_FLAG_STRIPPED;
        if (record.failed || !can_hold(structure, parent, scope.kind))
            cursor_fail(in);
        structure_add_scope(structure, parent, scope);
    }
}

static void take_spans(struct cursor *in, struct structure *structure)
{
    GArray *spans = structure->spans;
    for (struct address_span span = {0}; cursor_left(in);) {
        span.start += span.size + cursor_varint(in);
        span.size = cursor_below(in, UINT32_MAX + 1ULL);
        span.scope += (uint32_t)cursor_signed(in);
        if (span.scope >= structure->nodes->len ||
            (spans->len &&
             span.start <= g_array_index(spans, struct address_span, spans->len - 1).start))
            cursor_fail(in);
        g_array_append_val(spans, span);
    }
}

static void take_binary(struct cursor *in, struct structure *structure)
{
    g_free(structure->id);
    g_free(structure->warning);
    structure->id = g_strdup(cursor_string(in));
    const char *warning = cursor_string(in);
    structure->warning = *warning ? g_strdup(warning) : NULL;
    structure->elsewhere = cursor_below(in, structure->nodes->len + 1) - 1;
}

static bool take_blocks(const struct block_file *file, uint32_t type, uint64_t key,
                        void (*take)(struct cursor *, struct structure *),
                        struct structure *structure, struct error *error)
{
    size_t count;
    const struct block *blocks = block_file_find(file, type, key, &count);
    AUTO_BUFFER payload = {0};
    for (size_t i = 0; blocks && i < count; i++) {
        if (!block_file_read(file, &blocks[i], &payload, error))
            return false;
        struct cursor in = cursor_over(payload.data, payload.size);
        take(&in, structure);
        if (in.failed)
            return block_file_invalid(file, type, key, error);
    }
    return true;
}

static bool take_structures(const struct block_file *file, GPtrArray *structures,
                            struct error *error)
{
    if (!file->sealed)
        return error_set(error, EBADMSG,
                         "%s is incomplete; write it again with `profile-hpc struct`", file->name);
    size_t count;
    const struct block *binaries = block_file_all(file, BLOCK_BINARY, &count);
    for (size_t i = 0; binaries && i < count; i++) {
        uint64_t key = binaries[i].key;
        if (key != i)
            return block_file_invalid(file, BLOCK_BINARY, key, error);
        struct structure *structure = structure_new();
        g_ptr_array_add(structures, structure);
        if (!take_blocks(file, BLOCK_SCOPES, key, take_scopes, structure, error) ||
            !take_blocks(file, BLOCK_SPANS, key, take_spans, structure, error) ||
            !take_blocks(file, BLOCK_BINARY, key, take_binary, structure, error))
            return false;
    }
    return true;
}

GPtrArray *structures_load(GBytes *bytes, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) structures =
        g_ptr_array_new_with_free_func((GDestroyNotify)structure_free);
    __attribute__((cleanup(block_file_close))) struct block_file file = {0};
    if (block_file_open(&file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                        STRUCTURE_FILE, name, error) &&
        take_structures(&file, structures, error))
        return g_steal_pointer(&structures);
    return NULL;
}
