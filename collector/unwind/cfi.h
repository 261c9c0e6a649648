/* Turns a module's call frame information (CFI), which is its .eh_frame section, into rules.
 *
 *   cfi_entry.c        finds the entry that covers an address
 *   cfi.c              runs the entry's instructions up to that address
 *   cfi_expression.c   evaluates the DWARF expressions among them
 *   cfi_reader.c       reads the bytes for all three
 *
 * The formats are those of DWARF 5, sections 2.5 and 6.4, and of the Linux Standard Base's chapter
 * "Exception Frames". All of it is safe in a signal handler, keeps no state, and takes a bounded
 * time however damaged the tables are. */
#pragma once

#include "collector/unwind/modules.h"
#include "collector/unwind/rule_cache.h"

/* Sets the rule's kind and, for RULE_STEP, its recipes. The kind is RULE_MISSING if no entry covers
 * the address, the entry is damaged, or recipes cannot express what it says. */
void cfi_derive(struct safe_reader *memory, const struct loaded_module *module, uint64_t address,
                struct unwind_rule *rule);
