#include "roofline/counts.h"

#include <inttypes.h>

#include "common/containers/sorted.h"
#include "roofline/callgrind.h"
#include "struct/struct.h"

struct totals {
    double flop, vector_flop, single_flop;
    double bytes, cache_bytes, memory_bytes;
    double iterations, entries;
};

static void add_instruction(struct totals *totals, const struct loop_facts *facts,
                            const struct execution *execution)
{
    double count = (double)execution->count, flop = count * facts->flop;
    totals->flop += flop;
    totals->bytes += count * (facts->bytes_loaded + facts->bytes_stored);
    totals->cache_bytes += (double)execution->cache_lines * CALLGRIND_LINE_SIZE;
    totals->memory_bytes += (double)execution->memory_lines * CALLGRIND_LINE_SIZE;
    if (facts->vector_bits)
        totals->vector_flop += flop;
    /* More than a fused multiply-add on each double that would fit. */
    if (facts->vector_bits && facts->flop > facts->vector_bits / 32)
        totals->single_flop += flop;
}

/* The nearest loop that is, or holds, a scope. */
static uint32_t loop_around(const struct structure *structure, uint32_t scope)
{
    while (scope != NO_SCOPE && structure_scope(structure, scope)->kind != SCOPE_LOOP)
        scope = structure_parent(structure, scope);
    return scope;
}

/* The ways that the program took through one binary. Instructions are indices of executions. */
struct flow {
    const struct structure *structure;
    const struct callgrind_module *counts;
    uint32_t *visits; /* the last search that came to each instruction */
    uint32_t search;
};

struct edge {
    size_t source;
    uint64_t count;
};

static const struct execution *execution_at(const struct flow *flow, size_t instruction)
{
    return &g_array_index(flow->counts->executions, struct execution, instruction);
}

/* Appends the ways into an instruction: jumps, and for the rest, the instruction before it. */
static void append_edges(const struct flow *flow, size_t instruction, GArray *edges)
{
    const GArray *jumps = flow->counts->jumps;
    struct execution target = *execution_at(flow, instruction);
    for (size_t i = ARRAY_COUNT_BELOW(jumps, struct jump, target.address);
         i < jumps->len && g_array_index(jumps, struct jump, i).target == target.address; i++) {
        struct jump jump = g_array_index(jumps, struct jump, i);
        struct edge edge = {
            ARRAY_COUNT_BELOW(flow->counts->executions, struct execution, jump.source), jump.count};
        g_array_append_val(edges, edge);
        target.count -= MIN(jump.count, target.count);
    }
    if (target.count)
        g_array_append_vals(edges, &(struct edge){instruction - 1, target.count}, 1);
}

static bool is_inside(const struct flow *flow, size_t instruction, uint32_t loop)
{
    if (instruction >= flow->counts->executions->len)
        return false;
    uint32_t scope = structure_find(flow->structure, execution_at(flow, instruction)->address);
    while (scope != NO_SCOPE && scope != loop)
        scope = structure_parent(flow->structure, scope);
    return scope == loop;
}

/* Whether an edge can be reached without passing the head. A source loop also holds its set-up and
 * its other versions, so it is not enough to ask where the edge starts. */
static bool comes_from_outside(struct flow *flow, struct edge edge, size_t head, uint32_t loop)
{
    g_autoptr(GArray) pending = ARRAY_OF(struct edge);
    g_array_append_val(pending, edge);
    flow->visits[head] = ++flow->search;
    for (guint i = 0; i < pending->len; i++) {
        size_t source = g_array_index(pending, struct edge, i).source;
        if (!is_inside(flow, source, loop))
            return true;
        if (flow->visits[source] != flow->search)
            append_edges(flow, source, pending);
        flow->visits[source] = flow->search;
    }
    return false;
}

static double count_entries(struct flow *flow, size_t head, uint32_t loop)
{
    g_autoptr(GArray) edges = ARRAY_OF(struct edge);
    append_edges(flow, head, edges);
    double entries = 0;
    for (guint i = 0; i < edges->len; i++) {
        struct edge edge = g_array_index(edges, struct edge, i);
        if (comes_from_outside(flow, edge, head, loop))
            entries += (double)edge.count;
    }
    return entries;
}

static void sum_by_loop(const struct structure *structure, const struct callgrind_module *counts,
                        const struct loop_facts *facts, struct totals *totals)
{
    g_autofree uint32_t *visits = g_new0(uint32_t, counts->executions->len);
    struct flow flow = {structure, counts, visits, 0};
    for (size_t i = 0; i < counts->executions->len; i++) {
        const struct execution *execution = execution_at(&flow, i);
        uint32_t loop = loop_around(structure, structure_find(structure, execution->address));
        if (loop == NO_SCOPE)
            continue;
        add_instruction(&totals[loop], &facts[i], execution);
        if (execution->address == structure_scope(structure, loop)->address) {
            totals[loop].iterations = (double)execution->count;
            totals[loop].entries = count_entries(&flow, i, loop);
        }
    }
}

static void append_loops(const struct binary_request *request,
                         const struct callgrind_module *counts, const struct loop_facts *facts,
                         json_t *loops)
{
    const struct structure *structure = request->structure;
    g_autofree struct totals *totals = g_new0(struct totals, structure_scope_count(structure));
    sum_by_loop(structure, counts, facts, totals);
    for (uint32_t loop = 0; loop < structure_scope_count(structure); loop++) {
        const struct totals *sum = &totals[loop];
        if (sum->flop == 0 && sum->bytes == 0)
            continue;
        g_autofree char *address =
            g_strdup_printf("0x%" PRIx64, structure_scope(structure, loop)->address);
        json_array_append_new(
            loops, json_pack("{ss ss sf sf sf sf sf sf sf sf}", "binary", request->id, "address",
                             address, "flop", sum->flop, "vector_flop", sum->vector_flop,
                             "single_flop", sum->single_flop, "bytes", sum->bytes, "cache_bytes",
                             sum->cache_bytes, "memory_bytes", sum->memory_bytes, "iterations",
                             sum->iterations, "entries", sum->entries));
    }
}

/* A binary that has changed since the timed run gives nothing: it is not what was timed. */
static void count_module(const struct db_module *module, const struct callgrind_module *counts,
                         json_t *loops)
{
    GArray *executions = counts->executions;
    g_autofree uint64_t *addresses = g_new(uint64_t, executions->len);
    for (guint i = 0; i < executions->len; i++)
        addresses[i] = g_array_index(executions, struct execution, i).address;
    struct binary_request request = {.path = module->path,
                                     .id = module->id,
                                     .addresses = addresses,
                                     .address_count = executions->len};
    g_autofree struct loop_facts *facts = g_new(struct loop_facts, executions->len);
    if (executions->len == 0 || !structure_instruction_facts(&request, facts, NULL))
        return;
    structure_analyse(&request, 1);
    append_loops(&request, counts, facts, loops);
    structure_free(request.structure);
}

json_t *counts_of_loops(const struct database *db, const char *folder, struct error *error)
{
    g_autofree struct callgrind_module *modules = g_new(struct callgrind_module, db->module_count);
    for (uint32_t module = 1; module < db->module_count; module++)
        modules[module] =
            (struct callgrind_module){ARRAY_OF(struct execution), ARRAY_OF(struct jump)};
    json_t *loops = callgrind_read(db, folder, modules, error) ? json_array() : NULL;
    for (uint32_t module = 1; module < db->module_count; module++) {
        if (loops)
            count_module(&db->modules[module], &modules[module], loops);
        g_array_unref(modules[module].executions);
        g_array_unref(modules[module].jumps);
    }
    return loops;
}
