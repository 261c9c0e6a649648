#include "struct/structure.h"

#include "common/containers/sorted.h"

enum { STRING_BLOCK_SIZE = 4096 };

struct structure *structure_new(void)
{
    struct structure *structure = g_new(struct structure, 1);
    *structure = (struct structure){
        .nodes = ARRAY_OF(struct scope_node),
        .spans = ARRAY_OF(struct address_span),
        .elsewhere = NO_SCOPE,
        .strings = g_string_chunk_new(STRING_BLOCK_SIZE),
        .adopted_strings = g_ptr_array_new_with_free_func((GDestroyNotify)g_string_chunk_free),
    };
    return structure;
}

void structure_free(struct structure *structure)
{
    if (!structure)
        return;
    g_free(structure->id);
    g_free(structure->warning);
    g_array_unref(structure->nodes);
    g_array_unref(structure->spans);
    if (structure->strings)
        g_string_chunk_free(structure->strings);
    g_ptr_array_unref(structure->adopted_strings);
    g_free(structure);
}

const struct readers *structure_readers(const struct structure *structure)
{
    return &structure->readers;
}

void structures_limit_readers(GPtrArray *structures, const struct readers *readers)
{
    for (guint i = 0; i < structures->len; i++)
        readers_intersect(&((struct structure *)structures->pdata[i])->readers, readers);
}

const char *structure_intern(struct structure *structure, const char *text)
{
    return g_string_chunk_insert_const(structure->strings, text);
}

uint32_t structure_add_scope(struct structure *structure, uint32_t parent, struct scope scope)
{
    struct scope_node node = {scope, parent};
    node.scope.name = scope.name ?: "";
    node.scope.file = scope.file ?: "";
    g_array_append_val(structure->nodes, node);
    return structure->nodes->len - 1;
}

void structure_add_span(struct structure *structure, uint64_t start, uint32_t size, uint32_t scope)
{
    GArray *spans = structure->spans;
    struct address_span *last =
        spans->len ? &g_array_index(spans, struct address_span, spans->len - 1) : NULL;
    if (last && last->scope == scope && last->start + last->size == start &&
        size <= UINT32_MAX - last->size)
        last->size += size;
    else
        g_array_append_vals(spans, &(struct address_span){start, size, scope}, 1);
}

static void append(struct structure *whole, struct structure *part)
{
    uint32_t base = whole->nodes->len;
    for (guint i = 0; i < part->nodes->len; i++) {
        uint32_t *parent = &g_array_index(part->nodes, struct scope_node, i).parent;
        if (*parent != NO_SCOPE)
            *parent += base;
    }
    for (guint i = 0; i < part->spans->len; i++)
        g_array_index(part->spans, struct address_span, i).scope += base;
    g_array_append_vals(whole->nodes, part->nodes->data, part->nodes->len);
    g_array_append_vals(whole->spans, part->spans->data, part->spans->len);
    g_ptr_array_add(whole->adopted_strings, g_steal_pointer(&part->strings));
}

void structure_join(struct structure *whole, struct structure **parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        append(whole, parts[i]);
        structure_free(parts[i]);
    }
    sort_by_address(whole->spans);
}

const char *structure_id(const struct structure *structure)
{
    return structure->id;
}

const char *structure_warning(const struct structure *structure)
{
    return structure->warning;
}

uint32_t structure_scope_count(const struct structure *structure)
{
    return structure->nodes->len;
}

const struct scope *structure_scope(const struct structure *structure, uint32_t scope)
{
    return &g_array_index(structure->nodes, struct scope_node, scope).scope;
}

uint32_t structure_parent(const struct structure *structure, uint32_t scope)
{
    return g_array_index(structure->nodes, struct scope_node, scope).parent;
}

uint32_t structure_find(const struct structure *structure, uint64_t address)
{
    size_t after = address == UINT64_MAX
                       ? structure->spans->len
                       : ARRAY_COUNT_BELOW(structure->spans, struct address_span, address + 1);
    if (after == 0)
        return structure->elsewhere;
    const struct address_span *span =
        &g_array_index(structure->spans, struct address_span, after - 1);
    return address - span->start < span->size ? span->scope : structure->elsewhere;
}
