/* Reads what callgrind counted. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

/* The line size, in bytes, of every cache that callgrind simulates. */
enum { CALLGRIND_LINE_SIZE = 64 };

/* In these two structs the addresses come before the counts, which merge_repeats relies on. */
struct execution {
    uint64_t address, count;
    uint64_t cache_lines;  /* that missed the first cache */
    uint64_t memory_lines; /* that missed the last one, or were written back from it */
};

struct jump {
    uint64_t target, source, count;
};

struct callgrind_module {
    GArray *executions, *jumps; /* sorted, without repeats */
};

/* Adds the files "counts*" of a folder to `modules`, which has an element for each of the
 * database's. They must be written with jumps, caches and write-backs, by instruction alone, and
 * uncompressed. */
bool callgrind_read(const struct database *db, const char *folder, struct callgrind_module *modules,
                    struct error *error);
