#include "common/database/database_format.h"

#include <string.h>
#include <xxhash.h>

uint64_t database_source_key(const char *file)
{
    return XXH64(file, strlen(file), 0);
}

void database_put_text(struct buffer *out, const char *text)
{
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    buffer_put_string(out, valid ? valid : text);
}

bool database_accumulate(uint64_t *values, const uint32_t *parent, uint32_t count)
{
    bool overflow = false;
    for (uint32_t c = count - 1; c > ROOT_CONTEXT; c--)
        overflow |= __builtin_add_overflow(values[parent[c]], values[c], &values[parent[c]]);
    return !overflow;
}

uint32_t database_number_slots(uint32_t *slot_of, const uint64_t *inclusive, const uint32_t *parent,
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
