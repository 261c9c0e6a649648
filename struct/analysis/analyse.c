/* Divides the analysis into OpenMP tasks: one for each binary, and within it for each compilation
 * unit. */
#include "common/containers/sorted.h"
#include "common/util/error.h"
#include "struct/analysis/function.h"
#include "struct/dwarf/debug_info.h"

enum { BATCH_SIZE = 1 << 16 }; /* bytes of code without debug information in one task */

static GArray *wanted_functions(const struct binary_request *request,
                                const struct elf_binary *binary)
{
    g_autofree bool *is_wanted = g_new0(bool, binary->regions->len);
    for (size_t i = 0; request->addresses && i < request->address_count; i++) {
        uint32_t region = binary_region_at(binary, request->addresses[i]);
        if (region != NONE)
            is_wanted[binary_region(binary, region)->hot] = true;
    }
    GArray *functions = ARRAY_OF(struct wanted_function);
    for (uint32_t i = 0; i < binary->regions->len; i++) {
        const struct code_region *region = binary_region(binary, i);
        if (request->addresses ? is_wanted[i] : region->hot == i)
            g_array_append_vals(functions,
                                &(struct wanted_function){region->start, NO_UNIT, region}, 1);
    }
    return functions;
}

static int compare_units(gconstpointer a, gconstpointer b)
{
    const struct wanted_function *left = a, *right = b;
    return (left->unit > right->unit) - (left->unit < right->unit);
}

static const struct wanted_function *batch_end(const struct wanted_function *first,
                                               const struct wanted_function *end)
{
    const struct wanted_function *next = first;
    for (uint64_t size = 0;
         next < end && next->unit == first->unit && (size < BATCH_SIZE || first->unit != NO_UNIT);
         next++)
        size += next->region->end - next->region->start;
    return next;
}

static void analyse_batch(const struct binary_request *request, const struct elf_binary *binary,
                          struct debug_info *info, const struct wanted_function *first,
                          const struct wanted_function *end, struct structure *part)
{
    struct dwarf_unit *unit = dwarf_unit_open(info, first->unit, part);
    for (; first < end; first++)
        function_analyse(request, binary, first->region, unit, part);
    dwarf_unit_close(unit);
}

/* Returns a structure for each batch, in an order that does not depend on the threads. */
static GPtrArray *analyse_functions(const struct binary_request *request,
                                    const struct elf_binary *binary, struct debug_info *info)
{
    g_autoptr(GArray) functions = wanted_functions(request, binary);
    debug_info_find_units(info, functions);
    g_array_sort(functions, compare_units);

    GPtrArray *parts = g_ptr_array_new();
    const struct wanted_function *all = (const struct wanted_function *)functions->data;
    for (size_t done = 0; done < functions->len;) {
        const struct wanted_function *first = all + done,
                                     *end = batch_end(first, all + functions->len);
        struct structure *part = structure_new();
        g_ptr_array_add(parts, part);
#pragma omp task firstprivate(request, binary, info, first, end, part)
        analyse_batch(request, binary, info, first, end, part);
        done = end - all;
    }
#pragma omp taskwait
    return parts;
}

/* Gives a scope to the addresses that lie in no code that we know. */
static void add_unknown_addresses(const struct binary_request *request,
                                  const struct elf_binary *binary, struct structure *into)
{
    if (!request->addresses) {
        g_autofree char *name = g_path_get_basename(request->path);
        into->elsewhere = structure_add_scope(
            into, NO_SCOPE,
            (struct scope){.kind = SCOPE_FUNCTION, .name = structure_intern(into, name)});
        return;
    }
    for (size_t i = 0; i < request->address_count; i++) {
        uint64_t address = request->addresses[i];
        if (!binary || binary_region_at(binary, address) == NONE)
            structure_add_span(into, address, 1, function_add_nameless(request, address, into));
    }
}

/* Limits a structure's readers to those of the binary. For a copy inside the result, the
 * permissions of the directories above it do not count. The original's count too, since an earlier
 * release may have left the copy more open. The vDSO has no path, and anyone may read it. */
static void limit_readers(const struct binary_request *request, const struct elf_binary *binary,
                          struct readers *readers)
{
    if (g_str_equal(binary->file->path, request->path)) {
        elf_file_limit_readers(binary->file, readers);
    } else if (g_path_is_absolute(request->path)) {
        readers_limit_by_file(readers, binary->file->path);
        if (g_file_test(request->path, G_FILE_TEST_EXISTS))
            readers_limit_by_path(readers, request->path, -1);
    }
    elf_file_limit_readers(binary->debug_file, readers);
}

static void analyse_binary(const struct binary_request *request, struct elf_binary *binary,
                           struct structure *into)
{
    struct debug_info *info = debug_info_load(binary);
    binary_find_regions(binary);
#pragma omp taskwait
    g_autoptr(GPtrArray) parts = analyse_functions(request, binary, info);

    const char *problem = binary_is_truncated(binary) ? "the file is truncated"
                          : binary->regions->len == 0 ? "it holds no code"
                                                      : debug_info_problem(info);
    if (problem)
        into->warning =
            g_strdup_printf("some names or lines of %s are missing: %s", request->path, problem);
    limit_readers(request, binary, &into->readers);
    debug_info_limit_readers(info, &into->readers);
    for (guint i = 0; i < parts->len; i++)
        readers_intersect(&into->readers, structure_readers(parts->pdata[i]));
    debug_info_free(info);
    add_unknown_addresses(request, binary, into);
    structure_join(into, (struct structure **)parts->pdata, parts->len);
}

static void analyse_request(struct binary_request *request)
{
    struct structure *structure = structure_new();
    struct error error;
    g_autoptr(Binary) binary = binary_open(request, &error);
    structure->id = g_strdup(binary ? binary->id : request->id ?: "");
    if (binary) {
        analyse_binary(request, binary, structure);
    } else {
        structure->warning = g_strdup_printf("cannot analyse %s: %s", request->path, error.message);
        add_unknown_addresses(request, NULL, structure);
    }
    request->structure = structure;
}

void structure_analyse(struct binary_request *requests, size_t count)
{
    elf_version(EV_CURRENT);
    /* libdw has its own mappings of the files that elf_file has open. */
    mapping_cover_libraries(true);
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++)
        analyse_request(&requests[i]);
    mapping_cover_libraries(false);
}

bool structure_instruction_facts(const struct binary_request *request, struct loop_facts *facts,
                                 struct error *error)
{
    elf_version(EV_CURRENT);
    g_autoptr(Binary) binary = binary_open(request, error);
    if (!binary) {
        error_prefix(error, "cannot analyse %s: ", request->path);
        return false;
    }
    for (size_t i = 0; i < request->address_count; i++)
        facts[i] = binary->isa->facts(binary_bytes(binary, request->addresses[i]));
    return true;
}
