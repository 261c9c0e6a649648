/* Writes the blocks of database.phpc that describe the whole run. */
#pragma once

#include "prof/aggregate.h"

/* `first` is the file of the node with the lowest rank, and `inputs` from inputs_fingerprint. */
void store_run(struct block_writer *writer, const struct aggregate_plan *plan,
               const struct unified_cct *unified, const struct node_tables *first, uint64_t inputs);
void store_tree(struct block_writer *writer, const struct aggregate_plan *plan,
                const struct unified_cct *unified);
void store_statistics(struct block_writer *writer, const struct aggregate_plan *plan,
                      const struct statistics *statistics);
