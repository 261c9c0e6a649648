/* One function's instructions, and the jumps between them. */
#pragma once

#include "struct/elf/binary.h"

/* Falling through to the next instruction makes no edge. */
struct code_edge {
    uint32_t from, to;
    uint32_t next_into; /* another edge with the same `to`, or NONE */
};

/* Where the targets of computed jumps cannot be worked out, they all lead to an artificial
 * instruction, the hub, which leads on to all that nothing else reaches. Its index is `count`. */
struct code {
    const struct elf_binary *binary;
    struct instruction *instructions; /* in order of address */
    uint32_t count;
    uint32_t entry;
    GArray *edges;
    uint32_t *first_into; /* for each instruction and the hub: an edge, or NONE */
};
#define AUTO_CODE __attribute__((cleanup(code_free))) struct code

/* Decodes a function's hot and cold regions, without edges. */
struct code code_decode(const struct elf_binary *binary, const struct code_region *function);
void code_free(struct code *code);
/* Decodes the instruction at `address`, and moves both that and `bytes` past it. */
struct instruction code_next(const struct elf_binary *binary, struct cursor *bytes,
                             uint64_t *address);
struct cursor code_bytes_of(const struct elf_binary *binary, const struct code_region *region);

/* The index of the instruction that holds an address, or NONE. */
uint32_t code_at(const struct code *code, uint64_t address);
bool code_is_padding(const struct code *code);
/* Whether control passes from an instruction to the one with the next index. */
bool code_continues(const struct code *code, uint32_t index);

/* Finds the edges. Returns false, without them, if there can be no loop. */
bool code_connect(struct code *code);
void code_add_edge(struct code *code, uint32_t from, uint32_t to);

static inline const struct code_edge *code_edge(const struct code *code, uint32_t index)
{
    return &g_array_index(code->edges, struct code_edge, index);
}
