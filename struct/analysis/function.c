#include "struct/analysis/function.h"

#include <inttypes.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "struct/analysis/source_loops.h"
#include "struct/cfg/callees.h"
#include "struct/key_table.h"
#include "struct/names.h"

enum { MAX_STUB_SIZE = 32 };

static char *address_name(const struct binary_request *request, uint64_t address)
{
    g_autofree char *base = g_path_get_basename(request->path);
    return g_strdup_printf("%s+0x%" PRIx64, base, address);
}

uint32_t function_add_nameless(const struct binary_request *request, uint64_t address,
                               struct structure *into)
{
    g_autofree char *name = address_name(request, address);
    return structure_add_scope(into, NO_SCOPE,
                               (struct scope){.kind = SCOPE_FUNCTION,
                                              .name = structure_intern(into, name),
                                              .flags = SCOPE_FLAG_STRIPPED,
                                              .address = address});
}

static char *stub_name(const struct elf_binary *binary, const struct code_region *stub)
{
    const struct got_slot *slot =
        stub->end - stub->start <= MAX_STUB_SIZE ? callee_stub_slot(binary, stub->start) : NULL;
    if (!slot)
        return NULL;
    /* A slot without a symbol is filled by a resolver, which bears the function's name. */
    uint32_t resolver = binary_region_at(binary, slot->definition);
    const char *symbol = slot->symbol
                             ?: resolver == NONE ? NULL
                                                 : binary_region(binary, resolver)->symbol;
    g_autofree char *name = symbol ? name_of_symbol(symbol, binary->uses_fortran) : NULL;
    return name ? g_strconcat(name, "@plt", NULL) : NULL;
}

/* In the vDSO of many kernels, clock_gettime is one jump to a function without a symbol. */
static char *name_of_forwarder(const struct elf_binary *binary, const struct code_region *function)
{
    for (uint32_t i = 0; i < binary->regions->len; i++) {
        const struct code_region *other = binary_region(binary, i);
        if (!other->symbol || other->end - other->start > MAX_STUB_SIZE)
            continue;
        AUTO_CODE code = code_decode(binary, other);
        for (uint32_t at = 0; at < code.count; at++)
            if (code.instructions[at].flow == FLOW_JUMP &&
                code.instructions[at].target == function->start)
                return name_of_symbol(other->symbol, false);
    }
    return NULL;
}

/* A symbol has the public name where debug information has the internal one. But only debug
 * information knows a Fortran program's name, and which function an OpenMP region was written in.
 */
static char *function_name(const struct elf_binary *binary, const struct code_region *function,
                           const struct definition *definition)
{
    if (function->is_stub)
        return stub_name(binary, function);
    if (!function->symbol ||
        (definition->name && (definition->is_fortran || definition->is_openmp_region)))
        return g_strdup(definition->name);
    g_autofree char *name =
        name_of_symbol(function->symbol, binary->uses_fortran && !definition->name);
    return definition->name && g_str_has_prefix(name, "_Z") ? g_strdup(definition->name)
                                                            : g_steal_pointer(&name);
}

/* Scopes are made when they are first asked for. */
struct scope_builder {
    struct structure *into;
    const struct origins *origins;
    const struct source_loops *loops;
    uint32_t function;
    struct key_table scopes;
};

static uint32_t line_scope(struct scope_builder *builder, uint32_t parent,
                           struct source_position place)
{
    if (!place.line)
        return parent;
    struct scope_key key = {parent, place.line, place.file, NULL};
    uint32_t known = key_table_get(&builder->scopes, key);
    if (known != NO_SCOPE)
        return known;
    struct scope line = {.kind = SCOPE_LINE, .file = place.file, .line = place.line};
    return key_table_set(&builder->scopes, key, structure_add_scope(builder->into, parent, line));
}

/* The scope of an inlined call's code inside a loop, which is NONE for the function's own body. */
static uint32_t call_scope(struct scope_builder *builder, uint32_t loop, uint32_t call)
{
    if (loop == NONE && call == 0)
        return builder->function;
    struct scope_key key = {loop, call, NULL, NULL};
    uint32_t known = key_table_get(&builder->scopes, key);
    if (known != NO_SCOPE)
        return known;

    const struct source_loop *around = loop == NONE ? NULL : &builder->loops->loops[loop];
    uint32_t scope;
    if (around && call == around->head.call) {
        scope = structure_add_scope(builder->into, call_scope(builder, around->parent, call),
                                    (struct scope){.kind = SCOPE_LOOP,
                                                   .file = around->head.file,
                                                   .line = around->head.line,
                                                   .address = around->address,
                                                   .loop = around->facts});
    } else if (around && origins_common_call(builder->origins, call, around->head.call) == call) {
        /* Code that was moved into the loop from a caller is still the loop's cost. */
        scope = call_scope(builder, loop, around->head.call);
    } else {
        const struct inlined_call *inlined = origins_call(builder->origins, call);
        uint32_t site =
            line_scope(builder, call_scope(builder, loop, inlined->site.call), inlined->site);
        scope = structure_add_scope(builder->into, site,
                                    (struct scope){.kind = SCOPE_INLINE,
                                                   .name = inlined->callee.name,
                                                   .file = inlined->callee.file,
                                                   .line = inlined->callee.line});
    }
    return key_table_set(&builder->scopes, key, scope);
}

static uint32_t instruction_scope(struct scope_builder *builder, uint32_t index)
{
    if (index == NONE)
        return builder->function;
    struct source_position place = builder->origins->places[index];
    uint32_t loop = builder->loops->count ? builder->loops->innermost[index] : NONE;
    return line_scope(builder, call_scope(builder, loop, place.call), place);
}

static void add_sampled(struct scope_builder *builder, const struct code *code,
                        const struct binary_request *request, const struct code_region *region)
{
    const uint64_t *addresses = request->addresses;
    for (size_t i =
             count_below(addresses, request->address_count, sizeof *addresses, region->start);
         i < request->address_count && addresses[i] < region->end; i++)
        structure_add_span(builder->into, addresses[i], 1,
                           instruction_scope(builder, code_at(code, addresses[i])));
}

static void add_all(struct scope_builder *builder, const struct code *code)
{
    for (uint32_t i = 0; i < code->count; i++)
        structure_add_span(builder->into, code->instructions[i].address, code->instructions[i].size,
                           instruction_scope(builder, i));
}

void function_analyse(const struct binary_request *request, const struct elf_binary *binary,
                      const struct code_region *function, struct dwarf_unit *unit,
                      struct structure *into)
{
    AUTO_CODE code = code_decode(binary, function);
    if (function->is_gap && !request->addresses && code_is_padding(&code))
        return;
    AUTO_ORIGINS origins = origins_find(unit, function, &code);
    AUTO_SOURCE_LOOPS loops = source_loops_find(&code, &origins);

    const struct definition *definition = &origins_call(&origins, 0)->callee;
    g_autofree char *name = function_name(binary, function, definition);
    if (!name && g_str_has_suffix(request->path, "[vdso]"))
        name = name_of_forwarder(binary, function);
    uint32_t flags = name ? 0 : SCOPE_FLAG_STRIPPED;
    if (!name)
        name = address_name(request, function->start);
    struct scope_builder builder = {.into = into, .origins = &origins, .loops = &loops};
    builder.function = structure_add_scope(into, NO_SCOPE,
                                           (struct scope){.kind = SCOPE_FUNCTION,
                                                          .name = structure_intern(into, name),
                                                          .file = definition->file,
                                                          .line = definition->line,
                                                          .flags = flags,
                                                          .address = function->start});
    if (request->addresses) {
        add_sampled(&builder, &code, request, function);
        if (function->cold != NONE)
            add_sampled(&builder, &code, request, binary_region(binary, function->cold));
    } else {
        add_all(&builder, &code);
    }
    key_table_free(&builder.scopes);
}
