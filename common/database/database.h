/* A finished result, for reading: the unified tree with its statistics, the manifest, the sources,
 * and the way back to each stream's own values in the node files.
 *
 * Opening reads the tables below and checks every index in them; the rest is read when asked for,
 * and belongs to the database unless it is said otherwise. Names are valid UTF-8, but untrusted.
 * All of it is safe on several threads. Times are nanoseconds of one clock, from the start. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/files/result.h"
#include "common/model/adapters.h"
#include "common/model/scope.h"
#include "common/util/bytes.h"
#include "common/util/error.h"

struct db_module {
    const char *path, *id; /* both "" for module 0, which holds what has no binary */
};

/* A function, loop or line has one scope however many contexts it appears in. A line of inlined
 * code likewise: `function` is what it belongs to in the source. */
struct db_scope {
    struct scope scope;
    uint32_t module;
    uint32_t function; /* the function or inlined function around a loop or line; else itself */
    uint32_t file;     /* index of scope.file among the files; 0 is "" */
};

/* In order of their lowest rank. */
struct db_node {
    const char *name;
    const char *file; /* its name in the result */
    bool complete;
    const char *processor;
    uint64_t origin, last_seen; /* time 0 of its file, and the time of its last checkpoint */
    uint64_t clock_error;       /* bounds the error of its times; UINT64_MAX if unknown */
    uint64_t file_size;
};

/* Only ranks that left measurements are listed, in order. */
struct db_rank {
    uint32_t rank, node;
    uint64_t start, end;
    bool ended;
    int32_t wait_status;
    const char *binding;
    uint64_t peak_memory; /* of its largest process */
    uint32_t first_stream, stream_count;
};

/* "exit 0", "signal 9" or "unknown". The caller frees it. */
char *db_rank_ending(const struct db_rank *rank);

/* In order of rank. A rank's streams are numbered from 0 across all its processes, beginning with
 * the main thread of the process that used the most CPU time. */
struct db_stream {
    uint32_t rank; /* index among the ranks */
    uint32_t number;
    enum stream_kind kind;
    uint32_t thread_count;
    const char *name, *program;
    int32_t pid;
    bool is_main_thread;
    uint64_t start, end;
    uint64_t user_time, system_time;
    uint64_t queued_time;   /* ready to run, but without a core; 0 if that is not known */
    uint64_t peak_memory;   /* of its process */
    uint32_t index_in_node; /* among the streams of its node's file */
};

struct db_metric {
    struct metric metric;
    uint64_t samples;
    /* Counts of the node files in one count here: 1, or a power of 1,000 if their sum would pass 64
     * bits. `metric.scale` includes it. */
    uint64_t divisor;
};

/* What the manifest says of the run as a whole. */
struct db_run {
    const char *command, *directory, *launcher, *job, *step, *spec;
    const char *environment; /* lines of NAME=VALUE */
    const char *warnings;    /* lines */
    uint32_t expected_ranks;
    uint64_t inputs; /* inputs_fingerprint of the node files that it was made from */
};

struct database {
    struct result *result;
    json_t *manifest;
    struct db_run run;

    struct db_metric *metrics;
    struct db_module *modules;
    const char **files;
    struct db_scope *scopes;
    struct db_node *nodes;
    struct db_rank *ranks;
    struct db_stream *streams;
    uint32_t metric_count, module_count, file_count, scope_count;
    uint32_t node_count, rank_count, stream_count;
    uint64_t start_epoch, duration;
    uint64_t lost_samples, partial_samples;
    bool traced;

    /* Contexts are numbered in preorder, so c's subtree is c up to subtree_end[c], exclusive, its
     * first child is c + 1, and a child's next sibling is subtree_end[child]. */
    uint32_t context_count;
    uint32_t *parent, *subtree_end, *scope_of;
    uint32_t *to_frame, *to_function; /* the caches of database_find_ancestor */

    struct database_private *private;
};

/* Fails on a result that is not finished. */
struct database *database_open(const char *path, struct error *error);
/* Does not read manifest.json, and leaves `manifest` NULL. For manifest_write. */
struct database *database_open_without_manifest(const char *path, struct error *error);
/* As database_open_without_manifest, for a caller that would replace the database. If that is
 * absent or damaged, it succeeds with `*db` NULL. One that is forbidden, or of a newer release, is
 * an error: it may be sound, and hold nodes whose files are gone. */
bool database_open_to_replace(const char *path, struct database **db, struct error *error);
void database_close(struct database *db);
typedef struct database Database;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* A text field of the manifest, or "" if it has none of that name. */
const char *database_manifest_text(const struct database *db, const char *key);

/* The file that the database was read from, whatever has its name now. */
GBytes *database_bytes(const struct database *db);

/* Maps every file that the database could still ask for, so that its directory can be removed. */
bool database_hold_files(struct database *db, struct error *error);

/* For each context, the sum over all streams: at the context itself, or in its whole subtree. */
const uint64_t *database_self(struct database *db, uint32_t metric, struct error *error);
const uint64_t *database_inclusive(struct database *db, uint32_t metric, struct error *error);
/* As database_self, into the caller's array. The database keeps no copy. */
bool database_read_self(struct database *db, uint32_t metric, uint64_t *self, struct error *error);

/* For each stream, its whole amount. */
const uint64_t *database_stream_totals(const struct database *db, uint32_t metric);

/* For each stream, its amount in one part of MPI: IN_MPI_COMMUNICATION or IN_MPI_SETUP of
 * activity.h. The reduction classified the contexts. */
const uint64_t *database_stream_mpi(const struct database *db, uint32_t metric, unsigned part);

/* How a context's inclusive amount spreads over all ranks or all streams. A rank or stream without
 * a value there counts as 0. Among equal extremes, the first in the order of the nodes is given. */
enum spread_over { OVER_RANKS, OVER_STREAMS };
struct spread {
    uint64_t sum, minimum, maximum;
    uint32_t at_minimum, at_maximum; /* index among the ranks or streams */
    double mean, deviation;
};
bool database_spread(struct database *db, uint32_t metric, enum spread_over over, uint32_t context,
                     struct spread *spread, struct error *error);

/* A context's inclusive amount for each rank. The database holds these rows for the heaviest
 * contexts, and so for their ancestors too. Asking for any other is an error. */
bool database_has_rank_row(struct database *db, uint32_t metric, uint32_t context);
bool database_rank_row(struct database *db, uint32_t metric, uint32_t context, uint64_t *values,
                       struct error *error);

/* One node's file, opened for its streams. The caller closes it, and uses it on one thread. */
struct node_reader;
struct node_reader *node_reader_open(struct database *db, uint32_t node, struct error *error);
void node_reader_close(struct node_reader *reader);
typedef struct node_reader NodeReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodeReader, node_reader_close)

/* Lets later reads of traces and events skip the blocks that lie outside this window. */
void node_reader_narrow(struct node_reader *reader, struct time_window window);

/* These replace what `out` held by an array, in the database's contexts, metrics and clock.
 * `stream` is an index among the database's streams, and must be on the reader's node. */

/* struct value, in no order; a context can come more than once. */
bool node_reader_values(struct node_reader *reader, uint32_t stream, struct buffer *out,
                        struct error *error);
/* struct point, by time: the trace if there is one and it is wanted, else the thinned timeline.
 * The trace has the calls of MPI that were recorded, each from its very start to its end. */
bool node_reader_points(struct node_reader *reader, uint32_t stream, bool want_trace,
                        struct buffer *out, struct error *error);

/* struct node_counter, whose names may be any bytes, and hold until the next call. */
bool node_reader_counters(struct node_reader *reader, uint32_t stream, struct buffer *out,
                          struct error *error);

/* struct mpi_event, by time. They belong to the reader, until it is asked about another stream. */
const struct buffer *node_reader_events(struct node_reader *reader, uint32_t stream,
                                        struct error *error);

/* struct timed_record, by start: those that overlap the reader's window. */
bool node_reader_timed(struct node_reader *reader, uint32_t stream, struct buffer *out,
                       struct error *error);

/* Why the result's file of sources cannot be opened. NULL if it can, or if there is none. */
const char *database_sources_warning(struct database *db);
bool database_has_source(struct database *db, uint32_t file);
/* A source file's text, which the caller frees. NULL without an error if the result has no copy,
 * and with one if the copy or the whole file of sources is damaged. */
GBytes *database_source(struct database *db, uint32_t file, struct error *error);

/* Whether every rank is there, up to its end, so that no node file will come or change. */
bool database_is_complete(const struct database *db);
