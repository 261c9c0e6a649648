#include "view/diff/merge.h"

#include <string.h>

#include "common/containers/intern.h"

enum subject_kind { OF_NOTHING, OF_FUNCTION, OF_LOOP_AT_LINE, OF_LOOP_AT_ADDRESS };
enum { NO_SUBJECT = 0, ON_BOTH_SIDES = 1 << BEFORE | 1 << AFTER };

struct subjects {
    struct numbering numbering;
    GStringChunk *names; /* equal names have one address in it */
    GByteArray *sides;   /* for each subject, a bit for each side that has it */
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

static struct key subject_key(struct subjects *subjects, const struct database *db, uint32_t scope,
                              bool unchanged)
{
    const struct db_scope *own = &db->scopes[scope], *function = &db->scopes[own->function];
    if (own->scope.kind == SCOPE_LINE || own->scope.kind == SCOPE_ROOT ||
        (!unchanged && is_unnamed(db, scope)))
        return (struct key){OF_NOTHING, 0, 0};
    uintptr_t name = (uintptr_t)g_string_chunk_insert_const(subjects->names, function->scope.name);
    if (is_frame(own->scope.kind))
        return (struct key){OF_FUNCTION, name, 0};
    if (own->scope.line)
        return (struct key){OF_LOOP_AT_LINE, name, own->scope.line - function->scope.line};
    return unchanged ? (struct key){OF_LOOP_AT_ADDRESS, name, own->scope.address}
                     : (struct key){OF_NOTHING, 0, 0};
}

/* For each scope. */
static uint32_t *find_subjects(struct subjects *subjects, const struct database *db, enum side side,
                               const bool *unchanged)
{
    uint32_t *subject_of = g_new(uint32_t, db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        struct key key = subject_key(subjects, db, scope, unchanged[db->scopes[scope].module]);
        uint32_t subject = subject_of[scope] = number_of(&subjects->numbering, key.a, key.b, key.c);
        if (subject == subjects->sides->len)
            g_byte_array_append(subjects->sides, &(uint8_t){0}, 1);
        subjects->sides->data[subject] |= 1 << side;
    }
    return subject_of;
}

/* A loop that only one build has may merely have moved, and would split all that it calls. */
static void drop_moved_loops(const struct subjects *subjects, const struct database *db,
                             const bool *unchanged, uint32_t *subject_of)
{
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        if (db->scopes[scope].scope.kind == SCOPE_LOOP && !unchanged[db->scopes[scope].module] &&
            subjects->sides->data[subject_of[scope]] != ON_BOTH_SIDES)
            subject_of[scope] = NO_SUBJECT;
}

static bool continues_foreign_call(const struct profile *profile, uint32_t context)
{
    uint32_t parent = profile->db->parent[context];
    return parent != ROOT_CONTEXT && is_foreign(profile, context) && is_foreign(profile, parent) &&
           profile->activity[context] == profile->activity[parent];
}

static void add_tree(GArray *places, struct numbering *paths, const struct profile *profile,
                     enum side side, const uint32_t *subject_of, const uint64_t *self)
{
    const struct database *db = profile->db;
    g_autofree uint32_t *place_of = g_new0(uint32_t, db->context_count);
    for (uint32_t context = 0; context < db->context_count; context++) {
        uint32_t place = context ? place_of[db->parent[context]] : 0;
        uint32_t subject = subject_of[db->scope_of[context]];
        /* The compiler may make several loops, one in another, of one in the source. */
        bool repeats_loop = kind_at(db, context) == SCOPE_LOOP &&
                            subject == g_array_index(places, struct place, place).subject;
        if (subject != NO_SUBJECT && !repeats_loop && !continues_foreign_call(profile, context)) {
            uint32_t frame = kind_at(db, context) == SCOPE_LOOP
                                 ? g_array_index(places, struct place, place).frame
                                 : places->len;
            struct place added = {place, frame, subject, side, context, {0}};
            place = 1 + number_of(paths, place, subject, 0);
            if (place == places->len)
                g_array_append_val(places, added);
        }
        place_of[context] = place;
        g_array_index(places, struct place, place).own[side] += self[context];
    }
}

GArray *merge_trees(struct profile *const profiles[SIDES], const uint64_t *const self[SIDES])
{
    g_auto(Numbering) numbering = numbering_new();
    g_autoptr(GByteArray) sides = g_byte_array_new();
    struct subjects subjects = {numbering, g_string_chunk_new(1 << 16), sides};
    g_byte_array_append(sides, &(uint8_t){0}, 1);
    number_of(&numbering, OF_NOTHING, 0, 0);
    bool *unchanged[SIDES];
    uint32_t *subject_of[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        unchanged[side] = find_unchanged(profiles[side]->db, profiles[!side]->db);
        subject_of[side] = find_subjects(&subjects, profiles[side]->db, side, unchanged[side]);
    }

    GArray *places = g_array_set_size(g_array_new(false, true, sizeof(struct place)), 1);
    g_auto(Numbering) paths = numbering_new();
    for (int side = AFTER; side >= BEFORE; side--) {
        drop_moved_loops(&subjects, profiles[side]->db, unchanged[side], subject_of[side]);
        add_tree(places, &paths, profiles[side], side, subject_of[side], self[side]);
        g_free(unchanged[side]);
        g_free(subject_of[side]);
    }
    g_string_chunk_free(subjects.names);
    return places;
}
