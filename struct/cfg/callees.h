/* What lies behind a call. */
#pragma once

#include "struct/elf/binary.h"

/* The slot that the stub at an address jumps through, or NULL if no stub is there. */
const struct got_slot *callee_stub_slot(const struct elf_binary *binary, uint64_t address);

/* False only where a call of this address, or through this slot, is known never to return. */
bool callee_returns(const struct elf_binary *binary, uint64_t target);
