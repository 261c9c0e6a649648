/* Writes a node file, as a series of checkpoints that each hold only what changed.
 *
 * A writer always starts a fresh file, which replaces the one at its path with the first commit.
 * To compact a file, or to take over from another process, create a writer, carry the trace over,
 * and put everything else again.
 *
 * Records have ids, which may have gaps, and a record replaces the earlier one with its id. Here,
 * unlike in a file that was opened, node_process.task and node_stream.process are such ids. The
 * calls of one checkpoint may come in any order, but whatever is referred to must have been put by
 * the time of the commit, and the limits in nodefile.h must be kept, or readers refuse the file.
 *
 * Every argument is copied, and a NULL string is "". A failure is remembered and reported by each
 * later commit; the file stays as it was at the last good one. For one thread at a time. */
#pragma once

#include "common/format/nodefile.h"
#include "common/util/error.h"

struct node_writer;

struct node_writer *node_writer_create(const char *path, struct error *error);
/* What was not committed is lost. */
void node_writer_free(struct node_writer *writer);

/* Copies the traces from the file that is now at the writer's path, if there is one. Call it first.
 * After a failure to read that file, the writer goes on without the rest of its traces. */
bool node_writer_carry_trace(struct node_writer *writer, struct error *error);

/* Needed in every checkpoint, for last_seen, and before the first stream. Metrics may be added from
 * one call to the next, but not removed or reordered. */
void node_writer_info(struct node_writer *writer, const struct node_info *info,
                      const struct metric *metrics, uint32_t metric_count);

/* The id is the `module` of its contexts, from 1. */
void node_writer_module(struct node_writer *writer, uint32_t id, const struct node_module *module);
/* The id is the address of its contexts, from NODE_FIRST_NAME. */
void node_writer_name(struct node_writer *writer, uint32_t id, const struct node_name *name);
/* Put each note once in a file. */
void node_writer_note(struct node_writer *writer, const char *text);

/* For what still runs, put an `end` of 0: it is read as the end of the stream's process, of the
 * process's task, or last_seen, so that the record need not be put again as time passes. */
void node_writer_task(struct node_writer *writer, uint32_t id, const struct node_task *task);
void node_writer_process(struct node_writer *writer, uint32_t id,
                         const struct node_process *process);
void node_writer_stream(struct node_writer *writer, const struct node_stream *stream);

/* The contexts with ids from `first`, which is at most the number put so far; the first run starts
 * with the root. An id that is not in use yet is all zero, and a later run may fill it in. */
void node_writer_contexts(struct node_writer *writer, uint32_t first,
                          const struct node_context *contexts, uint32_t count);

/* `stream` is a stream's id. */

/* Whole amounts, not increases, in any order. Each replaces the earlier one of its context and
 * metric. */
void node_writer_values(struct node_writer *writer, uint32_t stream, const struct value *values,
                        size_t count);

/* A point that is not later than the one before it is dropped, so putting one twice is harmless. */

/* Adds to the stream's trace. */
void node_writer_trace(struct node_writer *writer, uint32_t stream, const struct point *points,
                       size_t count);
/* Replaces the stream's thinned timeline. Put it after the trace: it costs nothing while that
 * is short enough to stand in for it. */
void node_writer_timeline(struct node_writer *writer, uint32_t stream, const struct point *points,
                          size_t count);

/* Replaces the stream's counters. */
void node_writer_counters(struct node_writer *writer, uint32_t stream,
                          const struct node_counter *counters, size_t count);
/* Adds to the stream's events, which are carried over with the traces. */
void node_writer_events(struct node_writer *writer, uint32_t stream, const struct mpi_event *events,
                        size_t count);
/* Adds to the stream's timed records, which are carried over too. They may come in any order, and
 * putting one twice is harmless. */
void node_writer_timed(struct node_writer *writer, uint32_t stream,
                       const struct timed_record *records, size_t count);

/* Ends a checkpoint. Once this returns true, trace points may be dropped at their source. */
bool node_writer_commit(struct node_writer *writer, struct error *error);
/* Ends the last checkpoint, and adds the index that makes the file quick to open. */
bool node_writer_seal(struct node_writer *writer, struct error *error);

/* The file's size so far, in bytes. */
uint64_t node_writer_size(const struct node_writer *writer);
