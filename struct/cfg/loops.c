/* Loops are found in one depth-first search, by the method of Wei, Mao, Zou and Chen, "A New
 * Algorithm for Identifying Loops in Decompilation" (2007). */
#include "struct/cfg/loops.h"

struct basic_block {
    uint32_t first, end; /* instructions */
    uint32_t first_successor, successor_count, successors_done;
    uint32_t header;   /* of the innermost loop around it, other than its own; or NONE */
    uint32_t position; /* on the search's current path, from 1; else 0 */
    uint32_t loop;
    uint32_t depth;
    bool is_seen, is_header;
};

/* The last block is the hub. */
struct graph {
    struct basic_block *blocks;
    uint32_t block_count;
    uint32_t *block_of, *successors;
    uint32_t *order, seen_count; /* the blocks as the search meets them */
    uint32_t *path;
};

static void graph_free(struct graph *graph)
{
    g_free(graph->blocks);
    g_free(graph->block_of);
    g_free(graph->successors);
    g_free(graph->order);
    g_free(graph->path);
}

static bool begins_block(const struct code *code, uint32_t index)
{
    return index == 0 || index == code->entry || index == code->count ||
           code->first_into[index] != NONE || code->instructions[index - 1].flow >= FLOW_BRANCH ||
           !code_continues(code, index - 1);
}

static void find_blocks(struct graph *graph, const struct code *code)
{
    graph->block_of = g_new(uint32_t, code->count + 1);
    for (uint32_t i = 0; i <= code->count; i++) {
        graph->block_count += begins_block(code, i);
        graph->block_of[i] = graph->block_count - 1;
    }
    graph->blocks = g_new0(struct basic_block, graph->block_count);
    for (uint32_t i = code->count + 1; i-- > 0;) {
        struct basic_block *block = &graph->blocks[graph->block_of[i]];
        block->first = i;
        block->end = block->end ?: MIN(i + 1, code->count);
        block->header = block->loop = NONE;
    }
}

static void add_successor(struct graph *graph, uint32_t from, uint32_t to)
{
    struct basic_block *block = &graph->blocks[graph->block_of[from]];
    graph->successors[block->first_successor + block->successor_count++] = graph->block_of[to];
}

static void find_successors(struct graph *graph, const struct code *code)
{
    for (guint e = 0; e < code->edges->len; e++)
        graph->blocks[graph->block_of[code_edge(code, e)->from]].successor_count++;
    graph->successors = g_new(uint32_t, code->edges->len + graph->block_count);
    for (uint32_t b = 0, used = 0; b < graph->block_count; b++) {
        struct basic_block *block = &graph->blocks[b];
        block->first_successor = used;
        used += block->successor_count + 1;
        block->successor_count = 0;
        if (block->first < block->end && code_continues(code, block->end - 1))
            add_successor(graph, block->first, block->end);
    }
    for (guint e = 0; e < code->edges->len; e++)
        add_successor(graph, code_edge(code, e)->from, code_edge(code, e)->to);
}

/* Inserts `header` into a block's chain of headers, which stays ordered by position on the path. */
static void add_header(struct basic_block *blocks, uint32_t block, uint32_t header)
{
    while (header != NONE && block != header) {
        uint32_t known = blocks[block].header;
        if (known == NONE || blocks[known].position < blocks[header].position) {
            blocks[block].header = header;
            block = header;
            header = known;
        } else {
            block = known;
        }
    }
}

static void visit_seen_block(struct basic_block *blocks, uint32_t from, uint32_t to)
{
    if (blocks[to].position)
        blocks[to].is_header = true;
    /* Headers that have left the path are those of loops that this edge enters from the side. */
    while (to != NONE && !blocks[to].position)
        to = blocks[to].header;
    add_header(blocks, from, to);
}

static void enter(struct graph *graph, uint32_t block, uint32_t *length)
{
    graph->order[graph->seen_count++] = graph->path[(*length)++] = block;
    graph->blocks[block].position = *length;
    graph->blocks[block].is_seen = true;
}

static void search_from(struct graph *graph, uint32_t root)
{
    uint32_t length = 0;
    enter(graph, root, &length);
    while (length > 0) {
        uint32_t current = graph->path[length - 1];
        struct basic_block *block = &graph->blocks[current];
        if (block->successors_done == block->successor_count) {
            block->position = 0;
            if (--length > 0)
                add_header(graph->blocks, graph->path[length - 1], block->header);
            continue;
        }
        uint32_t next = graph->successors[block->first_successor + block->successors_done++];
        if (graph->blocks[next].is_seen)
            visit_seen_block(graph->blocks, current, next);
        else
            enter(graph, next, &length);
    }
}

static void number_loops(struct graph *graph, struct machine_loops *found)
{
    found->loops = g_new(struct machine_loop, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct basic_block *block = &graph->blocks[graph->order[i]];
        if (block->header != NONE) {
            block->loop = graph->blocks[block->header].loop;
            block->depth = graph->blocks[block->header].depth;
        }
        if (!block->is_header || block->depth == MAX_LOOP_DEPTH)
            continue;
        /* The hub has no instruction, so the first of its targets stands in. */
        bool is_hub = block->first == block->end;
        uint32_t head =
            is_hub ? graph->blocks[graph->successors[block->first_successor]].first : block->first;
        found->loops[found->count] = (struct machine_loop){.parent = block->loop, .head = head};
        block->loop = found->count++;
        block->depth++;
    }
}

static bool is_inside(const struct machine_loops *found, uint32_t inner, uint32_t outer)
{
    while (inner != NONE && inner > outer)
        inner = found->loops[inner].parent;
    return inner == outer;
}

static bool controls_loop(const struct graph *graph, const struct machine_loops *found,
                          const struct basic_block *block)
{
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const struct basic_block *next =
            &graph->blocks[graph->successors[block->first_successor + i]];
        if (next->first == found->loops[block->loop].head ||
            !is_inside(found, next->loop, block->loop))
            return true;
    }
    return false;
}

static void label_instructions(const struct graph *graph, const struct code *code,
                               struct machine_loops *found)
{
    found->innermost = g_new(uint32_t, code->count);
    found->controls = g_new0(bool, code->count);
    for (uint32_t b = 0; b + 1 < graph->block_count; b++) {
        const struct basic_block *block = &graph->blocks[b];
        for (uint32_t i = block->first; i < block->end; i++)
            found->innermost[i] = block->loop;
        enum control_flow flow = code->instructions[block->end - 1].flow;
        if (block->loop != NONE && (flow == FLOW_BRANCH || flow == FLOW_RETURN_IF))
            found->controls[block->end - 1] =
                block->successor_count < 2 || controls_loop(graph, found, block);
    }
}

struct machine_loops machine_loops_find(struct code *code)
{
    struct machine_loops found = {0};
    if (!code_connect(code))
        return found;
    __attribute__((cleanup(graph_free))) struct graph graph = {0};
    find_blocks(&graph, code);
    find_successors(&graph, code);

    graph.order = g_new(uint32_t, graph.block_count);
    graph.path = g_new(uint32_t, graph.block_count);
    search_from(&graph, graph.block_of[code->entry]);
    /* Exception handlers, and whatever else the entry does not visibly reach. */
    for (uint32_t b = 0; b < graph.block_count; b++)
        if (!graph.blocks[b].is_seen)
            search_from(&graph, b);

    number_loops(&graph, &found);
    if (found.count)
        label_instructions(&graph, code, &found);
    return found;
}

void machine_loops_free(struct machine_loops *loops)
{
    g_free(loops->loops);
    g_free(loops->innermost);
    g_free(loops->controls);
}
