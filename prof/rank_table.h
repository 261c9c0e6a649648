/* A node's ranks and streams in the database's order, and the block that describes them. */
#pragma once

#include "prof/inputs.h"

struct rank_table_entry {
    struct node_task task; /* all the node's tasks of this rank, as one */
    uint32_t first_stream, stream_count;
};

struct rank_table {
    const struct node_tables *tables;
    struct rank_table_entry *ranks;
    uint32_t rank_count;
    uint32_t *streams; /* indexes among the node's */
    uint32_t metric_count;
    uint64_t *totals; /* the caller's to fill; see rank_table_totals */
};

void rank_table_init(struct rank_table *table, const struct node_tables *tables,
                     uint32_t metric_count);
void rank_table_clear(struct rank_table *table);

/* The totals of the stream at a position in `streams`: DB_TOTALS rows, each by the database's
 * metric. */
uint64_t *rank_table_totals(const struct rank_table *table, uint32_t position);

/* The payload of a DB_NODE block. `metric_of` has the database's metric for each of the node's. */
void rank_table_encode(struct buffer *out, const struct rank_table *table,
                       const struct input *input, uint64_t start_epoch, const uint32_t *metric_of);
