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
bool mpi_forward_send(struct mpi_call *call);

/* Counts what a counted call has sent, as one message. */
void mpi_count_sent(const struct mpi_call *call, uint64_t bytes);

/* Another thread may complete the receive. */
static inline void mpi_count_received(struct arena_counter *counter, uint64_t bytes)
{
    if (mpi.is_threaded)
        counter->amounts[MPI_RECEIVED] += bytes;
    else
        counter_add(&counter->amounts[MPI_RECEIVED], bytes);
}

enum { OUTSIDE_WORLD = -2, NO_COMMUNICATOR = (1 << COMMUNICATOR_BITS) - 1 };
int mpi_world_rank(long argument, int rank);
/* The same on all its members. Without a trace it is always the world's. */
uint32_t mpi_communicator_id(long argument);

/* A handler forwards a call and counts what it transfers. It is named after one MPI function, and
 * serves all whose arguments have the same layout. */
typedef void mpi_handler(struct mpi_call *call);

/* mpi_messages.c */
mpi_handler mpi_on_send, mpi_on_recv, mpi_on_irecv, mpi_on_sendrecv, mpi_on_sendrecv_replace,
    mpi_on_send_init, mpi_on_recv_init, mpi_on_start, mpi_on_startall, mpi_on_request_free,
    mpi_on_mprobe, mpi_on_improbe, mpi_on_mrecv, mpi_on_imrecv, mpi_on_wait, mpi_on_waitany,
    mpi_on_waitall, mpi_on_waitsome, mpi_on_test, mpi_on_testany, mpi_on_testall;

/* mpi_communicators.c */
mpi_handler mpi_on_comm_create, mpi_on_comm_idup, mpi_on_comm_free;

/* mpi_collectives.c */
mpi_handler mpi_on_barrier, mpi_on_bcast, mpi_on_reduce, mpi_on_allreduce, mpi_on_reduce_scatter,
    mpi_on_reduce_scatter_block, mpi_on_gather, mpi_on_gatherv, mpi_on_scatter, mpi_on_scatterv,
    mpi_on_allgather, mpi_on_allgatherv, mpi_on_alltoall, mpi_on_alltoallv, mpi_on_alltoallw,
    mpi_on_neighbor_allgather, mpi_on_neighbor_allgatherv, mpi_on_neighbor_alltoall,
    mpi_on_neighbor_alltoallv, mpi_on_neighbor_alltoallw, mpi_on_put, mpi_on_get,
    mpi_on_get_accumulate, mpi_on_fetch_and_op, mpi_on_compare_and_swap;
