#include "view/query/tree.h"

#include <string.h>

#include "common/util/error.h"

GArray *tree_scope_members(const struct profile *profile, uint32_t scope)
{
    const uint32_t *contexts = group_begin(profile->instances, scope);
    guint count = group_end(profile->instances, scope) - contexts;
    GArray *members =
        g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct tree_member)), count);
    for (guint i = 0; i < count; i++)
        g_array_index(members, struct tree_member, i) =
            (struct tree_member){contexts[i], contexts[i]};
    return members;
}

static void add_member(GArray *members, uint32_t counted, uint32_t at)
{
    struct tree_member member = {counted, at};
    g_array_append_val(members, member);
}

/* The functions that a line calls become the line's siblings, which saves a level at each
 * call. */
static void add_callees(GArray *members, const struct database *db, uint32_t context)
{
    if (kind_at(db, context) == SCOPE_LINE)
        return;
    FOR_EACH_CHILD(child, db, context) {
        add_member(members, child, child);
        if (kind_at(db, child) == SCOPE_LINE)
            FOR_EACH_CHILD(callee, db, child)
                add_member(members, callee, callee);
    }
}

static void add_parts(GArray *members, const struct database *db, uint32_t context)
{
    FOR_EACH_CHILD(child, db, context)
        if (!is_frame(kind_at(db, child)))
            add_member(members, child, child);
}

static void add_caller(GArray *members, const struct database *db, struct tree_member member)
{
    uint32_t caller = frame_of(db, db->parent[member.at]);
    if (caller != ROOT_CONTEXT)
        add_member(members, member.counted, caller);
}

static int by_scope_then_preorder(const void *a, const void *b, void *scope_of)
{
    const struct tree_member *x = a, *y = b;
    uint32_t x_scope = ((uint32_t *)scope_of)[x->at], y_scope = ((uint32_t *)scope_of)[y->at];
    if (x_scope != y_scope)
        return x_scope < y_scope ? -1 : 1;
    return (x->counted > y->counted) - (x->counted < y->counted);
}

GArray *tree_child_members(const struct database *db, enum tree_kind kind,
                           const struct tree_member *members, size_t count)
{
    GArray *children = g_array_sized_new(FALSE, FALSE, sizeof(struct tree_member), count);
    for (size_t i = 0; i < count; i++) {
        if (kind == TREE_TOP_DOWN)
            add_callees(children, db, members[i].at);
        else if (kind == TREE_FLAT)
            add_parts(children, db, members[i].at);
        else
            add_caller(children, db, members[i]);
    }
    if (kind != TREE_TOP_DOWN)
        g_array_sort_with_data(children, by_scope_then_preorder, db->scope_of);
    return children;
}

/* `all` is what tree_child_members returned. */
static GArray *members_with_key(const struct database *db, enum tree_kind kind, const GArray *all,
                                uint32_t key)
{
    const struct tree_member *members = (struct tree_member *)all->data;
    guint first = 0, end = all->len;
    while (first < end) {
        guint middle = first + (end - first) / 2;
        if (tree_key(db, kind, members[middle]) < key)
            first = middle + 1;
        else
            end = middle;
    }
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct tree_member));
    for (; end < all->len && tree_key(db, kind, members[end]) == key; end++)
        g_array_append_val(found, members[end]);
    return found;
}

static GArray *members_of_child(const struct database *db, enum tree_kind kind,
                                const GArray *parent, uint32_t key)
{
    g_autoptr(GArray) all =
        tree_child_members(db, kind, (struct tree_member *)parent->data, parent->len);
    return members_with_key(db, kind, all, key);
}

GArray *tree_row_members(const struct profile *profile, enum tree_kind kind, const char *id,
                         struct error *error)
{
    const struct database *db = profile->db;
    uint32_t key_count = kind == TREE_TOP_DOWN ? db->context_count : db->scope_count;
    g_auto(GStrv) keys = g_strsplit(id, ".", kind == TREE_TOP_DOWN ? 1 : -1);
    g_autoptr(GArray) members = NULL;
    for (char **text = keys; *text; text++) {
        g_autoptr(GArray) parent = g_steal_pointer(&members);
        guint64 key;
        if (!g_ascii_string_to_unsigned(*text, 10, 0, key_count - 1, &key, NULL))
            break;
        if (kind == TREE_TOP_DOWN)
            add_member(members = g_array_new(FALSE, FALSE, sizeof(struct tree_member)), key, key);
        else
            members =
                parent ? members_of_child(db, kind, parent, key) : tree_scope_members(profile, key);
    }
    if (members && members->len)
        return g_steal_pointer(&members);
    error_set(error, EINVAL, "this tree has no row '%s'; ids are in the first column of its CSV",
              id);
    return NULL;
}

GHashTable *tree_cache_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

/* `known` has the members of all children of some rows, by those rows' ids. */
static GArray *cached_members(const struct profile *profile, enum tree_kind kind, const char *id,
                              GHashTable *known, struct error *error)
{
    const char *dot = strrchr(id, '.');
    g_autofree char *parent = dot ? g_strndup(id, dot - id) : NULL;
    const GArray *all = parent ? g_hash_table_lookup(known, parent) : NULL;
    guint64 key;
    g_autoptr(GArray) members = NULL;
    if (all && g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT32_MAX, &key, NULL))
        members = members_with_key(profile->db, kind, all, key);
    return members && members->len ? g_steal_pointer(&members)
                                   : tree_row_members(profile, kind, id, error);
}

GArray *tree_row_members_cached(const struct profile *profile, enum tree_kind kind, const char *id,
                                GHashTable *known, struct error *error)
{
    const char *dot = kind == TREE_TOP_DOWN ? NULL : strrchr(id, '.');
    g_autofree char *parent = dot ? g_strndup(id, dot - id) : NULL;
    if (parent && !g_hash_table_contains(known, parent)) {
        g_autoptr(GArray) above = cached_members(profile, kind, parent, known, error);
        if (!above)
            return NULL;
        g_hash_table_insert(
            known, g_steal_pointer(&parent),
            tree_child_members(profile->db, kind, (struct tree_member *)above->data, above->len));
    }
    return cached_members(profile, kind, id, known, error);
}
