/* Reads what callgrind counted. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* Of every cache that callgrind simulates. */
enum { SIMULATED_LINE = 64 };

/* Each of these is its addresses, and then counts. */
struct execution {
    uint64_t address, count;
    uint64_t cache_lines;  /* that missed the first cache */
    uint64_t memory_lines; /* that missed the last one, or were written back from it */
};

struct jump {
    uint64_t target, source, count;
};

struct module_counts {
    GArray *executions, *jumps; /* sorted, without repeats */
};

/* Adds the files "counts*" of a folder to `modules`, which has an element for each of the
 * database's. They must be written with jumps, caches and write-backs, by instruction alone, and
 * uncompressed. */
bool callgrind_read(const struct database *db, const char *folder, struct module_counts *modules,
                    struct error *error);
