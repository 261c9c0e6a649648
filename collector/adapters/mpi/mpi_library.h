/* The program's MPI, whichever it is.
 *
 * Every argument of MPI is an integer or a pointer, so the wrappers need no mpi.h: what differs
 * between the two families of implementations is in the table below, chosen at run time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A communicator, datatype, request and so on: a pointer in Open MPI, an int in MPICH. */
typedef uint64_t handle;

enum { MAX_STATUS_SIZE = 24 };
struct status {
    _Alignas(8) char bytes[MAX_STATUS_SIZE];
};

struct abi {
    const char *symbol; /* that only this family defines */
    size_t handle_size, status_size;
    handle world, no_communicator, byte, no_op;
    long in_place, status_ignore;
    int no_process, root, cartesian;
};

/* None of these is wrapped. */
// clang-format off
#define MPI_QUERIES(X)                                                                             \
    X(Query_thread) X(Type_size_x) X(Status_set_elements_x) X(Status_set_cancelled) X(Comm_rank)   \
    X(Comm_size) X(Comm_remote_size) X(Comm_test_inter) X(Comm_group) X(Comm_remote_group)         \
    X(Group_free) X(Group_translate_ranks) X(Topo_test) X(Cartdim_get) X(Graph_neighbors_count)    \
    X(Dist_graph_neighbors_count)
// clang-format on

extern struct mpi {
    bool is_known; /* nothing else is set until MPI has started, and is of a known family */
    bool is_threaded, is_traced;
    struct abi abi;
    handle world_group;
#define DECLARE(name) int (*name)(long, ...);
    MPI_QUERIES(DECLARE)
#undef DECLARE
} mpi;

/* The function that the code at `caller` would have reached without us. NULL if there is none. */
void *mpi_find(const char *name, const void *caller);

/* After MPI_Init has succeeded. Leaves a note if the library is of no known family. */
void mpi_recognise(const void *caller);

static inline handle handle_of(long argument)
{
    return mpi.abi.handle_size == sizeof(handle) ? (handle)argument : (uint32_t)argument;
}

static inline handle handle_at(long array, int index)
{
    return mpi.abi.handle_size == sizeof(handle) ? ((const handle *)array)[index]
                                                 : ((const uint32_t *)array)[index];
}

/* Asking MPI for these would cost more than all the rest of a wrapper. */
struct arrival {
    uint64_t bytes;
    int source, tag; /* the source is negative if there was no message */
    bool was_cancelled;
};

static inline struct arrival arrival_in(const void *status)
{
    const uint32_t *word = status;
    if (mpi.abi.handle_size == sizeof(handle))
        return (struct arrival){(uint64_t)word[5] << 32 | word[4], word[0], word[1], word[3]};
    return (struct arrival){(uint64_t)word[1] / 2 << 32 | word[0], word[2], word[3], word[1] % 2};
}

/* The datatype may be anything if the count is 0. */
uint64_t mpi_bytes_of(int64_t count, long datatype);

/* The group whose ranks a call on the communicator names, to be freed with mpi_group_free. */
handle mpi_peer_group(handle communicator);
void mpi_group_free(handle group);
/* Negative for a process outside MPI_COMM_WORLD. */
int mpi_group_world_rank(handle group, int rank);
