/* The processes that share one reduction. They exchange files, in a folder that all can see, and
 * synchronize at a barrier. A single worker needs neither. */
#pragma once

#include "common/files/blocks.h"
#include "common/util/error.h"

struct worker_group {
    uint32_t index, count; /* worker 0 writes the result */
    const char *folder;
    bool (*barrier)(struct error *error); /* returns when all have called it */
};
#define SINGLE_WORKER ((struct worker_group){.count = 1})

/* Where a worker's share of `count` things begins. Shares follow each other in order. */
static inline uint32_t workers_share_start(const struct worker_group *workers, uint32_t worker,
                                           uint32_t count)
{
    return (uint64_t)count * worker / workers->count;
}

/* Gathers all workers' states in worker 0, in order, along a tree. `send` writes the caller's state
 * to files, and `join` appends that of another worker to it. */
typedef bool (*workers_step)(void *state, uint32_t worker, struct error *error);
bool workers_gather(const struct worker_group *workers, workers_step send, workers_step join,
                    void *state, struct error *error);

char *workers_file_path(const struct worker_group *workers, const char *name, uint32_t worker);
/* The path of a file that another worker has written. Waits for a file system to show it. */
char *workers_await_file(const struct worker_group *workers, const char *name, uint32_t worker);

/* A message file holds arrays as they lie in memory, since all workers run the same executable. */
struct extent {
    const void *data;
    size_t size;
};
bool workers_write_arrays(const struct worker_group *workers, const char *name, uint32_t worker,
                          const struct extent *extents, size_t count, struct error *error);
/* Appends each array to its buffer. */
bool workers_read_arrays(const struct worker_group *workers, const char *name, uint32_t worker,
                         struct buffer *const *buffers, size_t count, struct error *error);

/* Creates a worker's file of blocks, and appends its blocks of one type to another file. */
struct block_writer *workers_create_file(const struct worker_group *workers, const char *name,
                                         uint32_t worker, struct error *error);
bool workers_copy_blocks(const struct worker_group *workers, const char *name, uint32_t worker,
                         uint32_t type, struct block_writer *writer, struct error *error);
