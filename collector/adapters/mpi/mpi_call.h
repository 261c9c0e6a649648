/* One call of MPI on its way through the wrappers. */
#pragma once

#include "collector/adapters/api.h"
#include "collector/adapters/mpi/mpi_library.h"

struct mpi_call {
    long argument[13];
    struct call_site site;
    struct arena_counter *counter; /* NULL if the call is not counted */
    uint64_t start, end;
    int argument_count, result;
};

/* Makes the real call, and counts it and its time. Returns whether it succeeded. */
bool mpi_forward(struct mpi_call *call);
/* The same for a send, which another rank may be waiting for: the counting comes afterwards. */
bool mpi_forward_at_once(struct mpi_call *call);

/* Counts what a counted call has sent, as one message. */
void count_sent(const struct mpi_call *call, uint64_t bytes);

/* Another thread may complete the receive. */
static inline void count_received(struct arena_counter *counter, uint64_t bytes)
{
    if (mpi.is_threaded)
        counter->amounts[MPI_RECEIVED] += bytes;
    else
        counter_add(&counter->amounts[MPI_RECEIVED], bytes);
}

enum { OUTSIDE_WORLD = -2, NO_COMMUNICATOR = (1 << COMMUNICATOR_BITS) - 1 };
int world_rank(long argument, int rank);
/* The same on all its members. Without a trace it is always the world's. */
uint32_t communicator_id(long argument);

/* Each of these forwards calls with one kind of arguments, and counts what they transfer. */
typedef void mpi_shape(struct mpi_call *call);

/* mpi_messages.c */
mpi_shape sends, receives, posts_receive, exchanges, exchanges_in_place, prepares_send,
    prepares_receive, starts_one, starts_all, frees_request, matches, may_match, receives_match,
    posts_match, waits, waits_for_any, waits_for_all, completes_some, tests, tests_any, tests_all;

/* mpi_communicators.c */
mpi_shape makes_communicator, begins_duplicate, frees_communicator;

/* mpi_collectives.c */
mpi_shape synchronises, broadcasts, reduces, reduces_for_all, reduces_and_scatters,
    reduces_to_blocks, gathers, gathers_v, scatters, scatters_v, gathers_for_all, gathers_for_all_v,
    transposes, transposes_v, transposes_w, gathers_nearby, gathers_nearby_v, transposes_nearby,
    transposes_nearby_v, transposes_nearby_w, puts_remotely, gets_remotely, fetches_and_accumulates,
    fetches_one, swaps_one;
