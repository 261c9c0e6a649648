#include "prof/unify.h"

#include <string.h>

#include "common/database/activity.h"

/* What expand_scope needs of a structure's scope. It is small, so that the walk up to the function
 * stays in the cache. */
struct scope_link {
    uint32_t parent;
    uint32_t scope; /* the unified one; 0 until it is used */
};

struct unifier {
    struct unified_cct *unified;
    const struct merged_cct *merged;
    const struct sampled_code *sampled;
    struct intern_table tree; /* of frames.h; `address` holds the index of a scope */
    GHashTable *scopes, *files;
    uint32_t *module_of;       /* for each module of the merged tree; 0 until it is used */
    struct scope_link **links; /* for each module and scope of its structure */
    GArray *chain;
};

/* A loop or line is identified by its function too. A function's `function` is its own index, which
 * is unknown until it is interned, so 0 stands in for it. */
static uint32_t owner(const struct db_scope *entry)
{
    bool owned = entry->scope.kind == SCOPE_LOOP || entry->scope.kind == SCOPE_LINE;
    return owned ? entry->function : 0;
}

static unsigned hash_scope(const void *key)
{
    const struct db_scope *entry = key;
    uint64_t hash = g_str_hash(entry->scope.name);
    const uint64_t parts[] = {entry->scope.line, entry->scope.address, entry->file, owner(entry)};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash_combine(hash, parts[i]);
    return hash >> 32;
}

static int same_scope(const void *a, const void *b)
{
    const struct db_scope *x = a, *y = b;
    return x->scope.kind == y->scope.kind && x->scope.line == y->scope.line &&
           x->scope.flags == y->scope.flags && x->scope.address == y->scope.address &&
           x->file == y->file && x->module == y->module && owner(x) == owner(y) &&
           strcmp(x->scope.name, y->scope.name) == 0;
}

static uint32_t intern_file(struct unifier *unifier, const char *file)
{
    void *found;
    if (g_hash_table_lookup_extended(unifier->files, file, NULL, &found))
        return GPOINTER_TO_UINT(found);
    GPtrArray *files = unifier->unified->files;
    g_hash_table_insert(unifier->files, (char *)file, GUINT_TO_POINTER(files->len));
    g_ptr_array_add(files, (char *)file);
    g_ptr_array_add(unifier->unified->named_by, NULL);
    return files->len - 1;
}

static uint32_t intern_module(struct unifier *unifier, uint32_t module)
{
    GArray *modules = unifier->unified->modules;
    if (module != NAMED_MODULE && !unifier->module_of[module]) {
        unifier->module_of[module] = modules->len;
        struct node_module entry =
            g_array_index(unifier->merged->modules, struct node_module, module);
        g_array_append_vals(modules, &(struct db_module){entry.path, entry.id}, 1);
    }
    return unifier->module_of[module];
}

/* `around` is the context that the scope stands in. */
static uint32_t intern_scope(struct unifier *unifier, const struct scope *scope, uint32_t module,
                             uint32_t around)
{
    GPtrArray *scopes = unifier->unified->scopes;
    const struct db_scope *outer = scopes->pdata[frames_at(&unifier->tree, around)->address];
    struct db_scope entry = {.scope = *scope,
                             .module = intern_module(unifier, module),
                             .function = outer->function,
                             .file = intern_file(unifier, scope->file)};
    if (scope->kind == SCOPE_INLINE || scope->kind == SCOPE_LINE)
        entry.scope.address = 0;
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(unifier->scopes, &entry));
    if (index)
        return index;
    if (!owner(&entry))
        entry.function = scopes->len;
    struct db_scope *kept = g_new(struct db_scope, 1);
    *kept = entry;
    g_hash_table_insert(unifier->scopes, kept, GUINT_TO_POINTER(scopes->len));
    g_ptr_array_add(scopes, kept);
    return scopes->len - 1;
}

static uint32_t intern_analysed(struct unifier *unifier, const struct scope *scope, uint32_t module,
                                uint32_t around)
{
    uint32_t index = intern_scope(unifier, scope, module, around);
    const struct db_scope *entry = unifier->unified->scopes->pdata[index];
    unifier->unified->named_by->pdata[entry->file] =
        (char *)g_array_index(unifier->merged->modules, struct node_module, module).path;
    return index;
}

static uint32_t descend(struct unifier *unifier, uint32_t context, uint32_t scope)
{
    return frames_add(&unifier->tree, (struct node_context){.parent = context, .address = scope});
}

static uint32_t expand_name(struct unifier *unifier, uint32_t context, uint64_t number)
{
    const struct node_name *name = &g_array_index(unifier->merged->names, struct node_name, number);
    struct scope scope = {
        .kind = context == ROOT_CONTEXT ? SCOPE_ENTRY : MAX(name->kind, SCOPE_FUNCTION),
        .name = name->name,
        .file = name->file,
        .line = name->line,
        .address = name->address,
    };
    bool imported = unifier->merged->imported;
    if (number < NODE_FIRST_NAME)
        scope.flags = scope_flags_of_frame(number);
    else if (imported)
        scope.flags = scope_derive_flags(&scope);
    uint32_t index = intern_scope(unifier, &scope, name->module, context);

    /* An import brings its own sources, and must not make us read this machine's files. */
    const struct db_scope *entry = unifier->unified->scopes->pdata[index];
    void **named_by = &unifier->unified->named_by->pdata[entry->file];
    if (!imported && !*named_by)
        *named_by = "";
    return descend(unifier, context, index);
}

static struct scope_link *link_scopes(const struct structure *structure)
{
    uint32_t count = structure ? structure_scope_count(structure) : 0;
    struct scope_link *links = g_new(struct scope_link, count);
    for (uint32_t scope = 0; scope < count; scope++)
        links[scope] = (struct scope_link){.parent = structure_parent(structure, scope)};
    return links;
}

static uint32_t expand_scope(struct unifier *unifier, uint32_t context, uint32_t module,
                             uint32_t innermost)
{
    const struct structure *structure = unifier->sampled->of_module[module];
    struct scope_link *links = unifier->links[module];
    GArray *chain = g_array_set_size(unifier->chain, 0);
    for (uint32_t scope = innermost; scope != NO_SCOPE; scope = links[scope].parent)
        g_array_append_val(chain, scope);

    for (uint32_t i = chain->len; i--;) {
        uint32_t scope = g_array_index(chain, uint32_t, i);
        if (!links[scope].scope)
            links[scope].scope =
                intern_analysed(unifier, structure_scope(structure, scope), module, context);
        context = descend(unifier, context, links[scope].scope);
    }
    return context;
}

/* Children keep their order of insertion. */
static void number_in_preorder(struct unified_cct *unified, const struct intern_table *tree,
                               uint32_t frame_count)
{
    g_autofree uint32_t *size = g_new0(uint32_t, tree->count);
    for (uint32_t c = tree->count - 1; c > ROOT_CONTEXT; c--)
        size[frames_at(tree, c)->parent] += ++size[c];

    struct tree_skeleton *skeleton = &unified->skeleton;
    skeleton->context_count = tree->count;
    skeleton->parent = g_new0(uint32_t, tree->count);
    unified->scope_of = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *number = g_new0(uint32_t, tree->count);
    uint32_t *next_child = size; /* size[c] is read before next_child[c] is written */
    next_child[ROOT_CONTEXT] = 1;
    for (uint32_t c = 1; c < tree->count; c++) {
        uint32_t parent = frames_at(tree, c)->parent;
        number[c] = next_child[parent];
        next_child[parent] += size[c];
        next_child[c] = number[c] + 1;
        skeleton->parent[number[c]] = number[parent];
        unified->scope_of[number[c]] = frames_at(tree, c)->address;
    }
    for (uint32_t f = 0; f < frame_count; f++)
        skeleton->context_of[f] = number[skeleton->context_of[f]];
}

static void find_mpi(struct unified_cct *unified)
{
    g_autofree struct db_scope *scopes = g_new(struct db_scope, unified->scopes->len);
    for (uint32_t s = 0; s < unified->scopes->len; s++)
        scopes[s] = *(const struct db_scope *)unified->scopes->pdata[s];
    struct activity_tree tree = {.modules = (struct db_module *)unified->modules->data,
                                 .module_count = unified->modules->len,
                                 .scopes = scopes,
                                 .scope_count = unified->scopes->len,
                                 .context_count = unified->skeleton.context_count,
                                 .parent = unified->skeleton.parent,
                                 .scope_of = unified->scope_of};
    unified->skeleton.mpi_part = activity_mpi_parts(&tree);
}

static void start_tables(struct unifier *unifier)
{
    struct unified_cct *unified = unifier->unified;
    unified->scopes = g_ptr_array_new_with_free_func(g_free);
    unified->files = g_ptr_array_new();
    unified->named_by = g_ptr_array_new();
    unified->modules = g_array_new(false, false, sizeof(struct db_module));
    g_array_append_vals(unified->modules, &(struct db_module){"", ""}, 1);
    intern_file(unifier, "");
    struct db_scope *root = g_new0(struct db_scope, 1);
    root->scope = (struct scope){.kind = SCOPE_ROOT, .name = "", .file = ""};
    g_ptr_array_add(unified->scopes, root);
}

void unify_cct(struct unified_cct *unified, const struct merged_cct *merged,
               const struct sampled_code *sampled)
{
    g_autoptr(GHashTable) scopes = g_hash_table_new(hash_scope, same_scope);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t m = 0; m < merged->modules->len; m++)
        g_ptr_array_add(links, link_scopes(sampled->of_module[m]));
    g_autofree uint32_t *module_of = g_new0(uint32_t, merged->modules->len);
    struct unifier unifier = {.unified = unified,
                              .merged = merged,
                              .sampled = sampled,
                              .scopes = scopes,
                              .files = files,
                              .module_of = module_of,
                              .links = (struct scope_link **)links->pdata,
                              .chain = chain};
    unifier.tree = frames_new();
    start_tables(&unifier);

    g_autofree bool *live = merge_live_frames(merged);
    uint32_t *context_of = unified->skeleton.context_of = g_new0(uint32_t, merged->frames.count);
    for (uint32_t f = 1; f < merged->frames.count; f++) {
        const struct node_context *frame = frames_at(&merged->frames, f);
        uint32_t caller = context_of[frame->parent];
        if (!live[f])
            context_of[f] = caller;
        else if (frame->module == NAMED_MODULE)
            context_of[f] = expand_name(&unifier, caller, frame->address);
        else
            context_of[f] = expand_scope(&unifier, caller, frame->module, sampled->scope_of[f]);
    }
    g_clear_pointer(&unifier.tree.buckets, g_free); /* lowers the peak of memory */
    number_in_preorder(unified, &unifier.tree, merged->frames.count);
    intern_clear(&unifier.tree);
    find_mpi(unified);
}

uint64_t *unify_self_values(const struct tree_skeleton *skeleton, const struct merged_cct *merged,
                            uint32_t metric)
{
    uint64_t *self = g_new0(uint64_t, skeleton->context_count);
    const struct context_sums *sums = &merge_metric(merged, metric)->sums;
    for (uint32_t i = 0, length = sums_length(sums); i < length; i++)
        self[skeleton->context_of[sums_context(sums, i)]] += sums->values[i];
    return self;
}

void unify_clear(struct unified_cct *unified)
{
    g_free(unified->skeleton.parent);
    g_free(unified->skeleton.mpi_part);
    g_free(unified->skeleton.context_of);
    g_free(unified->scope_of);
    g_clear_pointer(&unified->scopes, g_ptr_array_unref);
    g_clear_pointer(&unified->named_by, g_ptr_array_unref);
    g_clear_pointer(&unified->files, g_ptr_array_unref);
    g_clear_pointer(&unified->modules, g_array_unref);
}
