/* The bytes of collective and one-sided calls: what the call takes from this rank and what it gives
 * it, whatever travels to get that done. MPI_IN_PLACE changes neither. An argument that MPI ignores
 * on this rank may hold anything, and is not looked at. */
#include "collector/adapters/mpi/mpi_call.h"

struct party {
    int rank, size;
    int sources, targets; /* how many ranks it gets data from, and gives data to */
    bool is_inter;
};

static struct party party_of(long communicator)
{
    struct party party = {0};
    int is_inter = 0;
    mpi.Comm_rank(communicator, &party.rank);
    mpi.Comm_size(communicator, &party.size);
    mpi.Comm_test_inter(communicator, &is_inter);
    party.is_inter = is_inter;
    party.sources = party.size;
    if (is_inter)
        mpi.Comm_remote_size(communicator, &party.sources);
    party.targets = party.sources;
    return party;
}

static struct party neighbours_of(long communicator)
{
    struct party party = party_of(communicator);
    enum { DISTRIBUTED_GRAPH = 3 };
    int topology = 0, is_weighted;
    mpi.Topo_test(communicator, &topology);
    if (topology == DISTRIBUTED_GRAPH) {
        mpi.Dist_graph_neighbors_count(communicator, &party.sources, &party.targets, &is_weighted);
        return party;
    }
    if (topology == mpi.abi.cartesian) {
        mpi.Cartdim_get(communicator, &party.sources);
        party.sources *= 2;
    } else {
        mpi.Graph_neighbors_count(communicator, party.rank, &party.sources);
    }
    party.targets = party.sources;
    return party;
}

static bool is_root(struct party party, long root)
{
    return (int)root == (party.is_inter ? mpi.abi.root : party.rank);
}

/* Whether it is among those that the root gathers from or scatters to. */
static bool is_member(long root)
{
    return (int)root >= 0;
}

static bool is_in_place(long buffer)
{
    return buffer == mpi.abi.in_place;
}

static uint64_t block(long count, long datatype)
{
    return mpi_bytes_of((int)count, datatype);
}

static uint64_t block_at(long counts, int index, long datatype)
{
    return mpi_bytes_of(((const int *)counts)[index], datatype);
}

static uint64_t blocks(long counts, int length, long datatype)
{
    int64_t count = 0;
    for (int i = 0; i < length; i++)
        count += ((const int *)counts)[i];
    return mpi_bytes_of(count, datatype);
}

static uint64_t typed_blocks(long counts, int length, long datatypes)
{
    uint64_t bytes = 0;
    for (int i = 0; i < length; i++)
        bytes += block_at(counts, i, (long)handle_at(datatypes, i));
    return bytes;
}

struct transfer {
    uint64_t sent, received;
};

/* Defines a handler by a function from the arguments, `a`, to a transfer. A collective also names
 * the places of its communicator and its root among them. */
enum { NONE = -1 };
#define TRANSFERS(handler) COLLECTIVE(handler, NONE, NONE)
#define COLLECTIVE(handler, communicator, root)                                                    \
    static struct transfer handler##_transfer(const long *a);                                      \
    void handler(struct mpi_call *call)                                                            \
    {                                                                                              \
        if (mpi_forward(call) && call->counter)                                                    \
            count_transfer(call, handler##_transfer(call->argument), communicator, root);          \
    }                                                                                              \
    static struct transfer handler##_transfer(const long *a)

static void count_transfer(const struct mpi_call *call, struct transfer transfer, int communicator,
                           int root)
{
    if (transfer.sent)
        mpi_count_sent(call, transfer.sent);
    mpi_count_received(call->counter, transfer.received);
    if (!mpi.is_traced || communicator == NONE)
        return;
    struct mpi_event event = {call->start, transfer.sent, EVENT_GIVE,
                              mpi_communicator_id(call->argument[communicator]),
                              .subject = root == NONE ? NO_ROOT : call->argument[root]};
    profile_hpc_mpi_event(&event);
    event.kind = EVENT_TAKE;
    event.time = call->end;
    event.amount = transfer.received;
    profile_hpc_mpi_event(&event);
}

static struct transfer both_ways(uint64_t bytes)
{
    return (struct transfer){bytes, bytes};
}

COLLECTIVE(mpi_on_barrier, 0, NONE)
{
    (void)a;
    return both_ways(0);
}

/* buffer, count, datatype, root, communicator */
COLLECTIVE(mpi_on_bcast, 4, 3)
{
    if (is_root(party_of(a[4]), a[3]))
        return (struct transfer){.sent = block(a[1], a[2])};
    return (struct transfer){.received = is_member(a[3]) ? block(a[1], a[2]) : 0};
}

/* from, to, count, datatype, operation, root, communicator */
COLLECTIVE(mpi_on_reduce, 6, 5)
{
    return (struct transfer){is_member(a[5]) ? block(a[2], a[3]) : 0,
                             is_root(party_of(a[6]), a[5]) ? block(a[2], a[3]) : 0};
}

COLLECTIVE(mpi_on_allreduce, 5, NONE)
{
    return both_ways(block(a[2], a[3]));
}

/* from, to, counts, datatype, operation, communicator */
COLLECTIVE(mpi_on_reduce_scatter, 5, NONE)
{
    struct party party = party_of(a[5]);
    return (struct transfer){blocks(a[2], party.size, a[3]), block_at(a[2], party.rank, a[3])};
}

COLLECTIVE(mpi_on_reduce_scatter_block, 5, NONE)
{
    return (struct transfer){party_of(a[5]).size * block(a[2], a[3]), block(a[2], a[3])};
}

/* from, count, datatype, to, count, datatype, root, communicator */
COLLECTIVE(mpi_on_gather, 7, 6)
{
    struct party party = party_of(a[7]);
    uint64_t each = is_root(party, a[6]) ? block(a[4], a[5]) : 0;
    return (struct transfer){!is_member(a[6])    ? 0
                             : is_in_place(a[0]) ? each
                                                 : block(a[1], a[2]),
                             party.sources * each};
}

COLLECTIVE(mpi_on_scatter, 7, 6)
{
    struct party party = party_of(a[7]);
    uint64_t each = is_root(party, a[6]) ? block(a[1], a[2]) : 0;
    return (struct transfer){party.targets * each, !is_member(a[6])    ? 0
                                                   : is_in_place(a[3]) ? each
                                                                       : block(a[4], a[5])};
}

/* from, count, datatype, to, counts, places, datatype, root, communicator */
COLLECTIVE(mpi_on_gatherv, 8, 7)
{
    struct party party = party_of(a[8]);
    return (struct transfer){!is_member(a[7])    ? 0
                             : is_in_place(a[0]) ? block_at(a[4], party.rank, a[6])
                                                 : block(a[1], a[2]),
                             is_root(party, a[7]) ? blocks(a[4], party.sources, a[6]) : 0};
}

/* from, counts, places, datatype, to, count, datatype, root, communicator */
COLLECTIVE(mpi_on_scatterv, 8, 7)
{
    struct party party = party_of(a[8]);
    return (struct transfer){is_root(party, a[7]) ? blocks(a[1], party.targets, a[3]) : 0,
                             !is_member(a[7])    ? 0
                             : is_in_place(a[4]) ? block_at(a[1], party.rank, a[3])
                                                 : block(a[5], a[6])};
}

/* from, count, datatype, to, count, datatype, communicator */
static struct transfer all_gather(const long *a, struct party party)
{
    uint64_t each = block(a[4], a[5]);
    return (struct transfer){is_in_place(a[0]) ? each : block(a[1], a[2]), party.sources * each};
}

static struct transfer all_to_all(const long *a, struct party party)
{
    struct transfer transfer = all_gather(a, party);
    transfer.sent *= party.targets;
    return transfer;
}

/* from, count, datatype, to, counts, places, datatype, communicator */
static struct transfer all_gather_v(const long *a, struct party party)
{
    return (struct transfer){is_in_place(a[0]) ? block_at(a[4], party.rank, a[6])
                                               : block(a[1], a[2]),
                             blocks(a[4], party.sources, a[6])};
}

/* from, counts, places, datatype or datatypes, to, the same three, communicator */
static struct transfer all_to_all_v(const long *a, struct party party,
                                    uint64_t (*sum)(long, int, long))
{
    uint64_t received = sum(a[5], party.sources, a[7]);
    return (struct transfer){is_in_place(a[0]) ? received : sum(a[1], party.targets, a[3]),
                             received};
}

// clang-format off
COLLECTIVE(mpi_on_allgather, 6, NONE) { return all_gather(a, party_of(a[6])); }
COLLECTIVE(mpi_on_allgatherv, 7, NONE) { return all_gather_v(a, party_of(a[7])); }
COLLECTIVE(mpi_on_alltoall, 6, NONE) { return all_to_all(a, party_of(a[6])); }
COLLECTIVE(mpi_on_alltoallv, 8, NONE) { return all_to_all_v(a, party_of(a[8]), blocks); }
COLLECTIVE(mpi_on_alltoallw, 8, NONE) { return all_to_all_v(a, party_of(a[8]), typed_blocks); }
TRANSFERS(mpi_on_neighbor_allgather) { return all_gather(a, neighbours_of(a[6])); }
TRANSFERS(mpi_on_neighbor_allgatherv) { return all_gather_v(a, neighbours_of(a[7])); }
TRANSFERS(mpi_on_neighbor_alltoall) { return all_to_all(a, neighbours_of(a[6])); }
TRANSFERS(mpi_on_neighbor_alltoallv) { return all_to_all_v(a, neighbours_of(a[8]), blocks); }
TRANSFERS(mpi_on_neighbor_alltoallw) { return all_to_all_v(a, neighbours_of(a[8]), typed_blocks); }
// clang-format on

static struct transfer with_target(long rank, uint64_t sent, uint64_t received)
{
    return (int)rank == mpi.abi.no_process ? both_ways(0) : (struct transfer){sent, received};
}

/* buffer, count, datatype, rank, ... */
TRANSFERS(mpi_on_put)
{
    return with_target(a[3], block(a[1], a[2]), 0);
}

TRANSFERS(mpi_on_get)
{
    return with_target(a[3], 0, block(a[1], a[2]));
}

/* from, count, datatype, to, count, datatype, rank, place, count, datatype, operation, ... */
TRANSFERS(mpi_on_get_accumulate)
{
    return with_target(a[6], handle_of(a[10]) == mpi.abi.no_op ? 0 : block(a[1], a[2]),
                       block(a[4], a[5]));
}

/* from, to, datatype, rank, place, operation, window */
TRANSFERS(mpi_on_fetch_and_op)
{
    return with_target(a[3], block(handle_of(a[5]) != mpi.abi.no_op, a[2]), block(1, a[2]));
}

/* from, compared, to, datatype, rank, place, window */
TRANSFERS(mpi_on_compare_and_swap)
{
    return with_target(a[4], block(2, a[3]), block(1, a[3]));
}
