/* What the files of the database's reader share. */
#pragma once

#include "common/database/database_format.h"
#include "common/util/error.h"

/* What is known of one metric. The arrays are made when they are first asked for. */
struct metric_state {
    uint64_t row_threshold; /* contexts above it have a rank row */
    uint64_t *stream_totals[DB_TOTALS];
    uint64_t *self, *inclusive;
    uint32_t *slot_of, *row_of;
    uint32_t slot_count, row_count;
    struct stored_spread **spreads[2]; /* by enum spread_over, and chunk */
    uint64_t **rows;                   /* by chunk */
};

struct database_private {
    GBytes *bytes, *source_bytes;
    struct block_file file, sources;
    gsize sources_tried;
    struct error sources_error; /* why `sources` could not be opened, if it is there */
    GBytes **held_nodes;        /* NULL unless database_hold_files was called */
    GStringChunk *strings;

    /* The file counts ranks and streams node by node. These map that order to the database's. */
    uint32_t *index_at[2]; /* by enum spread_over */

    GRecMutex lock; /* of what follows */
    struct metric_state *metrics;
    GPtrArray *owned; /* all to be freed on closing */
};

/* Zeroed, and freed with the database. */
void *database_allocate(struct database *db, size_t count, size_t size);
#define DATABASE_NEW(db, type, count) ((type *)database_allocate(db, count, sizeof(type)))

/* Reads a block into `payload`, and points `cursor` at it. A missing block is damage. */
bool database_block(struct database *db, enum database_block type, uint64_t key,
                    struct buffer *payload, struct cursor *cursor, struct error *error);
/* True unless the cursor has failed, which is damage to `what`. */
bool database_check(struct database *db, const struct cursor *cursor, const char *what,
                    struct error *error);
/* The next string, as valid UTF-8 that lives as long as the database. */
const char *database_string(struct database *db, struct cursor *cursor);

/* Fills in the nodes, ranks and streams, and the counts of samples. */
bool database_read_ranks(struct database *db, struct error *error);
