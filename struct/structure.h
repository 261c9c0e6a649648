/* The inside of a structure, for the code that builds, saves and loads it. */
#pragma once

#include "struct/struct.h"

struct scope_node {
    struct scope scope;
    uint32_t parent;
};

struct address_span {
    uint64_t start;
    uint32_t size, scope;
};

struct structure {
    char *id, *warning;
    struct readers readers;
    GArray *nodes;
    GArray *spans;      /* in order, once the structure is complete */
    uint32_t elsewhere; /* the scope of addresses in no span */
    GStringChunk *strings;
    GPtrArray *adopted_strings; /* GStringChunk, of the parts that were appended */
};

struct structure *structure_new(void);
/* Equal texts give one pointer, which lives as long as the structure. */
const char *structure_intern(struct structure *structure, const char *text);
uint32_t structure_add_scope(struct structure *structure, uint32_t parent, struct scope scope);
void structure_add_span(struct structure *structure, uint64_t start, uint32_t size, uint32_t scope);
/* Takes and frees the parts, each a struct structure, and puts the spans in order. */
void structure_join(struct structure *whole, struct structure **parts, size_t count);
