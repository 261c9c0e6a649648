#include "prof/sampled.h"

#include <string.h>

#include "common/database_format.h"
#include "prof/progress.h"

char *kept_binary_path(const char *directory, const char *id)
{
    if (!*id || id[strspn(id, "0123456789abcdefxh-")])
        return NULL;
    return g_build_filename(directory, RESULT_BINARIES, id, NULL);
}

static int compare_addresses(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* For each module a sorted GArray of uint64_t. */
static GPtrArray *gather_addresses(const struct survey *survey)
{
    GPtrArray *addresses = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t m = 0; m < survey->modules->len; m++)
        g_ptr_array_add(addresses, g_array_new(false, false, sizeof(uint64_t)));
    g_autofree bool *live = survey_live_frames(survey);
    struct frame_tree distinct;
    frame_tree_init(&distinct);
    for (uint32_t f = 1; f < survey->frames.count; f++) {
        struct node_context frame = survey->frames.contexts[f];
        frame.parent = ROOT_CONTEXT;
        uint32_t next = distinct.count;
        if (live[f] && frame.module != NAMED_MODULE && frame_tree_add(&distinct, frame) == next)
            g_array_append_val(addresses->pdata[frame.module], frame.address);
    }
    frame_tree_clear(&distinct);
    for (uint32_t m = 0; m < addresses->len; m++)
        g_array_sort(addresses->pdata[m], compare_addresses);
    return addresses;
}

/* A binary without an id cannot be recognised, and so is analysed each time. */
static struct structure *find_covering(const GPtrArray *structures, const char *id,
                                       const GArray *addresses)
{
    for (uint32_t s = 0; structures && *id && s < structures->len; s++) {
        bool covers = g_str_equal(structure_id(structures->pdata[s]), id);
        for (uint32_t a = 0; covers && a < addresses->len; a++)
            covers = structure_find(structures->pdata[s], g_array_index(addresses, uint64_t, a)) !=
                     NO_SCOPE;
        if (covers)
            return structures->pdata[s];
    }
    return NULL;
}

/* NULL if there are none, or if they are damaged: they can be made again. */
static GPtrArray *load_saved(const char *path)
{
    g_autoptr(GBytes) bytes = file_map(path, NULL);
    return bytes ? structures_load(bytes, path, NULL) : NULL;
}

static void analyse(struct sampled *sampled, const struct survey *survey, const char *directory,
                    const GPtrArray *addresses, const GArray *wanted)
{
    progress_stage("analysing the sampled code", 0);
    g_autofree struct binary_request *requests = g_new0(struct binary_request, wanted->len);
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t w = 0; w < wanted->len; w++) {
        uint32_t m = g_array_index(wanted, uint32_t, w);
        const struct node_module *module = &g_array_index(survey->modules, struct node_module, m);
        const GArray *list = addresses->pdata[m];
        char *copy = kept_binary_path(directory, module->id);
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
        g_free(requests[w].warning);
        /* What was found while the binary was there is better than what is found without it. */
        if (!*chosen || !structure_warning(requests[w].structure))
            *chosen = requests[w].structure;
    }
}

static bool save(const struct sampled *sampled, uint32_t module_count, const char *path,
                 GError **error)
{
    g_autoptr(GPtrArray) structures = g_ptr_array_new();
    for (uint32_t m = 0; m < module_count; m++)
        if (sampled->of_module[m])
            g_ptr_array_add(structures, sampled->of_module[m]);
    return structures_save((struct structure **)structures->pdata, structures->len, path, error);
}

static void take_given(struct sampled *sampled, struct survey *survey, const GPtrArray *given,
                       const GPtrArray *addresses)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    for (uint32_t m = 0; m < survey->modules->len; m++) {
        const char *id = g_array_index(survey->modules, struct node_module, m).id;
        struct structure *found = find_covering(given, id, addresses->pdata[m]);
        if (found && g_hash_table_add(used, found))
            sampled->of_module[m] = found;
    }
    for (uint32_t g = 0; g < given->len; g++)
        if (!g_hash_table_contains(used, given->pdata[g]))
            survey_warn(survey,
                        "a structure given with -S is unused: the run sampled no binary "
                        "with the id %s",
                        structure_id(given->pdata[g]));
}

/* The vDSO has no copy where a site forbids copies, and a user can do nothing about that. */
static void pass_on_warnings(const struct sampled *sampled, struct survey *survey)
{
    for (uint32_t m = 0; m < survey->modules->len; m++) {
        const char *path = g_array_index(survey->modules, struct node_module, m).path;
        const char *warning =
            sampled->of_module[m] ? structure_warning(sampled->of_module[m]) : NULL;
        if (warning && !g_str_equal(path, "[vdso]"))
            survey_warn(survey, "%s", warning);
    }
}

bool sampled_find(struct sampled *sampled, struct survey *survey, const char *directory,
                  const GPtrArray *given, bool afresh, GError **error)
{
    g_autofree char *path = g_build_filename(directory, RESULT_STRUCTURE, NULL);
    g_autoptr(GPtrArray) addresses = gather_addresses(survey);
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    sampled->of_module = g_new0(struct structure *, survey->modules->len);
    sampled->saved = load_saved(path);
    sampled->analysed = g_ptr_array_new_with_free_func((GDestroyNotify)structure_free);
    for (uint32_t m = 0; m < survey->modules->len; m++) {
        const char *id = g_array_index(survey->modules, struct node_module, m).id;
        const GArray *list = addresses->pdata[m];
        if (!list->len)
            continue;
        sampled->of_module[m] = find_covering(sampled->saved, id, list);
        if ((afresh || !sampled->of_module[m]) && !find_covering(given, id, list))
            g_array_append_val(wanted, m);
    }
    if (wanted->len) {
        analyse(sampled, survey, directory, addresses, wanted);
        if (!save(sampled, survey->modules->len, path, error))
            return false;
    }
    if (given)
        take_given(sampled, survey, given, addresses);
    pass_on_warnings(sampled, survey);
    return true;
}

void sampled_clear(struct sampled *sampled)
{
    g_free(sampled->of_module);
    g_clear_pointer(&sampled->saved, g_ptr_array_unref);
    g_clear_pointer(&sampled->analysed, g_ptr_array_unref);
}

GPtrArray *sampled_analyse(const char *directory, GError **error)
{
    g_autoptr(GArray) inputs = inputs_list(directory, error);
    g_autoptr(Survey) survey = survey_new();
    __attribute__((cleanup(sampled_clear))) struct sampled sampled = {0};
    if (!inputs ||
        !survey_nodes(survey, directory, (struct input *)inputs->data, inputs->len, error) ||
        !survey_check(survey, error) ||
        !sampled_find(&sampled, survey, directory, NULL, true, error))
        return NULL;
    for (uint32_t w = 0; w < survey->warnings->len; w++)
        say("%s", (const char *)survey->warnings->pdata[w]);
    g_autofree char *path = g_build_filename(directory, RESULT_STRUCTURE, NULL);
    GPtrArray *saved = load_saved(path);
    return saved ? saved : g_ptr_array_new();
}
