#include "prof/frames.h"

#include <glib.h>

enum { FIRST_TABLE_SIZE = 1024 };

/* The table is at most half full, and there is room for as many contexts. */
static void resize(struct frame_tree *tree, size_t table_size)
{
    g_free(tree->table);
    tree->table = g_new0(uint32_t, table_size);
    tree->mask = table_size - 1;
    tree->contexts = g_renew(struct node_context, tree->contexts, table_size / 2);
    for (uint32_t c = 1; c < tree->count; c++)
        *frame_tree_place(tree, tree->contexts[c]) = c;
}

void frame_tree_init(struct frame_tree *tree)
{
    *tree = (struct frame_tree){.count = 1};
    resize(tree, FIRST_TABLE_SIZE);
    tree->contexts[ROOT_CONTEXT] = (struct node_context){0};
}

void frame_tree_clear(struct frame_tree *tree)
{
    g_free(tree->contexts);
    g_free(tree->table);
    *tree = (struct frame_tree){0};
}

uint32_t frame_tree_add(struct frame_tree *tree, struct node_context context)
{
    if (tree->count > tree->mask / 2)
        resize(tree, 2 * ((size_t)tree->mask + 1));
    uint32_t *position = frame_tree_place(tree, context);
    if (*position == ROOT_CONTEXT) {
        *position = tree->count++;
        tree->contexts[*position] = context;
    }
    return *position;
}
