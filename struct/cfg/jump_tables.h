/* Where computed jumps go, by following their operands backwards. */
#pragma once

#include "struct/cfg/code.h"

/* Adds the edges from each computed jump, to its table's targets or else to the hub. */
void jump_tables_connect(struct code *code);

/* The address of the word that a computed jump takes its target from, or 0 if that varies. */
uint64_t jump_table_slot(const struct code *code, uint32_t jump);
