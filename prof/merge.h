/* Pass 1 of the reduction: merges the node files' calling context trees (CCTs) into one tree of
 * frames, with each metric's sum at each frame.
 *
 * Everything is numbered in order of first appearance, file after file. So merging all files gives
 * the same tree as merging consecutive runs of them, and then merging the results in order. Workers
 * rely on that. They pass a merged tree on as a node file with one stream. */
#pragma once

#include "common/util/error.h"
#include "prof/frames.h"
#include "prof/inputs.h"
#include "prof/sums.h"

struct merged_metric {
    struct metric metric;     /* as in the node files, so its scale lacks `divisor` */
    uint64_t divisor;         /* see database_divide; 1 until merge_rescale raises it */
    uint64_t total;           /* UINT64_MAX if it overflowed */
    struct context_sums sums; /* by frame */
};

struct merged_cct {
    GArray *nodes;   /* struct input, of the files that could be read */
    GArray *metrics; /* struct merged_metric */
    GArray *modules; /* struct node_module */
    GArray *names;   /* struct node_name */
    GPtrArray *warnings;
    bool imported; /* `import` wrote a node file, so names and paths come from another tool */
    struct intern_table frames;

    /* Private to merge.c. `strings` holds one copy of each text, so keys can hold its address. */
    GHashTable *strings;
    struct intern_table metric_keys, module_keys, name_keys;
    GRWLock lock;
};

static inline struct merged_metric *merge_metric(const struct merged_cct *merged, uint32_t metric)
{
    return &g_array_index(merged->metrics, struct merged_metric, metric);
}

struct merged_cct *merge_new(void);
void merge_free(struct merged_cct *merged);
typedef struct merged_cct MergedCct;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedCct, merge_free)

/* Adds node files, on threads. One that cannot be read is left out, with a warning. */
bool merge_add_nodes(struct merged_cct *merged, const char *directory, const struct input *inputs,
                     size_t count, struct error *error);

/* Whether some metric's total does not fit in 64 bits. */
bool merge_overflowed(const struct merged_cct *merged);

/* Raises the divisor of each metric that overflowed, and forgets all sums and nodes. The caller
 * then adds the nodes again. Fails if a metric's scale cannot grow further. */
bool merge_rescale(struct merged_cct *merged, struct error *error);

/* For each frame, whether it gets a context in the database: a node's tree also has call paths
 * without any value. The caller frees it. */
bool *merge_live_frames(const struct merged_cct *merged);

/* Fails if there is nothing to make a database of. */
bool merge_check(const struct merged_cct *merged, struct error *error);

/* Adds a warning, unless the same one is there already. */
G_GNUC_PRINTF(2, 3) void merge_warn(struct merged_cct *merged, const char *format, ...);

/* Puts the nodes in order of rank, and the metrics in the order that `spec` asks for them. */
void merge_sort_nodes(struct merged_cct *merged);
void merge_sort_metrics(struct merged_cct *merged, const char *spec);

/* Writes all but the nodes and the divisors to a file, or adds what such a file holds. */
bool merge_save(const struct merged_cct *merged, const char *path, struct error *error);
bool merge_join(struct merged_cct *merged, const char *path, struct error *error);

/* From a node file's indexes to those of the merged tree. Starts as {0}. */
struct merge_map {
    uint32_t *metric_of, *module_of, *name_of, *frame_of;
};
void merge_map_clear(struct merge_map *map);
#define AUTO_MERGE_MAP __attribute__((cleanup(merge_map_clear))) struct merge_map

/* Fills in `map`. False if some of the node is not in the merged tree; those entries are
 * INTERN_ABSENT. Safe on several threads. */
bool merge_find_node(struct merged_cct *merged, const struct input_node *node,
                     struct merge_map *map);
