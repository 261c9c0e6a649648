#include "collector/unwind/cfi_reader.h"

#include <dwarf.h>

enum { ENCODING_FORMAT_MASK = 0x0f };

static uint64_t fail(struct cfi_reader *reader)
{
    reader->failed = true;
    return 0;
}

/* Reads the aligned word around the byte, which cannot reach into another page. */
static uint8_t read_byte(struct cfi_reader *reader)
{
    uint64_t word;
    if (!cfi_has_more(reader) || !safe_read_word(reader->memory, reader->at & -8ULL, &word))
        return fail(reader);
    return word >> 8 * (reader->at++ % 8);
}

static uint64_t extend_sign(uint64_t value, unsigned bits)
{
    return bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

uint64_t cfi_read_unsigned(struct cfi_reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)read_byte(reader) << 8 * i;
    return reader->failed ? 0 : value;
}

uint64_t cfi_read_signed(struct cfi_reader *reader, unsigned size)
{
    return extend_sign(cfi_read_unsigned(reader, size), 8 * size);
}

static uint64_t read_leb128(struct cfi_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(reader);
        if (reader->failed)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed ? extend_sign(value, shift + 7) : value;
    }
    return fail(reader);
}

uint64_t cfi_read_uleb128(struct cfi_reader *reader)
{
    return read_leb128(reader, false);
}

uint64_t cfi_read_sleb128(struct cfi_reader *reader)
{
    return read_leb128(reader, true);
}

uint64_t cfi_read_encoded(struct cfi_reader *reader, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT_MASK) {
    case DW_EH_PE_uleb128:
        return cfi_read_uleb128(reader);
    case DW_EH_PE_sleb128:
        return cfi_read_sleb128(reader);
    case DW_EH_PE_udata2:
        return cfi_read_unsigned(reader, 2);
    case DW_EH_PE_sdata2:
        return cfi_read_signed(reader, 2);
    case DW_EH_PE_udata4:
        return cfi_read_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
        return cfi_read_signed(reader, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cfi_read_unsigned(reader, 8);
    default:
        return fail(reader);
    }
}

uint64_t cfi_read_address(struct cfi_reader *reader, uint8_t encoding)
{
    uint64_t place = reader->at, value = cfi_read_encoded(reader, encoding);
    switch (encoding & ~ENCODING_FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return value;
    case DW_EH_PE_pcrel:
        return reader->failed ? 0 : place + value;
    default:
        return fail(reader);
    }
}

struct cfi_reader cfi_read_block(struct cfi_reader *reader, uint64_t size)
{
    reader->failed |= size > reader->end - reader->at;
    struct cfi_reader block = *reader;
    if (!reader->failed)
        block.end = reader->at += size;
    return block;
}
