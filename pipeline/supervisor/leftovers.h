/* Stations that stay behind on a node when a run is killed, or its result cannot be written. */
#pragma once

#include "pipeline/supervisor/station.h"

/* Writes out and removes this user's leftovers. With a `key`, only those of that run, which is
 * known to be over. Returns how many could not be written, and reports each on stderr. */
unsigned leftovers_collect(const char *local_dir, const char *key);

/* Collects what lies beside a station, in a child that does not hold that station's pen. */
void leftovers_sweep(const struct station *station, int pen);
