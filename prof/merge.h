/* The first pass: the union of node files' trees of frames, with the sum at each.
 *
 * Everything is numbered in the order of its first appearance, file after file. So the survey of
 * all files equals the surveys of any consecutive runs of them, joined in order. A survey is saved
 * as a node file with one stream, and is joined by being surveyed. */
#pragma once

#include "common/util/error.h"
#include "prof/frames.h"
#include "prof/inputs.h"

struct survey {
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

struct survey *survey_new(void);
void survey_free(struct survey *survey);
typedef struct survey Survey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* Adds node files, on threads. One that cannot be read is left out, with a warning. */
bool survey_nodes(struct survey *survey, const char *directory, const struct input *inputs,
                  size_t count, struct error *error);

/* For each frame, whether it is worth a context: a node's tree also has call paths that nothing
 * was charged to. The caller frees it. */
bool *survey_live_frames(const struct survey *survey);

/* Fails if there is nothing to make a database of. */
bool survey_check(const struct survey *survey, struct error *error);

/* Keeps each warning once. */
G_GNUC_PRINTF(2, 3) void survey_warn(struct survey *survey, const char *format, ...);

/* Puts the nodes in order of rank, and the metrics in the order that `spec` asks for them. */
void survey_sort_nodes(struct survey *survey);
void survey_sort_metrics(struct survey *survey, const char *spec);

/* All but the list of nodes. */
bool survey_save(const struct survey *survey, const char *path, struct error *error);
bool survey_join(struct survey *survey, const char *path, struct error *error);

/* What a node's metrics and contexts are in a survey. Starts as {0}. */
struct survey_map {
    uint32_t *metric_of, *module_of, *name_of, *frame_of;
};
void survey_map_clear(struct survey_map *map);
#define AUTO_SURVEY_MAP __attribute__((cleanup(survey_map_clear))) struct survey_map

/* False if the survey lacks some of the node. Safe on several threads. */
bool survey_find(struct survey *survey, const struct input_node *node, struct survey_map *map);
