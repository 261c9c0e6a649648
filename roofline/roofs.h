/* The peaks and bandwidths of this node. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sched.h>
#include <stdbool.h>

/* The roofs of roofline.json, for that many threads on the first of `cpus`. They come from the
 * user's cache if it has them for this model of processor, unless `afresh`. Measuring takes about
 * three seconds, and sets `was_busy` if other work disturbed it; such roofs are not kept. */
json_t *roofs_get(const char *processor, unsigned threads, const cpu_set_t *cpus, bool afresh,
                  bool *was_busy);
