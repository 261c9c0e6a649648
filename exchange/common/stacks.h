/* The tree as call stacks, for formats that know no loops and lines. */
#pragma once

#include "common/util/error.h"
#include "exchange/common/export.h"

/* One path of entries, functions and inlined calls. A parent comes before its children, and frame 0
 * is the root, at depth 0. */
struct stack_frame {
    uint32_t parent, scope, depth;
};

typedef struct stacks {
    struct stack_frame *frames;
    uint32_t frame_count;
    uint32_t *frame_of; /* for each context */
} Stacks;

struct stacks stacks_new(const struct database *db);
void stacks_clear(struct stacks *stacks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stacks, stacks_clear)

/* A time in which a function was on a stream's stack in every sample. */
struct slice {
    uint64_t start, end;
    uint32_t scope;
    uint32_t depth; /* from 0 */
};

/* The slices are in the order in which they begin, callers first, and the messages by time. */
struct sliced_stream {
    uint32_t index;
    const struct slice *slices;
    const struct mpi_event *messages;
    size_t slice_count, message_count;
};

/* Gives each chosen stream to `deliver`. See struct stream_walk. */
typedef bool slice_taker(void *state, const struct sliced_stream *stream, struct error *error);
bool export_walk_slices(struct database *db, const struct export_options *options,
                        slice_taker *deliver, void *state, struct error *error);

/* For each context, its own amount in the chosen streams. The caller frees it. */
uint64_t *export_self_values(struct database *db, const struct export_options *options,
                             uint32_t metric, struct error *error);

/* "thread 3", and its own name if that adds anything. The caller frees it. */
char *export_stream_title(const struct db_stream *stream);
