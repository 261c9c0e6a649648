#include "struct/dwarf/debug_info.h"

#include <dwarf.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/containers/sorted.h"
#include "struct/dwarf/debug_image.h"
#include "struct/dwarf/line_table.h"

struct handle {
    Dwarf *own, *shared;
};

struct debug_info {
    const struct elf_binary *binary;
    struct debug_image own, shared;
    struct elf_file *shared_file; /* dwz's, or NULL */
    const char *_Atomic problem;
    bool is_usable;
    int handle_count;
    struct handle handles[]; /* by thread */
};

struct debug_info *debug_info_load(const struct elf_binary *binary)
{
    int threads = omp_get_num_threads();
    struct debug_info *info = g_malloc0(sizeof *info + threads * sizeof(struct handle));
    info->binary = binary;
    info->handle_count = threads;

    const struct elf_file *file = binary->debug_file ?: binary->file;
    if (!debug_image_load(&info->own, file)) {
        g_free(info);
        return NULL;
    }
    struct section link;
    info->is_usable = true;
    if (elf_file_section(file, ".gnu_debugaltlink", &link)) {
        info->shared_file = elf_file_find_shared(file, elf_file_content(file, &link));
        info->is_usable = info->shared_file && debug_image_load(&info->shared, info->shared_file);
        if (!info->is_usable)
            info->problem = "the file that dwz moved its debug information to is missing";
    }
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    for (int i = 0; i < info->handle_count; i++) {
        debug_image_end(&info->own, info->handles[i].own);
        debug_image_end(&info->shared, info->handles[i].shared);
    }
    debug_image_free(&info->own);
    debug_image_free(&info->shared);
    elf_file_close(info->shared_file);
    g_free(info);
}

void debug_info_limit_readers(const struct debug_info *info, struct readers *readers)
{
    if (info)
        elf_file_limit_readers(info->shared_file, readers);
}

const char *debug_info_problem(const struct debug_info *info)
{
    return info ? info->problem : NULL;
}

void debug_info_set_problem(struct debug_info *info, const char *clause)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&info->problem, &none, clause);
}

Dwarf *debug_info_handle(struct debug_info *info)
{
    if (!info || !info->is_usable)
        return NULL;
    struct handle *handle = &info->handles[omp_get_thread_num()];
    if (!handle->own)
        handle->own = debug_image_begin(&info->own);
    if (handle->own && info->shared_file && !handle->shared) {
        handle->shared = debug_image_begin(&info->shared);
        if (handle->shared)
            dwarf_setalt(handle->own, handle->shared);
    }
    if (handle->own && (handle->shared || !info->shared_file))
        return handle->own;
    debug_info_set_problem(info, DEBUG_INFO_DAMAGED);
    return NULL;
}

GPtrArray *debug_info_open_split_files(const struct debug_info *info, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                                            ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute))
                           ?: "";
    const char *compiled_in =
        dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute)) ?: "";
    const struct elf_file *file = info->binary->debug_file ?: info->binary->file;
    g_autofree char *real = realpath(file->path, NULL);
    g_autofree char *beside = g_path_get_dirname(real ?: file->path);
    const char *above_compiled = g_path_is_absolute(compiled_in) ? "" : beside;
    bool is_absolute = g_path_is_absolute(name);
    char *paths[] = {g_build_filename(is_absolute ? "" : beside, name, NULL),
                     is_absolute ? NULL : g_build_filename(above_compiled, compiled_in, name, NULL),
                     g_strconcat(real ?: file->path, ".dwp", NULL)};
    GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_close);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_ptr_array_add(files, paths[i] ? elf_file_open(paths[i], NULL) : NULL);
        g_free(paths[i]);
    }
    return files;
}

GArray *debug_info_lines(struct debug_info *info, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return ARRAY_OF(struct line_range);
    bool is_damaged;
    GArray *lines = line_table_read(info->binary, info->own.lines, offset, &is_damaged);
    if (is_damaged)
        debug_info_set_problem(info, DEBUG_INFO_DAMAGED);
    return lines;
}

/* Every unit that has a copy of an inline function claims the one that the linker kept, which is
 * the first. Code that the linker dropped is left at an address where there is none. */
static size_t claim(const struct elf_binary *binary, GArray *functions, uint64_t unit,
                    uint64_t start, uint64_t end)
{
    size_t newly_claimed = 0;
    for (size_t i = ARRAY_COUNT_BELOW(functions, struct wanted_function, start); i < functions->len;
         i++) {
        struct wanted_function *function = &g_array_index(functions, struct wanted_function, i);
        if (function->start >= end || binary_region_at(binary, start) == NONE)
            break;
        newly_claimed += function->unit == NO_UNIT;
        function->unit = MIN(function->unit, unit);
    }
    return newly_claimed;
}

/* For the units that .debug_aranges leaves out, as Clang's are. */
static void claim_by_entries(const struct elf_binary *binary, Dwarf *dwarf, GArray *functions,
                             GHashTable *listed)
{
    size_t header_size;
    for (Dwarf_Off offset = 0, next;
         dwarf_nextcu(dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 && next > offset;
         offset = next) {
        Dwarf_Off entry = offset + header_size;
        Dwarf_Die unit;
        if (g_hash_table_contains(listed, GSIZE_TO_POINTER(entry)) ||
            !dwarf_offdie(dwarf, entry, &unit))
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
            claim(binary, functions, entry, start, end);
    }
}

void debug_info_find_units(struct debug_info *info, GArray *functions)
{
    Dwarf *dwarf = debug_info_handle(info);
    if (!dwarf)
        return;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    Dwarf_Aranges *ranges;
    size_t count, claimed = 0;
    if (dwarf_getaranges(dwarf, &ranges, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off unit;
        if (dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &size, &unit) != 0)
            continue;
        g_hash_table_add(listed, GSIZE_TO_POINTER(unit));
        claimed += claim(info->binary, functions, unit, start, start + size);
    }
    if (claimed < functions->len)
        claim_by_entries(info->binary, dwarf, functions, listed);
}
