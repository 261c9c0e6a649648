/* Finds the frame description entry (FDE) for an address, through the table in .eh_frame_hdr. */
#pragma once

#include "collector/unwind/cfi_reader.h"

/* An FDE, with what it takes from its common information entry (CIE). */
struct cfi_entry {
    uint64_t start; /* of the code that it covers */
    uint64_t code_alignment, data_alignment, return_column;
    uint8_t address_encoding;
    struct cfi_reader initial_instructions, instructions;
};

/* `header` is the address of .eh_frame_hdr. Returns false if no sound entry covers `address`. */
bool cfi_entry_find(struct safe_reader *memory, uint64_t header, uint64_t address,
                    struct cfi_entry *entry);
