/* The peaks and bandwidths of this node. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "roofline/cpus.h"

struct roofs_request {
    const char *processor;    /* its model */
    struct cpu_choice choice; /* a processor for each thread */
    uint64_t memory;          /* the most that measuring may take; 0 for no limit */
    bool ignores_cache;       /* even if the user's cache has them */

    /* Roofs with one of these flaws are not kept. */
    bool was_busy;     /* other work disturbed the measuring */
    bool lacks_memory; /* a bandwidth is left out, since its data would not fit */
};

/* The roofs of roofline.json. Measuring them takes about three seconds. */
json_t *roofs_get(struct roofs_request *request);

/* The bytes that threads on these processors can keep in caches, together. */
uint64_t roofs_cache_capacity(const cpu_set_t *cpus);
