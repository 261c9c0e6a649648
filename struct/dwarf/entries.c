#include "struct/dwarf/entries.h"

#include <dwarf.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "struct/names.h"
#include "struct/sources.h"

enum { MAX_CHAIN_LENGTH = 16 }; /* of references or of nested names; damage can make them endless */

void entry_reader_init(struct entry_reader *reader, struct structure *strings, Dwarf_Die unit,
                       Dwarf_Die split_unit)
{
    *reader = (struct entry_reader){
        .strings = strings,
        .unit = unit,
        .split_unit = split_unit,
        .definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .paths = g_hash_table_new(NULL, NULL),
    };
}

void entry_reader_clear(struct entry_reader *reader)
{
    g_hash_table_unref(reader->definitions);
    g_hash_table_unref(reader->children);
    g_hash_table_unref(reader->paths);
}

uint32_t entry_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

const char *entry_numbered_file(struct entry_reader *reader, Dwarf_Die *unit, uint32_t number)
{
    Dwarf_Files *files;
    const char *file = dwarf_getsrcfiles(unit, &files, NULL) == 0
                           ? dwarf_filesrc(files, number, NULL, NULL)
                           : NULL;
    const char *known = file ? g_hash_table_lookup(reader->paths, file) : NULL;
    if (known || !file)
        return known;
    Dwarf_Attribute attribute;
    const char *directory =
        dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    g_autofree char *path = source_path(directory, file);
    known = structure_intern(reader->strings, path);
    g_hash_table_insert(reader->paths, (gpointer)file, (gpointer)known);
    return known;
}

const char *entry_file(struct entry_reader *reader, Dwarf_Attribute *attribute)
{
    Dwarf_Die unit = reader->unit;
    Dwarf_Half version;
    Dwarf_Die owner;
    if (!attribute || !dwarf_cu_die(attribute->cu, &owner, &version, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    /* A split unit counts files as its skeleton does. */
    if (attribute->cu != reader->split_unit.cu)
        unit = owner;
    uint32_t number = entry_number(attribute);
    return number == 0 && version < 5 ? NULL : entry_numbered_file(reader, &unit, number);
}

/* libdw knows no entry's parent. This steps from an ancestor to its child on the way to `entry`. */
static bool step_towards(struct entry_reader *reader, Dwarf_Die *ancestor, const Dwarf_Die *entry)
{
    GArray *children = g_hash_table_lookup(reader->children, ancestor->addr);
    if (!children) {
        children = ARRAY_OF(Dwarf_Die);
        g_hash_table_insert(reader->children, ancestor->addr, children);
        Dwarf_Die child;
        for (int end = dwarf_child(ancestor, &child); !end; end = dwarf_siblingof(&child, &child))
            g_array_append_val(children, child);
    }
    size_t after = ARRAY_COUNT_BELOW(children, Dwarf_Die, (uintptr_t)entry->addr + 1);
    if (after == 0)
        return false;
    *ancestor = g_array_index(children, Dwarf_Die, after - 1);
    return ancestor->addr != entry->addr;
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (int i = 0; i < MAX_CHAIN_LENGTH; i++, entry = next)
        if (!dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &link)
                                   ?: dwarf_attr(&entry, DW_AT_specification, &link),
                               &next))
            break;
    return entry;
}

static char *name_of(struct entry_reader *reader, Dwarf_Die *entry, unsigned depth);

static void add_qualifier(struct entry_reader *reader, GString *prefix, Dwarf_Die *ancestor,
                          unsigned depth)
{
    g_autofree char *function = NULL;
    const char *name;
    switch (dwarf_tag(ancestor)) {
    case DW_TAG_subprogram:
        name = function = name_of(reader, ancestor, depth + 1);
        g_string_truncate(prefix, 0);
        break;
    case DW_TAG_namespace:
        name = dwarf_diename(ancestor) ?: "(anonymous namespace)";
        break;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        name = dwarf_diename(ancestor) ?: "{lambda}"; /* few other nameless types have code */
        break;
    case DW_TAG_module:
        name = dwarf_diename(ancestor);
        break;
    default:
        return;
    }
    if (name)
        g_string_append_printf(prefix, "%s%s", prefix->len ? "::" : "", name);
}

static int language_of(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool is_c(int language)
{
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static bool is_fortran(int language)
{
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

/* The namespaces, types, modules and functions around a declaration. */
static GString *qualifiers_of(struct entry_reader *reader, Dwarf_Die *declaration, unsigned depth)
{
    GString *prefix = g_string_new(NULL);
    Dwarf_Die ancestor;
    if (depth < MAX_CHAIN_LENGTH / 4 && dwarf_diecu(declaration, &ancestor, NULL, NULL))
        for (int i = 0; i < MAX_CHAIN_LENGTH && step_towards(reader, &ancestor, declaration); i++)
            add_qualifier(reader, prefix, &ancestor, depth);
    return prefix;
}

static const char *text_of(Dwarf_Die *entry, unsigned attribute_name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute_name, &attribute));
}

static char *name_of(struct entry_reader *reader, Dwarf_Die *entry, unsigned depth)
{
    const char *symbol =
        text_of(entry, DW_AT_linkage_name) ?: text_of(entry, DW_AT_MIPS_linkage_name);
    if (symbol && g_str_has_prefix(symbol, "_Z")) {
        g_autofree char *demangled = name_of_symbol(symbol, false);
        if (!g_str_has_prefix(demangled, "_Z"))
            return g_steal_pointer(&demangled);
    }
    const char *name = text_of(entry, DW_AT_name) ?: symbol;
    if (!name)
        return NULL;
    Dwarf_Die declaration = declaration_of(*entry);
    bool is_region = symbol_is_openmp_region(name);
    if (is_c(language_of(&declaration)))
        return is_region ? name_of_symbol(name, false) : g_strdup(name);

    g_autoptr(GString) prefix = qualifiers_of(reader, &declaration, depth);
    if (is_region && g_str_has_prefix(prefix->str, OPENMP_REGION))
        return g_strdup(prefix->str);
    if (is_region)
        return prefix->len ? name_of_openmp_region(prefix->str) : name_of_symbol(name, true);
    return g_strconcat(prefix->str, prefix->len ? "::" : "", name, NULL);
}

/* GCC gives a lambda's line to its type alone. */
static Dwarf_Die entry_with_line(struct entry_reader *reader, Dwarf_Die *entry,
                                 Dwarf_Die *declaration)
{
    Dwarf_Die parent = *entry, ancestor;
    if (dwarf_hasattr_integrate(entry, DW_AT_decl_line) ||
        g_strcmp0(dwarf_diename(entry), "operator()") != 0 ||
        !dwarf_diecu(declaration, &ancestor, NULL, NULL))
        return *entry;
    for (int i = 0; i < MAX_CHAIN_LENGTH && step_towards(reader, &ancestor, declaration); i++)
        parent = ancestor;
    return parent;
}

const struct definition *entry_definition(struct entry_reader *reader, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &attribute), &origin))
        entry = &origin;
    struct definition *definition = g_hash_table_lookup(reader->definitions, entry->addr);
    if (definition)
        return definition;

    g_autofree char *name = name_of(reader, entry, 0);
    Dwarf_Die declaration = declaration_of(*entry);
    Dwarf_Die placed = entry_with_line(reader, entry, &declaration);
    definition = g_new(struct definition, 1);
    definition->name = name ? structure_intern(reader->strings, name) : NULL;
    definition->file =
        entry_file(reader, dwarf_attr_integrate(&placed, DW_AT_decl_file, &attribute));
    definition->line = entry_number(dwarf_attr_integrate(&placed, DW_AT_decl_line, &attribute));
    definition->is_fortran = is_fortran(language_of(&declaration));
    definition->is_openmp_region = name && g_str_has_prefix(name, OPENMP_REGION);
    g_hash_table_insert(reader->definitions, entry->addr, definition);
    return definition;
}
