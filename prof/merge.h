/* The first pass: the union of node files' trees of frames, with the sum at each.
 *
 * Everything is numbered in the order of its first appearance, file after file. So the survey of
 * all files equals the surveys of any consecutive runs of them, joined in order. A survey is saved
 * as a node file with one stream, and is joined by being surveyed. */
#pragma once

#include "common/util/error.h"
#include "prof/frames.h"
#include "prof/inputs.h"

struct merged_cct {
    GArray *nodes;   /* struct input, of the files that could be read */
    GArray *metrics; /* struct metric */
    GArray *modules; /* struct node_module */
    GArray *names;   /* struct node_name */
    GPtrArray *warnings;
    bool imported; /* `import` wrote a node file, so names and paths come from another tool */
    struct frame_tree frames;
    GPtrArray *sums; /* for each metric a GArray of uint64_t by frame, which may end early */

    GHashTable *known; /* from a text that tells an entry of any table apart, to its index */
    GStringChunk *strings;
    GRWLock lock;
};

/* Sums saturate, so that the one check for overflow can wait for the whole tree. */
static inline void add_saturating(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = UINT64_MAX;
}

struct merged_cct *merge_new(void);
void merge_free(struct merged_cct *merged);
typedef struct merged_cct MergedCct;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedCct, merge_free)

/* Adds node files, on threads. One that cannot be read is left out, with a warning. */
bool merge_add_nodes(struct merged_cct *merged, const char *directory, const struct input *inputs,
                     size_t count, struct error *error);

/* For each frame, whether it is worth a context: a node's tree also has call paths that nothing
 * was charged to. The caller frees it. */
bool *merge_live_frames(const struct merged_cct *merged);

/* Fails if there is nothing to make a database of. */
bool merge_check(const struct merged_cct *merged, struct error *error);

/* Keeps each warning once. */
G_GNUC_PRINTF(2, 3) void merge_warn(struct merged_cct *merged, const char *format, ...);

/* Puts the nodes in order of rank, and the metrics in the order that `spec` asks for them. */
void merge_sort_nodes(struct merged_cct *merged);
void merge_sort_metrics(struct merged_cct *merged, const char *spec);

/* All but the list of nodes. */
bool merge_save(const struct merged_cct *merged, const char *path, struct error *error);
bool merge_join(struct merged_cct *merged, const char *path, struct error *error);

/* What a node's metrics and contexts are in a survey. Starts as {0}. */
struct merge_map {
    uint32_t *metric_of, *module_of, *name_of, *frame_of;
};
void merge_map_clear(struct merge_map *map);
#define AUTO_MERGE_MAP __attribute__((cleanup(merge_map_clear))) struct merge_map

/* False if the survey lacks some of the node. Safe on several threads. */
bool merge_find_node(struct merged_cct *merged, const struct input_node *node,
                     struct merge_map *map);
