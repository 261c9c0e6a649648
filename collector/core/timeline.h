/* A stream's thinned timeline, and with `trace` its ring of every sample. */
#pragma once

#include "collector/core/stream.h"

void timeline_add_point(struct stream *stream, struct point point);

/* An empty array of points. NULL if there is no room. */
struct arena_points *timeline_allocate(uint32_t capacity, arena_offset *offset);
