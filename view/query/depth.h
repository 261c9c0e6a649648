/* The limit on writing out whole call paths, which in a chain grows with the square of its length.
 * Nothing else depends on a tree's depth. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"
#include "view/render/table.h"

/* So many frames, in all paths together, are written from any tree. */
enum { MAX_UNCHECKED_PATH_FRAMES = 1 << 28 };

/* Refuses more than that from a tree that is deeper than the collector makes them. */
bool depth_check_paths(const struct database *db, uint64_t frames, struct error *error);

/* The frames that the answer's columns of paths come to when they are written. */
uint64_t depth_count_path_frames(const struct answer *answer);
