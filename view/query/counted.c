#include "view/query/counted.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/database/database_calls.h"
#include "common/util/error.h"
#include "view/query/calls.h"
#include "view/query/depth.h"
#include "view/query/scope_names.h"

int counted_metric(const struct database *db, enum adapter_id adapter, int amount)
{
    if ((uint32_t)amount >= adapters[adapter].metric_count)
        return -1;
    const char *name = adapters[adapter].metrics[amount].name;
    for (uint32_t i = 0; i < db->metric_count; i++)
        if (strcmp(db->metrics[i].metric.name, name) == 0)
            return (int)i;
    return -1;
}

bool counted_has_family(const struct database *db, enum adapter_id adapter)
{
    return counted_metric(db, adapter, 0) >= 0;
}

bool counted_check_query(const struct view_request *request, enum adapter_id adapter,
                         struct error *error)
{
    if (!counted_has_family(request->db, adapter))
        return error_set(
            error, ENODATA,
            "this run did not count that; run again with `--profile-hpc=%s` or `run --%s`",
            adapters[adapter].setting, adapters[adapter].setting);
    return !request->query.selection.to ||
           error_set(error, EINVAL, "counts are of the whole run; ask without an interval of time");
}

/* Code from a system header, such as std::vector's, is a library's wherever it was compiled. */
static bool is_in_library(const struct profile *profile, enum adapter_id adapter, uint32_t context)
{
    const struct db_scope *at = scope_at(profile->db, context);
    if (adapter == ADAPTER_MPI)
        return profile->activity[context] == ACTIVITY_MPI;
    return profile->activity[context] != ACTIVITY_COMPUTATION || is_system_code(profile, context) ||
           g_str_has_prefix(at->scope.file, "/usr/include/") ||
           strstr(at->scope.file, "/include/c++/");
}

/* glibc's own name for `fwrite` is __GI__IO_fwrite. */
static const char *plain_name(const char *name)
{
    static const char *const prefixes[] = {"GI_",     "libc_",   "IO_", "new_",
                                           "isoc99_", "isoc23_", "_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return plain_name(name + strlen(prefixes[i]));
    return name;
}

static const char *name_of(const struct view_request *request, uint32_t context)
{
    const struct db_scope *at = scope_at(request->db, context);
    g_autofree char *name = mpi_call_name(at->scope.name);
    const char *label = name ? name : scope_label(request, request->db->scope_of[context]);
    return g_string_chunk_insert_const(request->answer->strings,
                                       is_system_code(request->profile, context) ? plain_name(label)
                                                                                 : label);
}

/* Finds the program's own code above a context where something was counted. The arrays are the
 * caches of climb(). */
struct caller_search {
    const struct view_request *request;
    enum adapter_id adapter;
    uint32_t *to_site, *to_callee;
    uint32_t site;
};

static bool is_site(const void *data, uint32_t context)
{
    const struct caller_search *search = data;
    return kind_at(search->request->db, context) <= SCOPE_ENTRY ||
           !is_in_library(search->request->profile, search->adapter, context);
}

/* Whether a context is the outermost function beneath the site. */
static bool is_callee(const void *data, uint32_t context)
{
    const struct caller_search *search = data;
    const struct database *db = search->request->db;
    return is_machine_frame(db, context) &&
           database_called_function(db, db->parent[context]) <= search->site;
}

static struct counted_call call_at(struct caller_search *search, uint32_t context)
{
    const struct view_request *request = search->request;
    const struct database *db = request->db;
    uint32_t wrapped = database_called_function(db, context);
    search->site =
        database_find_ancestor(db, search->to_site, db->parent[wrapped], is_site, search);
    struct counted_call call = {
        .site = search->site,
        .context = database_find_ancestor(db, search->to_callee, wrapped, is_callee, search)};
    call.name = name_of(request, search->adapter == ADAPTER_MPI ? wrapped : call.context);
    call.is_by_runtime = kind_at(db, call.site) <= SCOPE_ENTRY ||
                         activity_is_runtime(request->profile->activity[call.context]) ||
                         g_str_has_prefix(call.name, "dl");
    return call;
}

const char *counted_mpi_call(const struct view_request *request, uint32_t context)
{
    return name_of(request, database_called_function(request->db, context));
}

/* `index` maps a key to its call's position plus one, and takes `key`. */
static void add_call(GArray *calls, GHashTable *index, char *key, const struct counted_call *call)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(index, key));
    if (position)
        counted_add(g_array_index(calls, struct counted_call, position - 1).amounts, call->amounts);
    else
        position = g_array_append_vals(calls, call, 1)->len;
    g_hash_table_insert(index, key, GUINT_TO_POINTER(position));
}

GArray *counted_calls(const struct view_request *request, enum adapter_id adapter,
                      struct error *error)
{
    uint32_t metrics[COUNTER_AMOUNTS], metric_count = 0;
    int amount_of[COUNTER_AMOUNTS];
    for (int amount = 0; amount < COUNTER_AMOUNTS; amount++) {
        int metric = counted_metric(request->db, adapter, amount);
        if (metric >= 0) {
            amount_of[metric_count] = amount;
            metrics[metric_count++] = metric;
        }
    }
    g_autoptr(GPtrArray) values =
        metric_read_each(request->profile, metrics, metric_count, &request->query.selection, error);
    if (!values)
        return NULL;

    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct counted_call));
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree uint32_t *to_site = g_new0(uint32_t, request->db->context_count);
    g_autofree uint32_t *to_callee = g_new0(uint32_t, request->db->context_count);
    struct caller_search search = {request, adapter, to_site, to_callee, ROOT_CONTEXT};
    uint32_t next[COUNTER_AMOUNTS] = {0}; /* the position in each metric's values */
    for (uint32_t context = 0; context < request->db->context_count; context++) {
        uint64_t amounts[COUNTER_AMOUNTS] = {0}, any = 0;
        for (uint32_t i = 0; i < metric_count; i++) {
            const struct metric_values *own = values->pdata[i];
            if (next[i] < own->contexts.count && own->contexts.keys[next[i]] == context)
                any |= amounts[amount_of[i]] = own->self[next[i]++];
        }
        if (!any || context == ROOT_CONTEXT)
            continue;
        struct counted_call call = call_at(&search, context);
        for (uint32_t i = 0; i < metric_count; i++)
            call.amounts[amount_of[i]] =
                (double)amounts[amount_of[i]] * (double)request->db->metrics[metrics[i]].divisor;
        add_call(calls, index, g_strdup_printf("%u %s", call.site, call.name), &call);
    }
    return calls;
}

void counted_merge_calls(const struct database *db, GArray *calls, bool by_line)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct counted_call));
    g_array_append_vals(all, calls->data, calls->len);
    g_array_set_size(calls, 0);
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < all->len; i++) {
        const struct counted_call *call = &g_array_index(all, struct counted_call, i);
        add_call(calls, index,
                 g_strdup_printf("%u %s", by_line ? db->scope_of[call->site] : 0, call->name),
                 call);
    }
}

static int larger_first(const void *a, const void *b, void *order)
{
    const struct counted_call *x = a, *y = b;
    for (const int *amount = order; amount < (int *)order + 2; amount++)
        if (x->amounts[*amount] != y->amounts[*amount])
            return x->amounts[*amount] > y->amounts[*amount] ? -1 : 1;
    return 0;
}

void counted_sort_calls(GArray *calls, int amount, int next_amount)
{
    g_array_sort_with_data(calls, larger_first, (int[]){amount, next_amount});
}

void counted_site_columns(struct table *table, bool with_path)
{
    TABLE_COLUMNS(table, COLUMN("function", NULL, CELL_TEXT), COLUMN("file", NULL, CELL_TEXT),
                  COLUMN("line", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("label", "Called from", CELL_TEXT),
                  INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    if (with_path)
        TABLE_COLUMNS(table, COLUMN("path", NULL, CELL_TEXT));
}

bool counted_check_paths(const struct view_request *request, const GArray *calls,
                         struct error *error)
{
    const struct database *db = request->db;
    if (request->query.output_mode != OUTPUT_SCRIPT)
        return true;
    g_autofree uint32_t *beneath = g_new0(uint32_t, db->context_count);
    for (guint i = 0; i < calls->len; i++)
        beneath[g_array_index(calls, struct counted_call, i).site]++;
    uint64_t frames = 0;
    for (uint32_t context = db->context_count; --context;) {
        beneath[db->parent[context]] += beneath[context];
        frames += beneath[context] && is_frame_at(db, context) ? beneath[context] : 0;
    }
    return depth_check_paths(db, MIN(frames, (uint64_t)request->query.limit * db->context_count),
                             error);
}

/* From the outermost function, as "main > solve". */
static const char *path_to(const struct view_request *request, uint32_t context)
{
    const struct database *db = request->db;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t at = frame_of(db, context); at; at = frame_of(db, db->parent[at]))
        g_ptr_array_add(names, (char *)scope_at(db, at)->scope.name);
    GString *path = g_string_new(NULL);
    for (guint i = names->len; i--;)
        g_string_append(g_string_append(path, names->pdata[i]), i ? " > " : "");
    return answer_keep(request->answer, g_string_free(path, FALSE));
}

void counted_site_cells(struct table *table, const struct view_request *request,
                        const struct counted_call *call, bool with_path)
{
    const struct database *db = request->db;
    const struct db_scope *at = scope_at(db, call->site);
    bool has_line = at->scope.kind == SCOPE_LINE && at->scope.line;
    uint32_t caller = frame_of(db, db->parent[frame_of(db, call->site)]);
    bool names_caller = with_path && kind_at(db, caller) > SCOPE_ENTRY;
    table_text(table, db->scopes[at->function].scope.name);
    table_text(table, at->scope.file);
    table_number(table, has_line ? (double)at->scope.line : NAN);
    table_text(table,
               answer_format(request->answer, "%s%s%s%s%s", scope_label(request, at->function),
                             has_line ? " at " : "",
                             has_line ? scope_location(request, db->scope_of[call->site]) : "",
                             names_caller ? ", from " : "",
                             names_caller ? scope_label(request, db->scope_of[caller]) : ""));
    table_number(table, call->context);
    if (with_path)
        table_text(table,
                   request->query.output_mode == OUTPUT_SCRIPT ? path_to(request, call->site) : "");
}

const char *counted_phrase(const struct view_request *request, const struct counted_call *call)
{
    return sampled_call_phrase(request,
                               &(struct sampled_call){.call = call->name,
                                                      .scope = request->db->scope_of[call->site],
                                                      .context = call->context});
}

struct counter_visit {
    const struct database *db;
    counter_taker *take;
    void *data;
};

static bool take_counters(const struct stream_visit *visit, void *data, struct error *error)
{
    const struct counter_visit *own = data;
    if (!node_reader_counters(visit->reader, visit->stream, visit->scratch, error))
        return false;
    const struct node_counter *counters = (const struct node_counter *)visit->scratch->data;
#pragma omp critical(counters)
    for (size_t i = 0; i < visit->scratch->size / sizeof *counters; i++)
        own->take(&counters[i], &own->db->streams[visit->stream], own->data);
    return true;
}

bool counted_visit_counters(const struct view_request *request, counter_taker *take, void *data,
                            const char **note, struct error *error)
{
    enum { VIEWER_NODES = 64 };
    struct database *db = request->db;
    g_autoptr(GArray) streams = selection_streams(db, &request->query.selection, error);
    if (!streams)
        return false;
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; request->query.output_mode == OUTPUT_VIEWER && i < streams->len; i++) {
        const struct db_stream *stream = &db->streams[g_array_index(streams, uint32_t, i)];
        g_hash_table_add(nodes, GUINT_TO_POINTER(db->ranks[stream->rank].node));
        if (g_hash_table_size(nodes) > VIEWER_NODES) {
            *note = answer_format(request->answer,
                                  "Only of the ranks below %u; `profile-hpc report` reads all.",
                                  db->ranks[stream->rank].rank);
            g_array_set_size(streams, i);
        }
    }
    return database_visit_streams(db, streams, take_counters,
                                  &(struct counter_visit){db, take, data}, error);
}

bool counted_all_ranks_exited(const struct database *db)
{
    for (uint32_t i = 0; i < db->rank_count; i++)
        if (!db->ranks[i].ended || WIFSIGNALED(db->ranks[i].wait_status))
            return false;
    return true;
}
