#include "view/query/calls.h"

#include "view/query/scope_names.h"

static const char *call_name(const struct view_request *request, uint32_t context)
{
    uint32_t scope = request->db->scope_of[context];
    if (request->profile->activity[context] != ACTIVITY_MPI)
        return g_string_chunk_insert_const(request->answer->strings, scope_label(request, scope));
    g_autofree char *name = mpi_call_name(request->db->scopes[scope].scope.name);
    return g_string_chunk_insert_const(request->answer->strings, name ? name : "MPI");
}

/* The cost beneath a call, without that of the program's own code which the runtime calls
 * back. */
static uint64_t amount_within(const struct profile *profile, const struct metric_values *values,
                              uint32_t call)
{
    const struct database *db = profile->db;
    uint64_t amount = 0;
    for (uint32_t context = call; context < db->subtree_end[call];)
        if (profile->activity[context] == profile->activity[call])
            amount += metric_values_self(values, context++);
        else
            context = db->subtree_end[context];
    return amount;
}

static guint site_hash(const void *pointer)
{
    const struct sampled_call *site = pointer;
    return g_direct_hash(site->call) * 31 + site->scope;
}

static gboolean same_site(const void *a, const void *b)
{
    const struct sampled_call *x = a, *y = b;
    return x->call == y->call && x->scope == y->scope;
}

static int heavier_site_first(const void *a, const void *b)
{
    const struct sampled_call *x = a, *y = b;
    if (x->amount != y->amount)
        return x->amount > y->amount ? -1 : 1;
    return x->context < y->context ? -1 : 1;
}

GArray *sampled_calls(const struct view_request *request, const struct metric_values *values,
                      enum activity activity, bool by_site)
{
    const struct profile *profile = request->profile;
    const struct database *db = request->db;
    g_autoptr(GHashTable) found = g_hash_table_new_full(site_hash, same_site, g_free, NULL);
    for (uint32_t call = 1; call < db->context_count; call++) {
        if (profile->activity[call] != activity ||
            profile->activity[db->parent[call]] == activity ||
            !metric_values_of_context(values, call).inclusive)
            continue;
        struct sampled_call key = {.call = call_name(request, call),
                                   .scope = by_site ? db->scope_of[db->parent[call]] : 0};
        struct sampled_call *site = g_hash_table_lookup(found, &key);
        if (!site) {
            site = g_new(struct sampled_call, 1);
            *site = key;
            g_hash_table_add(found, site);
        }
        uint64_t amount = amount_within(profile, values, call);
        site->amount += amount;
        if (amount >= site->heaviest) {
            site->heaviest = amount;
            site->context = call;
        }
    }

    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct sampled_call));
    g_autoptr(GList) all = g_hash_table_get_keys(found);
    for (GList *link = all; link; link = link->next) {
        struct sampled_call site = *(struct sampled_call *)link->data;
        site.scope = db->scope_of[db->parent[site.context]];
        if (site.amount)
            g_array_append_val(sites, site);
    }
    g_array_sort(sites, heavier_site_first);
    return sites;
}

const char *sampled_call_phrase(const struct view_request *request, const struct sampled_call *site)
{
    const struct db_scope *at = &request->db->scopes[site->scope];
    if (at->scope.kind == SCOPE_ENTRY)
        return site->call;
    return answer_format(
        request->answer, "%s from %s%s%s%s", site->call, scope_label(request, at->function),
        at->scope.kind == SCOPE_LINE ? " at " : "",
        at->scope.kind == SCOPE_LINE ? scope_location(request, site->scope) : "",
        scope_caller_phrase(request, site->scope, request->db->parent[site->context]));
}
