/* The node files that a reduction starts from. */
#pragma once

#include <limits.h>

#include "common/database/database.h"
#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"

/* Holds no pointers, so workers can pass it on. */
struct input {
    char file[sizeof RESULT_NODES + NAME_MAX + 1]; /* its name in the result */
    uint64_t size;
    int64_t written; /* seconds since the epoch */

    /* merge_add_nodes fills in the rest. */
    uint64_t origin; /* on the clock that all nodes share */
    uint32_t first_rank, task_count;
};

/* struct input, in order of name. Fails if there is none. Opens no node file. */
GArray *inputs_list(const char *directory, struct error *error);
/* Differs when a file is added, grows or is compacted. */
uint64_t inputs_fingerprint(const GArray *inputs);
uint64_t inputs_size(const GArray *inputs);

/* A node file of the database that is not among the inputs, or NULL. */
const char *inputs_find_missing(const GArray *inputs, const struct database *db);

/* Whether the measurements belong to the user who runs this. */
bool inputs_owned_by_user(const char *directory);

/* Starts as {0}. */
struct input_node {
    GBytes *bytes;
    struct node_file *file;
    const struct node_tables *tables;
    struct buffer buffer;
    const struct node_context *contexts; /* after input_node_read_contexts */
};
#define AUTO_INPUT_NODE __attribute__((cleanup(input_node_clear))) struct input_node

bool input_node_open(struct input_node *node, const char *directory, const char *file,
                     struct error *error);
bool input_node_read_contexts(struct input_node *node, struct error *error);
void input_node_clear(struct input_node *node);
