/* Reads what callgrind counted. */
#pragma once

#include "common/database.h"

/* Each of these is its addresses, and then a count. */
struct execution {
    uint64_t address, count;
};

struct jump {
    uint64_t target, source, count;
};

struct module_counts {
    GArray *executions, *jumps; /* sorted, without repeats */
};

/* Adds the files "counts*" of a folder to `modules`, which has an element for each of the
 * database's. They must be written with one event and with jumps, by instruction alone, and
 * uncompressed. */
bool callgrind_read(const struct database *db, const char *folder, struct module_counts *modules,
                    GError **error);
