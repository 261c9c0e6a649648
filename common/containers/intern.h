/* Numbers distinct keys from 0, in the order in which they first come. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct key {
    uint64_t a, b, c;
};

typedef struct numbering {
    GHashTable *numbers;
    GPtrArray *keys; /* struct key, by number */
} Numbering;

struct numbering numbering_new(void);
void numbering_clear(struct numbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Numbering, numbering_clear)

uint32_t number_of(struct numbering *numbering, uint64_t a, uint64_t b, uint64_t c);

static inline const struct key *key_of(const struct numbering *numbering, uint32_t number)
{
    return numbering->keys->pdata[number];
}
