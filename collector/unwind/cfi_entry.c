#include "collector/unwind/cfi_entry.h"

#include <dwarf.h>

/* This bounds the time spent on a damaged entry. The longest real ones have tens of kilobytes. */
enum { MAX_ENTRY_SIZE = 1 << 20, MAX_AUGMENTATION_LENGTH = 16 };

static struct cfi_reader reader_at(struct safe_reader *memory, uint64_t address)
{
    return (struct cfi_reader){.memory = memory, .at = address, .end = UINT64_MAX};
}

/* Returns the address of the last FDE that starts at or before `address`, or 0. The table's rows
 * are pairs of offsets from the header, to the code and to its FDE, sorted by the first. */
static uint64_t search_table(struct safe_reader *memory, uint64_t header, uint64_t address)
{
    struct cfi_reader reader = reader_at(memory, header);
    uint8_t version = cfi_read_unsigned(&reader, 1);
    uint8_t section_encoding = cfi_read_unsigned(&reader, 1);
    uint8_t count_encoding = cfi_read_unsigned(&reader, 1);
    uint8_t table_encoding = cfi_read_unsigned(&reader, 1);
    cfi_read_encoded(&reader, section_encoding);
    uint64_t low = 0, high = cfi_read_encoded(&reader, count_encoding);
    unsigned size = table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)   ? 4
                    : table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata8) ? 8
                                                                             : 0;
    if (reader.failed || version != 1 || !size)
        return 0;

    uint64_t found = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct cfi_reader row = reader_at(memory, reader.at + middle * 2 * size);
        if (header + cfi_read_signed(&row, size) <= address) {
            found = header + cfi_read_signed(&row, size);
            low = middle + 1;
        } else {
            high = middle;
        }
        if (row.failed)
            return 0;
    }
    return found;
}

/* Returns a reader of what follows the length of the CIE or FDE at `address`. */
static struct cfi_reader open_entry(struct safe_reader *memory, uint64_t address)
{
    struct cfi_reader reader = reader_at(memory, address);
    uint64_t size = cfi_read_unsigned(&reader, 4);
    if (size == UINT32_MAX)
        size = cfi_read_unsigned(&reader, 8);
    reader.failed |= size > MAX_ENTRY_SIZE;
    return cfi_read_block(&reader, size);
}

/* Each letter of the augmentation string announces a field of `data`. Only R's matters here. */
static bool read_augmentation(struct cfi_reader letters, struct cfi_reader data,
                              struct cfi_entry *entry)
{
    for (;;) {
        switch (cfi_read_unsigned(&letters, 1)) {
        case 'R':
            entry->address_encoding = cfi_read_unsigned(&data, 1);
            return !data.failed;
        case 'P': /* the personality routine */
            cfi_read_encoded(&data, cfi_read_unsigned(&data, 1));
            break;
        case 'L': /* the encoding of the pointer to the exception table */
            cfi_read_unsigned(&data, 1);
            break;
        case 'S': /* a signal's frame */
        case 'B': /* AArch64: return addresses are signed with the B key */
        case 'G': /* AArch64: the frame's memory is tagged */
            break;
        case '\0':
            return true;
        default:
            return false;
        }
    }
}

/* `is_augmented` tells whether the CIE's FDEs have augmentation data. */
static bool read_cie(struct cfi_reader cie, struct cfi_entry *entry, bool *is_augmented)
{
    uint64_t id = cfi_read_unsigned(&cie, 4), version = cfi_read_unsigned(&cie, 1);
    if (id != 0 || (version != 1 && version != 3 && version != 4))
        return false;
    struct cfi_reader letters = cie;
    while (cfi_read_unsigned(&cie, 1) != '\0')
        if (cie.at - letters.at > MAX_AUGMENTATION_LENGTH)
            return false;
    if (version == 4)
        cfi_read_block(&cie, 2); /* the sizes of an address and of a segment selector */
    entry->code_alignment = cfi_read_uleb128(&cie);
    entry->data_alignment = cfi_read_sleb128(&cie);
    entry->return_column = version == 1 ? cfi_read_unsigned(&cie, 1) : cfi_read_uleb128(&cie);
    entry->address_encoding = DW_EH_PE_absptr;

    char first_letter = (char)cfi_read_unsigned(&letters, 1);
    *is_augmented = first_letter == 'z';
    if (*is_augmented
            ? !read_augmentation(letters, cfi_read_block(&cie, cfi_read_uleb128(&cie)), entry)
            : first_letter != '\0')
        return false;
    entry->initial_instructions = cie;
    return !cie.failed;
}

bool cfi_entry_find(struct safe_reader *memory, uint64_t header, uint64_t address,
                    struct cfi_entry *entry)
{
    uint64_t fde_address = search_table(memory, header, address);
    if (!fde_address)
        return false;
    struct cfi_reader fde = open_entry(memory, fde_address);
    uint64_t cie_address = fde.at;
    cie_address -= cfi_read_unsigned(&fde, 4);
    bool is_augmented;
    if (fde.failed || !read_cie(open_entry(memory, cie_address), entry, &is_augmented))
        return false;
    entry->start = cfi_read_address(&fde, entry->address_encoding);
    uint64_t code_size = cfi_read_encoded(&fde, entry->address_encoding);
    if (is_augmented)
        cfi_read_block(&fde, cfi_read_uleb128(&fde));
    entry->instructions = fde;
    return !fde.failed && address - entry->start < code_size;
}
