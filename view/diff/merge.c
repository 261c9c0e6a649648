#include "view/diff/merge.h"

#include <string.h>

#include "common/containers/intern.h"

enum identity_kind { OF_NOTHING, OF_FUNCTION, OF_LOOP_AT_LINE, OF_LOOP_AT_ADDRESS };
enum { NO_IDENTITY = 0, ON_BOTH_SIDES = 1 << BEFORE | 1 << AFTER };

struct merge_identities {
    struct intern_table table;
    GStringChunk *names; /* equal names have one address in it */
    GByteArray *sides;   /* for each identity, a bit for each run that has it */
};

/* For each module, whether the other run had the very same binary. */
static bool *find_unchanged(const struct database *db, const struct database *other)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct db_module *at = other->modules; at < other->modules + other->module_count;
         at++)
        g_hash_table_add(known, (char *)(*at->id ? at->id : at->path));
    bool *unchanged = g_new(bool, db->module_count);
    for (const struct db_module *at = db->modules; at < db->modules + db->module_count; at++)
        unchanged[at - db->modules] = g_hash_table_contains(known, *at->id ? at->id : at->path);
    return unchanged;
}

static struct intern_triple identity_key(struct merge_identities *identities,
                                         const struct database *db, uint32_t scope, bool unchanged)
{
    const struct db_scope *own = &db->scopes[scope], *function = &db->scopes[own->function];
    if (own->scope.kind == SCOPE_LINE || own->scope.kind == SCOPE_ROOT ||
        (!unchanged && scope_is_stripped(db, scope)))
        return (struct intern_triple){OF_NOTHING, 0, 0};
    uintptr_t name =
        (uintptr_t)g_string_chunk_insert_const(identities->names, function->scope.name);
    if (is_frame(own->scope.kind))
        return (struct intern_triple){OF_FUNCTION, name, 0};
    if (own->scope.line)
        return (struct intern_triple){OF_LOOP_AT_LINE, name,
                                      own->scope.line - function->scope.line};
    return unchanged ? (struct intern_triple){OF_LOOP_AT_ADDRESS, name, own->scope.address}
                     : (struct intern_triple){OF_NOTHING, 0, 0};
}

/* Returns each scope's identity: a number that is the same for the matching scope of the other
 * run. */
static uint32_t *find_identities(struct merge_identities *identities, const struct database *db,
                                 enum side side, const bool *unchanged)
{
    uint32_t *identity_of = g_new(uint32_t, db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        struct intern_triple key =
            identity_key(identities, db, scope, unchanged[db->scopes[scope].module]);
        uint32_t identity = identity_of[scope] =
            intern_add_triple(&identities->table, key.a, key.b, key.c);
        if (identity == identities->sides->len)
            g_byte_array_append(identities->sides, &(uint8_t){0}, 1);
        identities->sides->data[identity] |= 1 << side;
    }
    return identity_of;
}

/* A loop that only one build has may just have moved by some lines. Keeping it would put all
 * that it calls on different paths in the two runs. */
static void drop_moved_loops(const struct merge_identities *identities, const struct database *db,
                             const bool *unchanged, uint32_t *identity_of)
{
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        if (db->scopes[scope].scope.kind == SCOPE_LOOP && !unchanged[db->scopes[scope].module] &&
            identities->sides->data[identity_of[scope]] != ON_BOTH_SIDES)
            identity_of[scope] = NO_IDENTITY;
}

static bool continues_library_call(const struct profile *profile, uint32_t context)
{
    uint32_t parent = profile->db->parent[context];
    return parent != ROOT_CONTEXT && is_library_code(profile, context) &&
           is_library_code(profile, parent) &&
           profile->activity[context] == profile->activity[parent];
}

static void add_tree(GArray *nodes, struct intern_table *paths, const struct profile *profile,
                     enum side side, const uint32_t *identity_of, const uint64_t *self)
{
    const struct database *db = profile->db;
    g_autofree uint32_t *node_of = g_new0(uint32_t, db->context_count);
    for (uint32_t context = 0; context < db->context_count; context++) {
        uint32_t node = context ? node_of[db->parent[context]] : 0;
        uint32_t identity = identity_of[db->scope_of[context]];
        /* The compiler may make several loops, one in another, of one in the source. */
        bool repeats_loop = kind_at(db, context) == SCOPE_LOOP &&
                            identity == g_array_index(nodes, struct diff_node, node).identity;
        if (identity != NO_IDENTITY && !repeats_loop && !continues_library_call(profile, context)) {
            uint32_t frame = kind_at(db, context) == SCOPE_LOOP
                                 ? g_array_index(nodes, struct diff_node, node).frame
                                 : nodes->len;
            struct diff_node added = {node, frame, identity, side, context, {0}};
            node = 1 + intern_add_triple(paths, node, identity, 0);
            if (node == nodes->len)
                g_array_append_val(nodes, added);
        }
        node_of[context] = node;
        g_array_index(nodes, struct diff_node, node).own[side] += self[context];
    }
}

GArray *merge_trees(struct profile *const profiles[SIDES], const uint64_t *const self[SIDES])
{
    g_autoptr(GByteArray) sides = g_byte_array_new();
    struct merge_identities identities = {{0}, g_string_chunk_new(1 << 16), sides};
    g_byte_array_append(sides, &(uint8_t){0}, 1);
    intern_add_triple(&identities.table, OF_NOTHING, 0, 0);
    bool *unchanged[SIDES];
    uint32_t *identity_of[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        unchanged[side] = find_unchanged(profiles[side]->db, profiles[!side]->db);
        identity_of[side] = find_identities(&identities, profiles[side]->db, side, unchanged[side]);
    }

    GArray *nodes = g_array_set_size(g_array_new(false, true, sizeof(struct diff_node)), 1);
    g_auto(InternTable) paths = {0};
    for (int side = AFTER; side >= BEFORE; side--) {
        drop_moved_loops(&identities, profiles[side]->db, unchanged[side], identity_of[side]);
        add_tree(nodes, &paths, profiles[side], side, identity_of[side], self[side]);
        g_free(unchanged[side]);
        g_free(identity_of[side]);
    }
    intern_clear(&identities.table);
    g_string_chunk_free(identities.names);
    return nodes;
}
