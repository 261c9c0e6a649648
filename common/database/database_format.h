/* What the writer and the reader of database.phpc and sources.phpc agree on. docs/formats.md
 * describes each block. */
#pragma once

#include "common/database/database.h"
#include "common/format/blockfile.h"

#define DATABASE_KIND FOURCC('D', 'A', 'T', 'A')
#define SOURCES_KIND FOURCC('S', 'R', 'C', 'S')

/* The launcher that `import` writes into its node files, by which the reduction knows them. */
#define IMPORT_LAUNCHER "hpctoolkit"

enum database_block {
    DB_RUN = FOURCC('I', 'N', 'F', 'O'),
    DB_METRICS = FOURCC('M', 'E', 'T', 'R'),
    DB_MODULES = FOURCC('M', 'O', 'D', 'U'),
    DB_FILES = FOURCC('F', 'I', 'L', 'E'),
    DB_SCOPES = FOURCC('S', 'C', 'O', 'P'),        /* by chunk */
    DB_TREE = FOURCC('T', 'R', 'E', 'E'),          /* by chunk */
    DB_SELF = FOURCC('S', 'E', 'L', 'F'),          /* by metric and chunk */
    DB_RANK_SPREAD = FOURCC('S', 'P', 'R', 'R'),   /* by metric and chunk */
    DB_STREAM_SPREAD = FOURCC('S', 'P', 'R', 'S'), /* by metric and chunk */
    DB_RANK_ROWS = FOURCC('R', 'O', 'W', 'S'),     /* by metric and chunk */
    DB_NODE = FOURCC('N', 'O', 'D', 'E'),          /* by node */
    DB_CONTEXT_MAP = FOURCC('C', 'M', 'A', 'P'),   /* by node */
    SOURCE_TEXT = FOURCC('T', 'E', 'X', 'T'),      /* by database_source_key */
};

enum {
    DB_MAX_CONTEXTS = 1 << 27,
    DB_MAX_CELLS = 1 << 30, /* contexts times metrics */
    DB_TOTALS = 3,          /* for each stream and metric: the whole, then by enum mpi_part */
    DB_CHUNK = 1 << 14,     /* entries of a long array in one block */
};

#define NO_SLOT UINT32_MAX

/* For comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t chunk_key(uint32_t metric, uint32_t chunk)
{
    return (uint64_t)metric << 32 | chunk;
}

static inline uint32_t chunks_for(uint32_t count, uint32_t chunk_size)
{
    return count / chunk_size + (count % chunk_size != 0);
}

static inline uint32_t rows_in_chunk(uint32_t rank_count)
{
    return MAX(1, DB_CHUNK / MAX(1, rank_count));
}

/* Where a metric's total would pass 64 bits, the database counts in units of `divisor` counts of
 * the node files. Each value of a node file is rounded by this, and only then added to others. So
 * sums do not depend on their order, and agree with the values that a node_reader gives. */
static inline uint64_t database_divide(uint64_t value, uint64_t divisor)
{
    return divisor == 1 ? value : value / divisor + (value % divisor >= divisor - divisor / 2);
}

/* Appends a string, with any invalid UTF-8 replaced. */
void database_put_text(struct buffer *out, const char *text);

/* The key of a source file's SOURCE_TEXT block. */
uint64_t database_source_key(const char *file);

/* Turns each context's own amount into that of its subtree. False if a sum overflows. */
bool database_accumulate(uint64_t *values, const uint32_t *parent, uint32_t count);

/* Gives a slot to each context whose inclusive amount is above `threshold`, and NO_SLOT to the
 * others. A slot is where statistics are stored. A context whose sum equals its parent's also
 * equals it on every stream, so the two share a slot. Returns the number of slots. */
uint32_t database_number_slots(uint32_t *slot_of, const uint64_t *inclusive, const uint32_t *parent,
                               uint32_t count, uint64_t threshold);
