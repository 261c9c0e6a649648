/* A limit on writing out whole call paths. For a tree that is one long chain, their total size
 * grows with the square of its depth. Nothing else limits a tree's depth. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"
#include "view/render/table.h"

/* This many frames, in all paths together, are written whatever the tree's depth. */
enum { MAX_UNCHECKED_PATH_FRAMES = 1 << 28 };

/* Fails if `frames` is more than that, and the tree is deeper than the collector makes them. */
bool depth_check_paths(const struct database *db, uint64_t frames, struct error *error);

/* The number of frames in the answer's path columns, once they are written out. */
uint64_t depth_count_path_frames(const struct answer *answer);
