/* The three trees. A row stands for a set of contexts, and the trees differ only in how a row's
 * set divides among its children. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

enum tree_kind { TREE_TOP_DOWN, TREE_BOTTOM_UP, TREE_FLAT };

/* `counted` is the context whose cost counts. `at` is the same, except in the bottom-up tree, where
 * it is the caller that the row names. */
struct tree_member {
    uint32_t counted, at;
};

/* A row's id is its context in the top-down tree, and the scopes on its path in the others, as in
 * "12.7". So it means the same whatever is selected. Returns the row's struct tree_member, in
 * preorder.
 */
GArray *tree_row_members(const struct profile *profile, enum tree_kind kind, const char *id,
                         struct error *error);

/* The same for a series of ids, parents first. `known` comes from tree_cache_new() and holds the
 * children of earlier ids, so each call costs time only for its own row's members. */
GHashTable *tree_cache_new(void);
GArray *tree_row_members_cached(const struct profile *profile, enum tree_kind kind, const char *id,
                                GHashTable *known, struct error *error);

/* The members of a scope's own row, at the top of the bottom-up and flat trees. */
GArray *tree_scope_members(const struct profile *profile, uint32_t scope);

/* The members of all children of the row with these members, sorted by the children's keys and
 * then in preorder. */
GArray *tree_child_members(const struct database *db, enum tree_kind kind,
                           const struct tree_member *members, size_t count);

/* The key that distinguishes a member's row from its siblings. */
static inline uint32_t tree_key(const struct database *db, enum tree_kind kind,
                                struct tree_member member)
{
    return kind == TREE_TOP_DOWN ? member.at : db->scope_of[member.at];
}
