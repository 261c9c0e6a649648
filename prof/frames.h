/* A tree that finds a child by its parent and its frame, and numbers its contexts in the order of
 * their arrival. */
#pragma once

#include "common/format/nodefile.h"

#define NO_CONTEXT UINT32_MAX

struct frame_tree {
    struct node_context *contexts;
    uint32_t count;
    uint32_t *table; /* of contexts; the root marks an empty place */
    uint32_t mask;
};

/* Starts with the root alone. */
void frame_tree_init(struct frame_tree *tree);
void frame_tree_clear(struct frame_tree *tree);

/* Returns the context that is like this one, after adding it if there was none. */
uint32_t frame_tree_add(struct frame_tree *tree, struct node_context context);

/* Where the context is in the table, or would go. */
static inline uint32_t *frame_tree_place(const struct frame_tree *tree, struct node_context context)
{
    uint64_t hash = (context.address ^ (uint64_t)context.module << 48) * 0x9e3779b97f4a7c15;
    hash = ((hash ^ hash >> 29) + context.parent) * 0xbf58476d1ce4e5b9;
    for (uint32_t at = hash >> 32;; at++) {
        uint32_t *position = &tree->table[at & tree->mask];
        const struct node_context *there = &tree->contexts[*position];
        if (*position == ROOT_CONTEXT ||
            (there->parent == context.parent && there->address == context.address &&
             there->module == context.module))
            return position;
    }
}

static inline uint32_t frame_tree_find(const struct frame_tree *tree, struct node_context context)
{
    uint32_t found = *frame_tree_place(tree, context);
    return found == ROOT_CONTEXT ? NO_CONTEXT : found;
}
