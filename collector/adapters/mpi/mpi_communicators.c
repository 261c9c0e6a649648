/* Ids for communicators, and their ranks in MPI_COMM_WORLD. Nothing here communicates. */
#include <stdlib.h>

#include "collector/adapters/mpi/mpi_call.h"
#include "collector/adapters/mpi/mpi_maps.h"
#include "common/util/hash.h"

struct translation {
    handle communicator;
    int rank, world_rank;
};

struct lock mpi_maps_lock;
static struct hash_map translations; /* by a hash of the communicator and the rank */
static struct hash_map ids;          /* by communicator */
static struct hash_map instances;    /* how many have been made, by the hash of their members */

int mpi_world_rank(long argument, int rank)
{
    handle communicator = handle_of(argument);
    if (communicator == mpi.abi.world)
        return rank;
    uint64_t key = communicator + ((uint64_t)rank << 40);
    struct translation known;
    if (!FETCH(translations, key, known, KEEP) || known.communicator != communicator) {
        handle group = mpi_peer_group(communicator);
        int in_world = mpi_group_world_rank(group, rank);
        known = (struct translation){communicator, rank, in_world < 0 ? OUTSIDE_WORLD : in_world};
        mpi_group_free(group);
        STORE(translations, key, known);
    }
    return known.world_rank;
}

/* The next communicator may get the same handle. */
void mpi_on_comm_free(struct mpi_call *call)
{
    take_lock();
    hash_map_clear(&translations);
    release_lock();
    uint32_t id;
    if (call->argument[0])
        FETCH(ids, handle_at(call->argument[0], 0), id, REMOVE);
    mpi_forward(call);
}

/* 0 for an intercommunicator, whose two sides would disagree. */
static uint64_t hash_of_members(handle communicator)
{
    int size = 0, is_inter = 0;
    mpi.Comm_test_inter(communicator, &is_inter);
    mpi.Comm_size(communicator, &size);
    int *ranks = is_inter ? NULL : calloc(2 * (size_t)size, sizeof *ranks);
    if (!ranks)
        return 0;
    for (int i = 0; i < size; i++)
        ranks[i] = i;
    handle group = mpi_peer_group(communicator);
    mpi.Group_translate_ranks(group, size, ranks, mpi.world_group, ranks + size);
    mpi_group_free(group);
    uint64_t hash = size;
    for (int i = 0; i < size; i++)
        hash = (hash ^ hash >> 32 ^ ranks[size + i]) * HASH_MULTIPLIER + 1;
    free(ranks);
    return hash;
}

/* All members compute the same id, since they create communicators with those members in the same
 * order. */
static uint32_t identify(handle communicator, handle same_members, bool is_new)
{
    uint64_t members = hash_of_members(same_members), instance = 0;
    uint32_t id = NO_COMMUNICATOR;
    if (members) {
        take_lock();
        struct hash_map_entry *entry = is_new ? hash_map_add(&instances, members) : NULL;
        instance = entry ? ++entry->value[0].number : 0;
        release_lock();
        id = 1 + hash_map_hash(members + instance) % (NO_COMMUNICATOR - 1);
        int rank = 0;
        mpi.Comm_rank(same_members, &rank);
        struct arena_counter *counter = profile_hpc_counter(COUNTER_MEMBER, ROOT_CONTEXT, id);
        if (counter)
            counter->amounts[0] = rank;
    }
    STORE(ids, communicator, id);
    return id;
}

uint32_t mpi_communicator_id(long argument)
{
    handle communicator = handle_of(argument);
    uint32_t id = WORLD_COMMUNICATOR;
    if (!mpi.is_traced || communicator == mpi.abi.world || FETCH(ids, communicator, id, KEEP))
        return id;
    return identify(communicator, communicator, false);
}

/* The new communicator is the last argument. */
void mpi_on_comm_create(struct mpi_call *call)
{
    if (!mpi_forward(call) || !mpi.is_traced)
        return;
    handle made = handle_at(call->argument[call->argument_count - 1], 0);
    if (made != mpi.abi.no_communicator)
        identify(made, made, true);
}

/* The copy must not be used before its request completes. */
void mpi_on_comm_idup(struct mpi_call *call)
{
    if (mpi_forward(call) && mpi.is_traced)
        identify(handle_at(call->argument[1], 0), handle_of(call->argument[0]), true);
}
