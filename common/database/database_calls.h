/* The recorded calls of MPI, among a database's contexts. */
#pragma once

#include "common/database/ancestor.h"
#include "common/util/hash.h"

static inline bool is_machine_frame(const void *database, uint32_t context)
{
    const struct database *db = database;
    return db->scopes[db->scope_of[context]].scope.kind <= SCOPE_FUNCTION;
}

/* A call is counted at the first instruction of its function. This is that function's context. */
static inline uint32_t database_called_function(const struct database *db, uint32_t context)
{
    return database_find_ancestor(db, db->to_function, context, is_machine_frame, db);
}

/* Inserts a stream's MPI calls (struct mpi_event) into its trace (struct point). A call's exact
 * start and end replace the samples in that time. */
void database_overlay_calls(const struct database *db, struct buffer *points,
                            const struct buffer *events);

/* Equal for a send and its receive, and never 0. `rank` is that of the event's own stream. */
static inline uint64_t message_id(const struct mpi_event *event, uint32_t rank)
{
    bool sends = event->kind == EVENT_SEND;
    const uint32_t parts[] = {sends ? rank : event->subject, sends ? event->subject : rank,
                              event->communicator, event->tag, event->sequence};
    uint64_t id = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        id = (id + parts[i]) * HASH_MULTIPLIER;
        id ^= id >> 32;
    }
    return id | 1;
}
