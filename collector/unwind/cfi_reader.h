/* A cursor over call frame information in the program's memory. A read that is out of bounds, or
 * of memory that is not there, sets `failed` and gives 0, as do all later reads. So a caller need
 * only check `failed` before it uses what it has read. */
#pragma once

#include "collector/base/safe_read.h"

struct cfi_reader {
    struct safe_reader *memory;
    uint64_t at, end;
    bool failed;
};

static inline bool cfi_has_more(const struct cfi_reader *reader)
{
    return !reader->failed && reader->at < reader->end;
}

/* Little-endian integers of 1 to 8 bytes. Signed values are returned in two's complement, so that
 * arithmetic on damaged ones wraps around instead of being undefined. */
uint64_t cfi_read_unsigned(struct cfi_reader *reader, unsigned size);
uint64_t cfi_read_signed(struct cfi_reader *reader, unsigned size);
uint64_t cfi_read_uleb128(struct cfi_reader *reader);
uint64_t cfi_read_sleb128(struct cfi_reader *reader);

/* A number in the format that the low four bits of a DW_EH_PE_* encoding name. */
uint64_t cfi_read_encoded(struct cfi_reader *reader, uint8_t encoding);
/* An address that is absolute or relative to its own place, as the encoding says. */
uint64_t cfi_read_address(struct cfi_reader *reader, uint8_t encoding);

/* Skips `size` bytes, and returns a reader of just those. */
struct cfi_reader cfi_read_block(struct cfi_reader *reader, uint64_t size);
