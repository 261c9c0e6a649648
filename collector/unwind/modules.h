/* The executable mappings of this process, from /proc and never from the loader, whose
 * lock a sample may have interrupted. The caller holds the rules' lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collector/base/safe_read.h"

struct loaded_module {
    uint64_t start, end; /* of the executable mapping */
    uint64_t header;     /* the address of its ELF header; 0 for generated code */
    uint64_t device, inode;
    const char *path;

    /* Read from the ELF headers when the module is first needed. */
    bool described;
    bool is_ours;
    uint32_t id; /* in the arena; NAMED_MODULE if it is not listed */
    uint64_t bias;
    uint64_t unwind_header; /* of .eh_frame_hdr, or 0 */
    uint64_t build_id, build_id_size, build_id_start;
};

/* Reads the mappings afresh. */
bool modules_scan(void);
/* Call this when a library may have been unloaded. Modules without a build id, which cannot be
 * checked in memory, are then looked up again. */
void modules_invalidate(void);

/* Whether the address lay in code at the last scan. */
bool modules_contain(uint64_t address);

/* The module now at an address, or NULL. Unless the address `is_certain` to be code, the time spent
 * on looking for it is rationed. The pointer holds until the next call. */
const struct loaded_module *modules_find(struct safe_reader *memory, uint64_t address,
                                         bool is_certain);
/* Lists the module in the arena, and returns the frame for an address in it. */
uint64_t modules_frame(const struct loaded_module *module, uint64_t address);
