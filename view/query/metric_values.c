#include "view/query/metric_values.h"

#include <stdlib.h>

/* Scopes are visited in no order, so the loops below fetch them this many contexts ahead. */
enum { PREFETCH_DISTANCE = 16 };

/* `contexts` names the context of each value; if it is NULL, that is the value's position. */
static struct metric_values *without_zeros(const struct profile *profile, uint32_t metric,
                                           const uint32_t *contexts, const uint64_t *self,
                                           uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        kept += self[i] != 0;
    struct metric_values *values = g_new(struct metric_values, 1);
    *values = (struct metric_values){
        .profile = profile, .metric = metric, .self = g_new(uint64_t, kept), .references = 1};
    uint32_t *keys = g_new(uint32_t, kept);
    /* A zero is written too, and then overwritten. That is quicker than a branch. */
    for (uint32_t i = 0, next = 0; next < kept; next += self[i++] != 0) {
        keys[next] = contexts ? contexts[i] : i;
        values->self[next] = self[i];
        values->total += self[i];
    }
    values->contexts = sparse_index_new(keys, kept, profile->db->context_count);
    return values;
}

struct metric_values *metric_values_from_self(const struct profile *profile, uint32_t metric,
                                              const uint64_t *self)
{
    return without_zeros(profile, metric, NULL, self, profile->db->context_count);
}

struct metric_values *metric_values_from_part(const struct metric_values *whole,
                                              const uint64_t *self)
{
    return without_zeros(whole->profile, whole->metric, whole->contexts.keys, self,
                         whole->contexts.count);
}

/* Takes the arrays, and frees what they have beyond `count`. */
static struct sparse_costs *sparse_costs_new(uint32_t *keys, struct cost *costs, uint32_t count,
                                             uint32_t key_limit)
{
    struct sparse_costs *sums = g_new(struct sparse_costs, 1);
    sums->index = sparse_index_new(g_renew(uint32_t, keys, count), count, key_limit);
    sums->costs = g_renew(struct cost, costs, count);
    return sums;
}

static void sparse_costs_free(struct sparse_costs *costs)
{
    sparse_index_clear(&costs->index);
    g_free(costs->costs);
    g_free(costs);
}

struct metric_values *metric_values_ref(struct metric_values *values)
{
    g_atomic_int_inc(&values->references);
    return values;
}

void metric_values_unref(struct metric_values *values)
{
    if (!g_atomic_int_dec_and_test(&values->references))
        return;
    g_clear_pointer(&values->by_context, sparse_costs_free);
    g_clear_pointer(&values->by_scope, sparse_costs_free);
    sparse_index_clear(&values->contexts);
    g_free(values->self);
    g_free(values);
}

/* What a context has received from its children so far. */
struct partial_cost {
    uint32_t context;
    uint64_t inclusive;
    uint64_t in_frame; /* counts towards the exclusive cost of the frame around it */
    uint64_t in_loop;  /* counts towards that of the loop around it */
};

static void reverse(uint32_t *keys, struct cost *costs, uint32_t count)
{
    for (uint32_t i = 0; i < count / 2; i++) {
        uint32_t mirror = count - 1 - i, key = keys[i];
        struct cost cost = costs[i];
        keys[i] = keys[mirror];
        costs[i] = costs[mirror];
        keys[mirror] = key;
        costs[mirror] = cost;
    }
}

/* Visits the contexts that have a value, and their ancestors, backwards through the preorder. So a
 * context is complete before it is added to its parent. The stack holds the parents that wait for
 * their turn. The arrays have room for the whole tree, but only the part in use is touched. */
static struct sparse_costs *sum_contexts(const struct metric_values *values)
{
    const struct profile *profile = values->profile;
    const struct database *db = profile->db;
    uint32_t *keys = g_new(uint32_t, db->context_count);
    struct cost *costs = g_new(struct cost, db->context_count);
    g_autofree struct partial_cost *stack = g_new(struct partial_cost, db->context_count);
    uint32_t count = 0, depth = 0;
    for (uint32_t left = values->contexts.count; left || depth;) {
        struct partial_cost own = {.context = left ? values->contexts.keys[left - 1] : 0};
        if (depth && stack[depth - 1].context >= own.context)
            own = stack[--depth];
        bool has_value = left && values->contexts.keys[left - 1] == own.context;
        uint64_t self = has_value ? values->self[--left] : 0;
        if (own.context >= PREFETCH_DISTANCE)
            __builtin_prefetch(&profile->traits[db->scope_of[own.context - PREFETCH_DISTANCE]]);
        own.inclusive += self;
        own.in_frame += self;
        own.in_loop += self;
        enum scope_kind kind = profile->traits[db->scope_of[own.context]].kind;
        uint64_t exclusive = kind == SCOPE_LOOP   ? own.in_loop
                             : kind == SCOPE_LINE ? self
                                                  : own.in_frame;
        keys[count] = own.context;
        costs[count++] = (struct cost){own.inclusive, exclusive};
        if (own.context == ROOT_CONTEXT)
            break;
        if (!depth || stack[depth - 1].context != db->parent[own.context])
            stack[depth++] = (struct partial_cost){.context = db->parent[own.context]};
        struct partial_cost *parent = &stack[depth - 1];
        parent->inclusive += own.inclusive;
        parent->in_frame += is_frame(kind) ? 0 : own.in_frame;
        parent->in_loop += kind == SCOPE_LINE || kind == SCOPE_INLINE ? own.in_loop : 0;
    }
    reverse(keys, costs, count);
    return sparse_costs_new(keys, costs, count, db->context_count);
}

static const struct sparse_costs *context_costs(const struct metric_values *values)
{
    struct sparse_costs **costs = (struct sparse_costs **)&values->by_context;
    if (g_once_init_enter(costs))
        g_once_init_leave(costs, sum_contexts(values));
    return *costs;
}

/* The cost of a set of contexts, which must be added in preorder. */
struct cost_sum {
    struct cost cost;
    uint32_t covered_until; /* the contexts before this are already in cost.inclusive */
};

static void cost_sum_add(struct cost_sum *sum, const struct database *db, uint32_t context,
                         struct cost cost)
{
    sum->cost.exclusive += cost.exclusive;
    if (context < sum->covered_until)
        return;
    sum->cost.inclusive += cost.inclusive;
    sum->covered_until = db->subtree_end[context];
}

static struct sparse_costs *sum_scopes(const struct metric_values *values)
{
    const struct database *db = values->profile->db;
    const struct sparse_costs *contexts = context_costs(values);
    g_autofree struct cost_sum *all = g_new0(struct cost_sum, db->scope_count);
    const uint32_t *context = contexts->index.keys;
    for (uint32_t i = 0; i < contexts->index.count; i++) {
        if (i + PREFETCH_DISTANCE < contexts->index.count)
            __builtin_prefetch(&all[db->scope_of[context[i + PREFETCH_DISTANCE]]], 1);
        cost_sum_add(&all[db->scope_of[context[i]]], db, context[i], contexts->costs[i]);
    }
    /* One more than needed, since a scope without a cost is written too, and then overwritten. */
    size_t room = MIN(db->scope_count, contexts->index.count) + 1;
    struct cost *costs = g_new(struct cost, room);
    uint32_t *keys = g_new(uint32_t, room), count = 0;
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        keys[count] = scope;
        costs[count] = all[scope].cost;
        count += all[scope].covered_until != 0;
    }
    return sparse_costs_new(keys, costs, count, db->scope_count);
}

static struct cost cost_at(const struct sparse_costs *costs, uint32_t key)
{
    uint32_t position = sparse_index_find(&costs->index, key);
    return position == SPARSE_ABSENT ? (struct cost){0} : costs->costs[position];
}

uint64_t metric_values_self(const struct metric_values *values, uint32_t context)
{
    uint32_t position = sparse_index_find(&values->contexts, context);
    return position == SPARSE_ABSENT ? 0 : values->self[position];
}

struct cost metric_values_of_context(const struct metric_values *values, uint32_t context)
{
    return cost_at(context_costs(values), context);
}

struct cost metric_values_of_scope(const struct metric_values *values, uint32_t scope)
{
    struct sparse_costs **costs = (struct sparse_costs **)&values->by_scope;
    if (g_once_init_enter(costs))
        g_once_init_leave(costs, sum_scopes(values));
    return cost_at(*costs, scope);
}

static int compare_contexts(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Goes through the set, or through the metric's contexts if those are far fewer. */
struct cost metric_values_of_set(const struct metric_values *values, const uint32_t *contexts,
                                 size_t count, size_t stride)
{
    enum { SEARCH_STEPS = 16 };
    const struct database *db = values->profile->db;
    const struct sparse_costs *costs = context_costs(values);
    struct cost_sum sum = {0};
    if (costs->index.count < count / SEARCH_STEPS) {
        for (uint32_t i = 0; i < costs->index.count; i++)
            if (bsearch(&costs->index.keys[i], contexts, count, stride, compare_contexts))
                cost_sum_add(&sum, db, costs->index.keys[i], costs->costs[i]);
        return sum.cost;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t context = contexts[i * (stride / sizeof *contexts)];
        struct cost cost = cost_at(costs, context);
        if (cost.inclusive)
            cost_sum_add(&sum, db, context, cost);
    }
    return sum.cost;
}

uint32_t metric_values_heaviest_context(const struct metric_values *values, uint32_t scope)
{
    const struct grouping instances = values->profile->instances;
    uint32_t heaviest = ROOT_CONTEXT;
    uint64_t max = 0;
    for (const uint32_t *at = group_begin(instances, scope); at < group_end(instances, scope);
         at++) {
        uint64_t exclusive = metric_values_of_context(values, *at).exclusive;
        if (!heaviest || exclusive > max) {
            heaviest = *at;
            max = exclusive;
        }
    }
    return heaviest;
}
