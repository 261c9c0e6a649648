/* A node's ranks and streams in the database's order, and the block that describes them. */
#pragma once

#include "prof/inputs.h"

struct roster_rank {
    struct node_task task; /* all the node's tasks of this rank, as one */
    uint32_t first_stream, stream_count;
};

struct roster {
    const struct node_tables *tables;
    struct roster_rank *ranks;
    uint32_t rank_count;
    uint32_t *streams; /* indexes among the node's */
    uint32_t metric_count;
    uint64_t *totals; /* the caller's to fill; see roster_totals */
};

void roster_init(struct roster *roster, const struct node_tables *tables, uint32_t metric_count);
void roster_clear(struct roster *roster);

/* Of the stream at a place in `streams`: DB_TOTALS rows, each by the database's metric. */
uint64_t *roster_totals(const struct roster *roster, uint32_t place);

/* The payload of a DB_NODE block. `metric_of` has the database's metric for each of the node's. */
void roster_encode(struct buffer *out, const struct roster *roster, const struct input *input,
                   uint64_t start_epoch, const uint32_t *metric_of);

/* Writes a string as valid UTF-8. */
void put_text(struct buffer *out, const char *text);
