#include "common/containers/intern.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static guint hash_key(gconstpointer key)
{
    return XXH3_64bits(key, sizeof(struct key));
}

static gboolean same_key(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(struct key)) == 0;
}

struct numbering numbering_new(void)
{
    return (struct numbering){g_hash_table_new(hash_key, same_key),
                              g_ptr_array_new_with_free_func(g_free)};
}

void numbering_clear(struct numbering *numbering)
{
    g_clear_pointer(&numbering->numbers, g_hash_table_unref);
    g_clear_pointer(&numbering->keys, g_ptr_array_unref);
}

uint32_t number_of(struct numbering *numbering, uint64_t a, uint64_t b, uint64_t c)
{
    struct key wanted = {a, b, c};
    gpointer number;
    if (g_hash_table_lookup_extended(numbering->numbers, &wanted, NULL, &number))
        return GPOINTER_TO_UINT(number);
    struct key *key = g_new(struct key, 1);
    *key = wanted;
    g_hash_table_insert(numbering->numbers, key, GUINT_TO_POINTER(numbering->keys->len));
    g_ptr_array_add(numbering->keys, key);
    return numbering->keys->len - 1;
}
