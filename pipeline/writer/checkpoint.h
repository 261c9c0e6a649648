/* Copies into a node file what has changed in an arena. */
#pragma once

#include "common/format/nodefile_writer.h"
#include "common/util/error.h"
#include "pipeline/writer/binaries.h"

/* One file, and what it holds so far. */
struct checkpoints;

/* Starts a file that replaces the one at `path`, and keeps that one's traces. */
struct checkpoints *checkpoints_create(const char *path, struct arena *arena, bool is_script,
                                       struct error *error);
void checkpoints_free(struct checkpoints *checkpoints);

enum checkpoint_kind {
    CHECKPOINT_TRACE, /* leaves out the thinned timelines, which are always written whole */
    CHECKPOINT_FULL,
    CHECKPOINT_LAST, /* seals the file */
};

/* After a failure, or the last checkpoint, only freeing is left. */
bool checkpoints_write(struct checkpoints *checkpoints, enum checkpoint_kind kind,
                       const struct node_info *info, const struct binaries *binaries,
                       struct error *error);

uint64_t checkpoints_size(const struct checkpoints *checkpoints);

/* The time of the latest sample on any timeline. */
uint64_t checkpoints_last_sample(struct arena *arena);
