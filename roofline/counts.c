#include "roofline/counts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "struct/sorted.h"
#include "struct/struct.h"

struct execution {
    uint64_t address, count;
};

static GArray *executions_in(const struct database *db, GPtrArray *executions, const char *path)
{
    for (uint32_t module = 1; module < db->module_count; module++)
        if (strcmp(db->modules[module].path, path) == 0)
            return executions->pdata[module];
    return NULL;
}

static bool read_profile(const struct database *db, const char *path, GPtrArray *executions,
                         GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "cannot read %s: %m", path);
    g_autofree char *line = NULL;
    GArray *current = NULL;
    bool is_inclusive = false; /* the line after a call has the callee's cost */
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;
         is_inclusive = g_str_has_prefix(line, "calls=")) {
        if (g_str_has_prefix(line, "ob=")) {
            current = executions_in(db, executions, g_strchomp(line + strlen("ob=")));
        } else if (current && !is_inclusive && g_str_has_prefix(line, "0x")) {
            char *rest;
            struct execution execution = {.address = strtoull(line, &rest, 16)};
            execution.count = strtoull(rest, NULL, 10);
            g_array_append_val(current, execution);
        }
    }
    fclose(file);
    return true;
}

/* Sums the counts of each address, and returns the addresses. */
static uint64_t *merge_executions(GArray *executions)
{
    sort_by_address(executions);
    struct execution *all = (struct execution *)executions->data;
    uint64_t *addresses = g_new(uint64_t, executions->len);
    guint count = 0;
    for (guint i = 0; i < executions->len; i++) {
        if (count > 0 && addresses[count - 1] == all[i].address) {
            all[count - 1].count += all[i].count;
        } else {
            addresses[count] = all[i].address;
            all[count++] = all[i];
        }
    }
    g_array_set_size(executions, count);
    return addresses;
}

struct totals {
    double flop, vector_flop, single_flop, bytes, iterations;
};

static void add_instruction(struct totals *totals, const struct loop_facts *facts, double count)
{
    double flop = count * facts->flop;
    totals->flop += flop;
    totals->bytes += count * (facts->bytes_loaded + facts->bytes_stored);
    if (facts->vector_bits)
        totals->vector_flop += flop;
    /* More than a fused multiply-add on each double that would fit. */
    if (facts->vector_bits && facts->flop > facts->vector_bits / 32)
        totals->single_flop += flop;
}

static void append_loops(const struct binary_request *request, const GArray *executions,
                         const struct loop_facts *facts, json_t *loops)
{
    const struct structure *structure = request->structure;
    g_autofree struct totals *totals = g_new0(struct totals, structure_scope_count(structure));
    for (guint i = 0; i < executions->len; i++) {
        struct execution execution = g_array_index(executions, struct execution, i);
        uint32_t loop = structure_find(structure, execution.address);
        while (loop != NO_SCOPE && structure_scope(structure, loop)->kind != SCOPE_LOOP)
            loop = structure_parent(structure, loop);
        if (loop == NO_SCOPE)
            continue;
        add_instruction(&totals[loop], &facts[i], (double)execution.count);
        if (execution.address == structure_scope(structure, loop)->address)
            totals[loop].iterations = (double)execution.count;
    }
    for (uint32_t loop = 0; loop < structure_scope_count(structure); loop++) {
        const struct totals *sum = &totals[loop];
        if (sum->flop == 0 && sum->bytes == 0)
            continue;
        g_autofree char *address =
            g_strdup_printf("0x%" PRIx64, structure_scope(structure, loop)->address);
        json_array_append_new(loops, json_pack("{ss ss sf sf sf sf sf}", "binary", request->id,
                                               "address", address, "flop", sum->flop, "vector_flop",
                                               sum->vector_flop, "single_flop", sum->single_flop,
                                               "bytes", sum->bytes, "iterations", sum->iterations));
    }
}

/* A binary that has changed since the timed run gives nothing: it is not what was timed. */
static void count_module(const struct db_module *module, GArray *executions, json_t *loops)
{
    g_autofree uint64_t *addresses = merge_executions(executions);
    struct binary_request request = {.path = module->path,
                                     .id = module->id,
                                     .addresses = addresses,
                                     .address_count = executions->len};
    g_autofree struct loop_facts *facts = g_new(struct loop_facts, executions->len);
    if (executions->len == 0 || !instruction_facts(&request, facts, NULL))
        return;
    structure_analyse(&request, 1);
    append_loops(&request, executions, facts, loops);
    structure_free(request.structure);
    g_free(request.warning);
}

json_t *counts_of_loops(const struct database *db, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) executions = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t module = 0; module < db->module_count; module++)
        g_ptr_array_add(executions, ARRAY_OF(struct execution));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return NULL;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!read_profile(db, path, executions, error))
            return NULL;
    }

    json_t *loops = json_array();
    for (uint32_t module = 1; module < db->module_count; module++)
        count_module(&db->modules[module], executions->pdata[module], loops);
    return loops;
}
