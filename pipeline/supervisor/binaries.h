/* The binaries that samples ran through. Each is held open from when it is first seen, so that it
 * can be kept in the result even if it is then deleted or replaced. */
#pragma once

#include "common/binary_id.h"
#include "common/bytes.h"
#include "pipeline/supervisor/station.h"

struct binary {
    char *path; /* NULL for an id that is not in use */
    char id[BINARY_ID_SIZE];
    int file;       /* -1 if it could not be opened */
    bool is_secure; /* it has been kept, or cannot be */
};

struct binaries {
    struct buffer table; /* struct binary, by module id */
    uint32_t count;
};

static inline struct binary *binaries_at(const struct binaries *binaries, uint32_t module)
{
    struct binary *table = (struct binary *)binaries->table.data;
    return module < binaries->count && table[module].path ? &table[module] : NULL;
}

/* Opens the modules that the arena has gained. */
void binaries_notice(struct binaries *binaries, struct arena *arena);

/* Copies into the result those that `finish` might not find where they were. */
void binaries_keep(struct binaries *binaries, struct station *station);

void binaries_free(struct binaries *binaries);
