/* The bounds of functions according to .eh_frame, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "struct/elf/marks.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70 };

/* `here` is the address of the cursor's first byte. */
static uint64_t read_pointer(struct cursor *cursor, unsigned encoding, uint64_t here)
{
    uint64_t base = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? here : 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_fixed(cursor, 4);
    case DW_EH_PE_udata4:
        return base + cursor_fixed(cursor, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_sdata8:
    case DW_EH_PE_udata8:
        return base + cursor_fixed(cursor, 8);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

struct eh_frame {
    const unsigned char *ident;
    Elf_Data data;
    uint64_t address;

    /* Of the common entry that was read last. */
    Dwarf_Off common_offset;
    unsigned encoding;
    bool is_augmented;
};

/* By its segment where the section headers are lost. */
static struct cursor find_table(const struct elf_binary *binary, uint64_t *address)
{
    struct section section;
    if (elf_file_section(binary->file, ".eh_frame", &section)) {
        *address = section.header.sh_addr;
        return elf_file_content(binary->file, &section);
    }
    for (guint i = 0; i < binary->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);
        if (segment->p_type != PT_GNU_EH_FRAME)
            continue;
        struct cursor header = binary_bytes(binary, segment->p_vaddr);
        unsigned encoding = (uint8_t)(cursor_fixed(&header, 4) >> 8);
        *address = read_pointer(&header, encoding, segment->p_vaddr + 4);
        return header.failed ? header : binary_bytes(binary, *address);
    }
    return cursor_over(NULL, 0);
}

static void read_common_entry(struct eh_frame *table, Dwarf_Off offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    table->common_offset = offset;
    table->encoding = DW_EH_PE_omit;
    if (dwarf_next_cfi(table->ident, &table->data, true, offset, &next, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return;

    table->encoding = DW_EH_PE_absptr;
    table->is_augmented = entry.cie.augmentation[0] == 'z';
    struct cursor data = cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
    for (const char *letter = entry.cie.augmentation; *letter; letter++) {
        if (*letter == 'R')
            table->encoding = cursor_fixed(&data, 1);
        else if (*letter == 'P')
            read_pointer(&data, cursor_fixed(&data, 1), 0);
        else if (*letter == 'L')
            cursor_take(&data, 1);
    }
}

static bool read_function_entry(struct eh_frame *table, const Dwarf_FDE *entry, struct mark *mark)
{
    if (entry->CIE_pointer != table->common_offset)
        read_common_entry(table, entry->CIE_pointer);
    struct cursor fields = cursor_over(entry->start, MAX(entry->end - entry->start, 0));
    uint64_t here = table->address + (entry->start - (const uint8_t *)table->data.d_buf);
    mark->start = read_pointer(&fields, table->encoding, here);
    mark->size = read_pointer(&fields, table->encoding & FORMAT_MASK, 0);
    if (fields.failed || mark->size == 0)
        return false;

    if (table->is_augmented)
        cursor_take(&fields, cursor_varint(&fields));
    uint64_t first_rule = cursor_fixed(&fields, 1);
    mark->begins_in_frame = first_rule == DW_CFA_def_cfa || first_rule == DW_CFA_def_cfa_offset ||
                            first_rule == DW_CFA_def_cfa_expression;
    return true;
}

void marks_from_unwind_table(const struct elf_binary *binary, GArray *marks)
{
    struct eh_frame table = {.ident = binary->file->bytes, .common_offset = (Dwarf_Off)-1};
    struct cursor bytes = find_table(binary, &table.address);
    table.data = (Elf_Data){.d_buf = (void *)bytes.at, .d_size = cursor_left(&bytes)};

    uint64_t previous = 0;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(table.ident, &table.data, true, offset, &next, &entry) == 0;
         offset = next) {
        struct mark mark = {.kind = MARK_UNWIND_ENTRY, .previous = previous};
        if (!dwarf_cfi_cie_p(&entry) && read_function_entry(&table, &entry.fde, &mark)) {
            g_array_append_val(marks, mark);
            previous = mark.start;
        }
    }
}
