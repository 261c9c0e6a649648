/* Symbol tables, relocations and procedure linkage tables. */
#include <gelf.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "struct/elf/marks.h"

struct symbol_table {
    Elf *elf;
    Elf_Data *data;
    size_t names;
};

static struct symbol_table symbol_table_in(const struct elf_file *file, size_t section)
{
    Elf_Scn *handle = elf_getscn(file->elf, section);
    GElf_Shdr header;
    if (!gelf_getshdr(handle, &header))
        return (struct symbol_table){0};
    return (struct symbol_table){file->elf, elf_getdata(handle, NULL), header.sh_link};
}

static const char *symbol_name(const struct symbol_table *table, const GElf_Sym *symbol)
{
    const char *name = elf_strptr(table->elf, table->names, symbol->st_name);
    return name && *name ? name : NULL;
}

static void mark_symbol(const struct symbol_table *table, const GElf_Sym *symbol, GArray *marks)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
        return;
    struct mark mark = {
        .start = symbol->st_value,
        .size = symbol->st_size,
        .symbol = symbol_name(table, symbol),
        .kind = type == STT_NOTYPE ? MARK_LABEL : MARK_FUNCTION,
        .is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
    };
    if (!mark.symbol)
        return;
    /* On POWER the stubs lie among the functions, under these names from GNU ld and from lld. */
    if (mark.is_local &&
        (strstr(mark.symbol, ".plt_call.") || g_str_has_prefix(mark.symbol, "__plt_")))
        mark.kind = MARK_STUB;
    if (mark.kind != MARK_LABEL || !mark.is_local)
        g_array_append_val(marks, mark);
}

static bool mark_symbols(struct elf_binary *binary, const struct elf_file *file, const char *name,
                         GArray *marks)
{
    struct section section;
    if (!file || !elf_file_section(file, name, &section))
        return false;
    struct symbol_table table = symbol_table_in(file, elf_ndxscn(section.handle));
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table.data, i, &symbol); i++) {
        mark_symbol(&table, &symbol, marks);
        if (symbol.st_shndx == SHN_UNDEF && !binary->uses_fortran)
            binary->uses_fortran =
                g_str_has_prefix(symbol_name(&table, &symbol) ?: "", "_gfortran_");
    }
    return true;
}

static void mark_stubs(const struct elf_binary *binary, const struct section *section,
                       GArray *marks)
{
    enum { USUAL_STUB_SIZE = 16, SHORT_STUB_SIZE = 8 };
    uint64_t size =
        section->header.sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : USUAL_STUB_SIZE;
    struct cursor content = elf_file_content(binary->file, section);
    for (uint64_t at = 0; at + size <= cursor_left(&content); at += size) {
        struct mark mark = {.start = section->header.sh_addr + at, .size = size, .kind = MARK_STUB};
        g_array_append_val(marks, mark);
    }
}

static void read_slots(struct elf_binary *binary, const struct section *section)
{
    const struct isa *isa = binary->isa;
    struct symbol_table table = symbol_table_in(binary->file, section->header.sh_link);
    Elf_Data *relocations = elf_getdata(section->handle, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        unsigned type = GELF_R_TYPE(relocation.r_info);
        struct got_slot slot = {.address = relocation.r_offset};
        GElf_Sym symbol;
        if (type == isa->resolver_relocation) {
            slot.definition = relocation.r_addend;
        } else if ((type == isa->call_relocation || type == isa->address_relocation) &&
                   gelf_getsym(table.data, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
            slot.symbol = symbol_name(&table, &symbol);
            slot.definition = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
        } else {
            continue;
        }
        g_array_append_val(binary->slots, slot);
    }
}

void marks_from_symbols(struct elf_binary *binary, GArray *marks)
{
    if (!mark_symbols(binary, binary->file, ".symtab", marks))
        mark_symbols(binary, binary->debug_file, ".symtab", marks);
    mark_symbols(binary, binary->file, ".dynsym", marks);

    for (struct section section = {0}; elf_file_next_section(binary->file, &section);) {
        const Elf64_Shdr *header = &section.header;
        if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC)
            read_slots(binary, &section);
        if (header->sh_flags & SHF_EXECINSTR &&
            (g_str_has_prefix(section.name, ".plt") || strcmp(section.name, ".iplt") == 0))
            mark_stubs(binary, &section, marks);
    }
    sort_by_address(binary->slots);
}
