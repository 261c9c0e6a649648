#include "common/database/database_format.h"

#include <string.h>
#include <xxhash.h>

uint64_t source_key(const char *file)
{
    return XXH64(file, strlen(file), 0);
}

bool accumulate_subtrees(uint64_t *amounts, const uint32_t *parent, uint32_t count)
{
    bool overflow = false;
    for (uint32_t c = count - 1; c > ROOT_CONTEXT; c--)
        overflow |= __builtin_add_overflow(amounts[parent[c]], amounts[c], &amounts[parent[c]]);
    return !overflow;
}

uint32_t number_slots(uint32_t *slot_of, const uint64_t *inclusive, const uint32_t *parent,
                      uint32_t count, uint64_t threshold)
{
    uint32_t slot_count = 0;
    for (uint32_t c = 0; c < count; c++) {
        if (inclusive[c] <= threshold)
            slot_of[c] = NO_SLOT;
        else if (c != ROOT_CONTEXT && inclusive[c] == inclusive[parent[c]])
            slot_of[c] = slot_of[parent[c]];
        else
            slot_of[c] = slot_count++;
    }
    return slot_count;
}
