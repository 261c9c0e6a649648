/* A stream's counters, and its rings of MPI events and of timed records. A sample may interrupt
 * all of these. */
#pragma once

#include <errno.h>

#include "collector/base/hash_map.h"
#include "collector/core/stream.h"

/* NULL if there is no room. */
struct arena_counter *stream_add_counter(struct stream *stream, enum counter_kind kind,
                                         uint32_t context, uint32_t key);
void stream_add_event(struct stream *stream, const struct mpi_event *event);
/* Keeps errno. Drops a record whose context is the root. */
void stream_add_timed(struct stream *stream, const struct timed_record *record);

/* Adds the counter unless it is in `counters`, the map of those that the stream has. Keeps errno.
 */
static inline struct arena_counter *stream_find_counter(struct hash_map *counters,
                                                        struct stream *stream,
                                                        enum counter_kind kind, uint32_t context,
                                                        uint32_t key)
{
    uint64_t identity = ((uint64_t)kind << ARENA_CONTEXT_BITS | context) << 32 | key;
    struct hash_map_entry *entry =
        hash_map_find(counters, identity) ?: hash_map_add(counters, identity);
    if (entry && !entry->value[0].pointer) {
        int saved_errno = errno;
        entry->value[0].pointer = stream_add_counter(stream, kind, context, key);
        errno = saved_errno;
    }
    return entry ? entry->value[0].pointer : NULL;
}
