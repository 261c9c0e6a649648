#include "struct/dwarf/origins.h"

#include <dwarf.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "struct/dwarf/debug_info.h"
#include "struct/dwarf/line_table.h"
#include "struct/key_table.h"
#include "struct/names.h"

enum { MAX_ENTRY = 512 };

struct subprogram {
    uint64_t start, end;
    Dwarf_Die entry;
};

/* A function in which an OpenMP region may have been written. */
struct host {
    uint64_t line;
    const struct definition *definition;
};

struct dwarf_unit {
    struct entry_reader reader;
    GArray *lines;
    GArray *subprograms;    /* one for each range of addresses, in order */
    GArray *hosts;          /* by line; NULL until it is needed */
    GPtrArray *split_files; /* or NULL */
    bool has_nested_subprograms;
};

/* Lambdas, OpenMP regions and Fortran's internal procedures lie inside other functions' entries.
 * Looking there means reading nearly the whole unit, so it is done only when needed. */
static void list_subprograms(struct dwarf_unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die child;
    for (int end = depth == MAX_ENTRY || dwarf_child(parent, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        struct subprogram range = {.entry = child};
        Dwarf_Addr base;
        for (ptrdiff_t at = 0;
             tag == DW_TAG_subprogram &&
             (at = dwarf_ranges(&child, at, &base, &range.start, &range.end)) > 0;)
            g_array_append_val(unit->subprograms, range);

        bool can_nest = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                        tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
                        tag == DW_TAG_union_type;
        if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (can_nest && unit->has_nested_subprograms))
            list_subprograms(unit, &child, depth + 1);
    }
}

static void index_subprograms(struct dwarf_unit *unit)
{
    g_clear_pointer(&unit->hosts, g_array_unref);
    g_array_set_size(unit->subprograms, 0);
    list_subprograms(unit, &unit->reader.split_unit, 0);
    sort_by_address(unit->subprograms);
}

struct dwarf_unit *dwarf_unit_open(struct debug_info *info, uint64_t offset,
                                   struct structure *strings)
{
    Dwarf *dwarf = offset == NO_UNIT ? NULL : debug_info_handle(info);
    Dwarf_Die entry, split;
    uint8_t type;
    if (!dwarf)
        return NULL;
    bool is_known = dwarf_offdie(dwarf, offset, &entry) &&
                    dwarf_cu_info(entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0;
    g_autoptr(GPtrArray) split_files =
        is_known && type == DW_UT_skeleton ? debug_info_open_split_files(info, &entry) : NULL;
    if (!is_known || dwarf_cu_info(entry.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0) {
        debug_info_set_problem(info, DEBUG_INFO_DAMAGED);
        return NULL;
    }
    for (guint i = 0; split_files && i < split_files->len; i++)
        elf_file_limit_readers(split_files->pdata[i], &strings->readers);
    if (type == DW_UT_skeleton && !split.addr)
        debug_info_set_problem(info,
                               "a .dwo file with its debug information is missing or has changed");

    struct dwarf_unit *unit = g_new0(struct dwarf_unit, 1);
    entry_reader_init(&unit->reader, strings, entry,
                      type == DW_UT_skeleton && split.addr ? split : entry);
    unit->split_files = g_steal_pointer(&split_files);
    unit->lines = debug_info_lines(info, &entry);
    unit->subprograms = ARRAY_OF(struct subprogram);
    index_subprograms(unit);
    return unit;
}

void dwarf_unit_close(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    entry_reader_clear(&unit->reader);
    g_array_unref(unit->subprograms);
    g_clear_pointer(&unit->hosts, g_array_unref);
    g_array_unref(unit->lines);
    g_clear_pointer(&unit->split_files, g_ptr_array_unref);
    g_free(unit);
}

static bool find_subprogram(struct dwarf_unit *unit, const struct code_region *function,
                            Dwarf_Die *entry)
{
    size_t after = ARRAY_COUNT_BELOW(unit->subprograms, struct subprogram, function->start + 1);
    const struct subprogram *found =
        after ? &g_array_index(unit->subprograms, struct subprogram, after - 1) : NULL;
    /* A gap can hold many functions, and must not take the name of the first. */
    if (found && found->start &&
        found->end > (function->is_gap ? function->end - 1 : function->start)) {
        *entry = found->entry;
        return true;
    }
    if (unit->has_nested_subprograms)
        return false;
    unit->has_nested_subprograms = true;
    index_subprograms(unit);
    return find_subprogram(unit, function, entry);
}

static const struct line_range *range_at(const struct dwarf_unit *unit, uint64_t address)
{
    size_t after = ARRAY_COUNT_BELOW(unit->lines, struct line_range, address + 1);
    const struct line_range *range =
        after ? &g_array_index(unit->lines, struct line_range, after - 1) : NULL;
    return range && address - range->start < range->size ? range : NULL;
}

static void find_lines(struct dwarf_unit *unit, const struct code *code,
                       struct source_position *places)
{
    const struct line_range *range = NULL;
    uint32_t file_number = NONE;
    const char *file = NULL;
    for (uint32_t i = 0; i < code->count; i++) {
        uint64_t address = code->instructions[i].address;
        if (!range || address - range->start >= range->size)
            range = range_at(unit, address);
        if (range && range->file != file_number) {
            file_number = range->file;
            file = entry_numbered_file(&unit->reader, &unit->reader.unit, file_number);
        }
        if (range && range->line && file)
            places[i] = (struct source_position){.line = range->line, .file = file};
    }
}

GArray *origins_statements(const struct origins *origins, uint64_t start, uint64_t end)
{
    struct dwarf_unit *unit = origins->unit;
    GArray *places = ARRAY_OF(struct source_position);
    for (size_t i = ARRAY_COUNT_BELOW(unit->lines, struct line_range, start); i < unit->lines->len;
         i++) {
        const struct line_range *range = &g_array_index(unit->lines, struct line_range, i);
        if (range->start >= end)
            break;
        struct source_position place = {
            .line = range->line,
            .file = entry_numbered_file(&unit->reader, &unit->reader.unit, range->file)};
        g_array_append_val(places, place);
    }
    return places;
}

struct call_finder {
    struct entry_reader *reader;
    const struct code *code;
    struct origins *origins;
    struct key_table known;
};

/* Compilers describe as inlined calls two things that the programmer never called: the rest of a
 * function that they split, and the body of an OpenMP region inside its wrapper. */
static bool is_compiler_made(const struct inlined_call *call, const struct definition *caller)
{
    if (call->callee.is_openmp_region)
        return caller->is_openmp_region;
    return call->callee.name == caller->name && call->site.line == caller->line;
}

static uint32_t add_call(struct call_finder *finder, Dwarf_Die *entry, uint32_t caller)
{
    Dwarf_Attribute attribute;
    struct inlined_call call = {.callee = *entry_definition(finder->reader, entry),
                                .site.call = caller};
    call.site.file = entry_file(finder->reader, dwarf_attr(entry, DW_AT_call_file, &attribute));
    if (call.site.file)
        call.site.line = entry_number(dwarf_attr(entry, DW_AT_call_line, &attribute));
    if (!call.callee.name ||
        is_compiler_made(&call, &origins_call(finder->origins, caller)->callee))
        return caller;

    struct scope_key key = {caller, call.site.line, call.site.file, call.callee.name};
    uint32_t known = key_table_get(&finder->known, key);
    if (known != NONE)
        return known;
    g_array_append_val(finder->origins->calls, call);
    return key_table_set(&finder->known, key, finder->origins->calls->len - 1);
}

static void assign_ranges(struct call_finder *finder, Dwarf_Die *entry, uint32_t call)
{
    const struct code *code = finder->code;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        for (size_t i =
                 count_below(code->instructions, code->count, sizeof *code->instructions, start);
             i < code->count && code->instructions[i].address < end; i++)
            finder->origins->places[i].call = call;
}

static void find_calls(struct call_finder *finder, Dwarf_Die *parent, uint32_t caller,
                       unsigned depth)
{
    Dwarf_Die child;
    for (int end = depth == MAX_ENTRY || dwarf_child(parent, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t call = add_call(finder, &child, caller);
            assign_ranges(finder, &child, call);
            find_calls(finder, &child, call, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            find_calls(finder, &child, caller, depth + 1);
        }
    }
}

/* Sorts by line. Of functions on one line, the first in the binary comes last. */
static GArray *list_hosts(struct dwarf_unit *unit)
{
    GArray *hosts = ARRAY_OF(struct host);
    for (guint i = unit->subprograms->len; i-- > 0;) {
        const struct definition *definition = entry_definition(
            &unit->reader, &g_array_index(unit->subprograms, struct subprogram, i).entry);
        if (definition->name && !definition->is_openmp_region)
            g_array_append_vals(hosts, &(struct host){definition->line, definition}, 1);
    }
    sort_by_address(hosts);
    return hosts;
}

/* Clang before 17 does not say which function an OpenMP region is in. Take the last one that begins
 * above it in the source. */
static const char *name_region_by_position(struct dwarf_unit *unit, const struct definition *region)
{
    if (!unit->hosts)
        unit->hosts = list_hosts(unit);
    const struct definition *host = NULL;
    for (size_t i = ARRAY_COUNT_BELOW(unit->hosts, struct host, region->line + 1ULL);
         !host && i--;) {
        const struct definition *above = g_array_index(unit->hosts, struct host, i).definition;
        host = above->file == region->file ? above : NULL;
    }
    g_autofree char *name = name_of_openmp_region(host ? host->name : NULL);
    return structure_intern(unit->reader.strings, name);
}

struct origins origins_find(struct dwarf_unit *unit, const struct code_region *function,
                            const struct code *code)
{
    struct origins origins = {ARRAY_OF(struct inlined_call),
                              g_new0(struct source_position, code->count), unit};
    g_array_append_vals(origins.calls, &(struct inlined_call){0}, 1);
    if (!unit || code->entry == code->count)
        return origins;

    find_lines(unit, code, origins.places);
    Dwarf_Die entry;
    if (find_subprogram(unit, function, &entry)) {
        origins_call(&origins, 0)->callee = *entry_definition(&unit->reader, &entry);
        struct call_finder finder = {.reader = &unit->reader, .code = code, .origins = &origins};
        find_calls(&finder, &entry, 0, 0);
        key_table_free(&finder.known);
    }

    struct definition *own = &origins_call(&origins, 0)->callee;
    if ((!own->file || !own->line) && !function->is_gap) {
        struct source_position first = origins.places[code->entry];
        origins_lift(&origins, &first, 0);
        own->file = first.file;
        own->line = first.line;
    }
    if (own->is_openmp_region && strcmp(own->name, OPENMP_REGION) == 0)
        own->name = name_region_by_position(unit, own);
    return origins;
}

void origins_free(struct origins *origins)
{
    g_array_unref(origins->calls);
    g_free(origins->places);
}
