#include "prof/sampled.h"

#include <string.h>

#include "common/containers/sorted.h"
#include "common/database/database_format.h"
#include "common/util/progress.h"

char *sampled_binary_copy_path(const char *directory, const char *id)
{
    if (!*id || id[strspn(id, "0123456789abcdefxh-")])
        return NULL;
    return g_build_filename(directory, RESULT_BINARIES, id, NULL);
}

/* A sampled address, however many frames have it. */
struct sampled_address {
    uint64_t address;
    uint32_t number;
};

struct module_addresses {
    GArray *sites;     /* by address */
    GArray *addresses; /* the same, as uint64_t */
};

struct sampled_addresses {
    struct module_addresses *modules;
    uint32_t module_count;
    uint32_t count;
    uint32_t *of_frame; /* 0 for a frame that has none */
};

static void sites_clear(struct sampled_addresses *sites)
{
    for (uint32_t m = 0; m < sites->module_count; m++) {
        g_array_unref(sites->modules[m].sites);
        g_array_unref(sites->modules[m].addresses);
    }
    g_free(sites->modules);
    g_free(sites->of_frame);
}

static void number_sites(struct sampled_addresses *sites, const struct merged_cct *merged)
{
    g_autofree bool *live = merge_live_frames(merged);
    g_auto(InternTable) distinct = frames_new();
    for (uint32_t f = 1; f < merged->frames.count; f++) {
        struct node_context frame = *frames_at(&merged->frames, f);
        frame.parent = ROOT_CONTEXT;
        if (live[f] && frame.module != NAMED_MODULE)
            sites->of_frame[f] = frames_add(&distinct, frame);
    }
    for (uint32_t s = 1; s < distinct.count; s++)
        g_array_append_vals(sites->modules[frames_at(&distinct, s)->module].sites,
                            &(struct sampled_address){frames_at(&distinct, s)->address, s}, 1);
    sites->count = distinct.count;
}

static struct sampled_addresses gather_sites(const struct merged_cct *merged)
{
    struct sampled_addresses sites = {.modules =
                                          g_new(struct module_addresses, merged->modules->len),
                                      .module_count = merged->modules->len,
                                      .of_frame = g_new0(uint32_t, merged->frames.count)};
    for (uint32_t m = 0; m < sites.module_count; m++)
        sites.modules[m] =
            (struct module_addresses){ARRAY_OF(struct sampled_address), ARRAY_OF(uint64_t)};
    number_sites(&sites, merged);
    for (uint32_t m = 0; m < sites.module_count; m++) {
        const struct module_addresses *module = &sites.modules[m];
        sort_by_address(module->sites);
        for (uint32_t s = 0; s < module->sites->len; s++)
            g_array_append_val(module->addresses,
                               g_array_index(module->sites, struct sampled_address, s).address);
    }
    return sites;
}

/* Calls structure_find in order of address, so that its binary searches stay in the cache. */
static void find_scopes(struct sampled_code *sampled, struct sampled_addresses *sites,
                        uint32_t frame_count)
{
    g_autofree uint32_t *scope_at = g_new0(uint32_t, sites->count);
    for (uint32_t m = 0; m < sites->module_count; m++)
        for (uint32_t s = 0; s < sites->modules[m].sites->len; s++) {
            struct sampled_address site =
                g_array_index(sites->modules[m].sites, struct sampled_address, s);
            scope_at[site.number] = structure_find(sampled->of_module[m], site.address);
        }
    sampled->scope_of = g_steal_pointer(&sites->of_frame);
    for (uint32_t f = 0; f < frame_count; f++)
        sampled->scope_of[f] = scope_at[sampled->scope_of[f]];
}

/* From each id to the structures that have it, in order. A binary without an id cannot be
 * recognised, and so is analysed each time. */
static GHashTable *index_by_id(const GPtrArray *structures)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    for (uint32_t s = structures ? structures->len : 0; s--;) {
        char *id = (char *)structure_id(structures->pdata[s]);
        GSList *later = g_hash_table_lookup(index, id);
        g_hash_table_steal(index, id);
        if (*id)
            g_hash_table_insert(index, id, g_slist_prepend(later, structures->pdata[s]));
    }
    return index;
}

static struct structure *find_covering(GHashTable *index, const char *id, const GArray *addresses)
{
    for (const GSList *at = g_hash_table_lookup(index, id); at; at = at->next) {
        bool covers = true;
        for (uint32_t a = 0; covers && a < addresses->len; a++)
            covers = structure_find(at->data, g_array_index(addresses, uint64_t, a)) != NO_SCOPE;
        if (covers)
            return at->data;
    }
    return NULL;
}

/* NULL if there are none, or if they are damaged: they can be made again. */
static GPtrArray *load_saved(const char *path)
{
    g_autoptr(GBytes) bytes = file_map(path, NULL);
    return bytes ? structures_load(bytes, path, NULL) : NULL;
}

static void analyse(struct sampled_code *sampled, const struct merged_cct *merged,
                    const char *directory, const struct module_addresses *modules,
                    const GArray *wanted)
{
    progress_stage("analysing the sampled code", 0);
    g_autofree struct binary_request *requests = g_new0(struct binary_request, wanted->len);
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t w = 0; w < wanted->len; w++) {
        uint32_t m = g_array_index(wanted, uint32_t, w);
        const struct node_module *module = &g_array_index(merged->modules, struct node_module, m);
        const GArray *list = modules[m].addresses;
        char *copy = sampled_binary_copy_path(directory, module->id);
        g_ptr_array_add(copies, copy);
        requests[w] = (struct binary_request){
            .path = module->path,
            .id = module->id,
            .copy = copy && g_file_test(copy, G_FILE_TEST_IS_REGULAR) ? copy : NULL,
            .addresses = (const uint64_t *)list->data,
            .address_count = list->len};
    }
    structure_analyse(requests, wanted->len);
    for (uint32_t w = 0; w < wanted->len; w++) {
        struct structure **chosen = &sampled->of_module[g_array_index(wanted, uint32_t, w)];
        g_ptr_array_add(sampled->analysed, requests[w].structure);
        /* If the binary is gone now, keep the structure that was saved while it was there. */
        if (!*chosen || !structure_warning(requests[w].structure))
            *chosen = requests[w].structure;
    }
}

static bool save(const struct sampled_code *sampled, uint32_t module_count, const char *path,
                 struct error *error)
{
    g_autoptr(GPtrArray) structures = g_ptr_array_new();
    for (uint32_t m = 0; m < module_count; m++)
        if (sampled->of_module[m])
            g_ptr_array_add(structures, sampled->of_module[m]);
    return structures_save((struct structure **)structures->pdata, structures->len, path, error);
}

/* `chosen` has for each module one of `given`, or NULL. */
static void take_given(struct sampled_code *sampled, struct merged_cct *merged,
                       const GPtrArray *given, struct structure *const *chosen)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    for (uint32_t m = 0; m < merged->modules->len; m++)
        if (chosen[m] && g_hash_table_add(used, chosen[m]))
            sampled->of_module[m] = chosen[m];
    for (uint32_t g = 0; g < given->len; g++)
        if (!g_hash_table_contains(used, given->pdata[g]))
            merge_warn(merged,
                       "a structure given with -S is unused: the run sampled no binary "
                       "with the id %s",
                       structure_id(given->pdata[g]));
}

/* The vDSO has no copy where a site forbids copies, and a user can do nothing about that. */
static void pass_on_warnings(const struct sampled_code *sampled, struct merged_cct *merged)
{
    for (uint32_t m = 0; m < merged->modules->len; m++) {
        const char *path = g_array_index(merged->modules, struct node_module, m).path;
        const char *warning =
            sampled->of_module[m] ? structure_warning(sampled->of_module[m]) : NULL;
        if (warning && !g_str_equal(path, "[vdso]"))
            merge_warn(merged, "%s", warning);
    }
}

bool sampled_find(struct sampled_code *sampled, struct merged_cct *merged, const char *directory,
                  const GPtrArray *given, bool afresh, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, RESULT_STRUCTURE, NULL);
    __attribute__((cleanup(sites_clear))) struct sampled_addresses sites = gather_sites(merged);
    const struct module_addresses *modules = sites.modules;
    sampled->of_module = g_new0(struct structure *, sites.module_count);
    sampled->saved = load_saved(path);
    sampled->analysed = g_ptr_array_new_with_free_func((GDestroyNotify)structure_free);

    g_autoptr(GHashTable) saved_by_id = index_by_id(sampled->saved);
    g_autoptr(GHashTable) given_by_id = index_by_id(given);
    g_autofree struct structure **from_given = g_new0(struct structure *, sites.module_count);
    g_autoptr(GArray) wanted = ARRAY_OF(uint32_t);
    for (uint32_t m = 0; m < sites.module_count; m++) {
        const char *id = g_array_index(merged->modules, struct node_module, m).id;
        from_given[m] = find_covering(given_by_id, id, modules[m].addresses);
        if (!modules[m].addresses->len)
            continue;
        sampled->of_module[m] = find_covering(saved_by_id, id, modules[m].addresses);
        if ((afresh || !sampled->of_module[m]) && !from_given[m])
            g_array_append_val(wanted, m);
    }
    if (wanted->len) {
        analyse(sampled, merged, directory, modules, wanted);
        struct readers readers = result_readers(directory);
        structures_limit_readers(sampled->analysed, &readers);
        if (sampled->saved)
            structures_limit_readers(sampled->saved, &readers);
        if (!save(sampled, sites.module_count, path, error))
            return false;
    }
    if (given)
        take_given(sampled, merged, given, from_given);
    for (uint32_t m = 0; m < sites.module_count; m++)
        if (sampled->of_module[m])
            readers_intersect(&sampled->readers, structure_readers(sampled->of_module[m]));
    pass_on_warnings(sampled, merged);
    find_scopes(sampled, &sites, merged->frames.count);
    return true;
}

void sampled_clear(struct sampled_code *sampled)
{
    g_free(sampled->of_module);
    g_free(sampled->scope_of);
    g_clear_pointer(&sampled->saved, g_ptr_array_unref);
    g_clear_pointer(&sampled->analysed, g_ptr_array_unref);
}

GPtrArray *sampled_analyse(const char *directory, GPtrArray *warnings, struct error *error)
{
    g_autoptr(GArray) inputs = inputs_list(directory, error);
    g_autoptr(MergedCct) merged = merge_new();
    __attribute__((cleanup(sampled_clear))) struct sampled_code sampled = {0};
    if (!inputs ||
        !merge_add_nodes(merged, directory, (struct input *)inputs->data, inputs->len, error) ||
        !merge_check(merged, error) ||
        !sampled_find(&sampled, merged, directory, NULL, true, error))
        return NULL;
    for (uint32_t w = 0; w < merged->warnings->len; w++)
        g_ptr_array_add(warnings, g_strdup(merged->warnings->pdata[w]));
    g_autofree char *path = g_build_filename(directory, RESULT_STRUCTURE, NULL);
    GPtrArray *saved = load_saved(path);
    struct readers readers = result_readers(directory);
    result_restrict(directory, &readers);
    if (!saved)
        return g_ptr_array_new();
    readers_limit_by_path(&readers, path, -1);
    structures_limit_readers(saved, &readers);
    return saved;
}
