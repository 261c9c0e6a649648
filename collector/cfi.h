/* Turns a module's call frame information into rules, through libunwind. */
#pragma once

#include "collector/modules.h"
#include "collector/rules.h"

/* Loads libunwind. Not safe in a signal handler. */
bool cfi_start(void);

/* Sets all of the rule but its frame. The caller holds the rules' lock. */
void cfi_derive(struct memory *memory, const struct module *module, uint64_t address,
                struct rule *rule);
