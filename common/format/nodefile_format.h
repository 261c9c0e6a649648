/* What the reader and the writer of node files share. docs/formats.md describes the bytes. */
#pragma once

#include "common/format/nodefile.h"

enum {
    NODE_FILE_KIND = FOURCC('N', 'O', 'D', 'E'),
    NODE_INFO = FOURCC('I', 'N', 'F', 'O'),
    NODE_CONTEXTS = FOURCC('C', 'T', 'X', 'T'),
    NODE_VALUES = FOURCC('V', 'A', 'L', 'S'),
    NODE_TIMELINE = FOURCC('T', 'I', 'M', 'E'),
    NODE_TRACE = FOURCC('T', 'R', 'C', 'E'),
    NODE_COUNTERS = FOURCC('T', 'A', 'L', 'Y'),
    NODE_EVENTS = FOURCC('C', 'A', 'L', 'L'),
    NODE_TIMED = FOURCC('T', 'R', 'E', 'C'),
};

enum { INFO_TRACED = 1, INFO_COMPLETE = 2 };

/* A table is a list of ids and records, in as many blocks as it takes. */
enum node_table {
    TABLE_MODULES,
    TABLE_NAMES,
    TABLE_TASKS,
    TABLE_PROCESSES,
    TABLE_STREAMS,
    TABLE_NOTES,
    TABLE_COUNT,
};

static inline uint32_t node_table_type(enum node_table table)
{
    static const uint32_t types[TABLE_COUNT] = {
        [TABLE_MODULES] = FOURCC('M', 'O', 'D', 'S'),
        [TABLE_NAMES] = FOURCC('N', 'A', 'M', 'E'),
        [TABLE_TASKS] = FOURCC('T', 'A', 'S', 'K'),
        [TABLE_PROCESSES] = FOURCC('P', 'R', 'O', 'C'),
        [TABLE_STREAMS] = FOURCC('S', 'T', 'R', 'M'),
        [TABLE_NOTES] = FOURCC('N', 'O', 'T', 'E'),
    };
    return types[table];
}

struct node_file {
    struct block_file blocks;
    struct node_tables tables;
    struct buffer info, records[TABLE_COUNT]; /* the payloads, into which the strings point */
    uint64_t *samples;
};

/* The payloads that are stored by column. A decoder adds to the array in `out`, and returns false
 * for a payload that makes no sense. */

void contexts_encode(struct buffer *out, uint32_t first, const struct node_context *contexts,
                     uint32_t count);
bool contexts_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);

/* Sorts an array of struct value by metric and context, and keeps the last of each. */
void values_sort_unique(struct buffer *values);
/* They must have been through values_sort_unique. */
void values_encode(struct buffer *out, const struct value *values, size_t count);
bool values_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);

void points_encode(struct buffer *out, const struct point *points, size_t count);
bool points_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);
/* The time of the first. */
uint64_t points_start(struct cursor payload);

void counters_encode(struct buffer *out, const struct node_counter *counters, size_t count);
/* The names point into the payload. */
bool counters_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);

void mpi_events_encode(struct buffer *out, const struct mpi_event *events, size_t count);
bool mpi_events_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);
/* The time of the first call; UINT64_MAX if there is none. */
uint64_t mpi_events_start(struct cursor payload);

void timed_encode(struct buffer *out, const struct timed_record *records, size_t count);
bool timed_decode(struct cursor payload, const struct node_tables *tables, struct buffer *out);
/* Sorts an array of struct timed_record by start, the longest first, and drops the repeats. */
void timed_sort_unique(struct buffer *records);
