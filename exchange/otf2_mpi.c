#include "exchange/otf2_mpi.h"

#include "common/database/activity.h"
#include "view/query/counted.h"

struct member {
    uint32_t own_rank, world_rank;
};

struct communicator {
    OTF2_CommRef reference;
    GArray *members;                     /* in the order of their own ranks */
    GHashTable *by_world_rank, *by_rank; /* their places, plus one */
};

struct otf2_mpi {
    const struct database *db;
    GArray *locations; /* the one that stands for each member of the world, as uint64_t */
    GPtrArray *communicators;
    GHashTable *by_id;
    bool is_used;
    uint64_t given; /* bytes sent in the collective that has begun */
    bool has_begun;
};

static void communicator_free(void *pointer)
{
    struct communicator *communicator = pointer;
    g_array_unref(communicator->members);
    g_hash_table_unref(communicator->by_world_rank);
    g_hash_table_unref(communicator->by_rank);
    g_free(communicator);
}

static struct communicator *find(const struct otf2_mpi *mpi, uint32_t id)
{
    return g_hash_table_lookup(mpi->by_id, GUINT_TO_POINTER(id));
}

/* OTF2_UNDEFINED_UINT32 if it is not there. */
static uint32_t place_in(GHashTable *places, uint32_t rank)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(places, GUINT_TO_POINTER(rank))) - 1;
}

/* Returns whether the member is new. */
static bool join(struct otf2_mpi *mpi, uint32_t id, struct member member)
{
    struct communicator *communicator = find(mpi, id);
    if (!communicator) {
        communicator = g_new(struct communicator, 1);
        *communicator =
            (struct communicator){mpi->communicators->len, g_array_new(false, false, sizeof member),
                                  g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
        g_ptr_array_add(mpi->communicators, communicator);
        g_hash_table_insert(mpi->by_id, GUINT_TO_POINTER(id), communicator);
    }
    bool is_new =
        g_hash_table_add(communicator->by_world_rank, GUINT_TO_POINTER(member.world_rank));
    if (is_new)
        g_array_append_val(communicator->members, member);
    return is_new;
}

static void take_counter(const struct node_counter *counter, const struct db_stream *stream,
                         void *data)
{
    struct otf2_mpi *mpi = data;
    struct member member = {counter->amounts[0], mpi->db->ranks[stream->rank].rank};
    if (counter->kind == COUNTER_MEMBER && counter->key != WORLD_COMMUNICATOR &&
        g_hash_table_contains(find(mpi, WORLD_COMMUNICATOR)->by_world_rank,
                              GUINT_TO_POINTER(member.world_rank)))
        join(mpi, counter->key, member);
}

static int by_own_rank(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    return (x->own_rank > y->own_rank) - (x->own_rank < y->own_rank);
}

static void number_members(void *pointer, void *unused)
{
    (void)unused;
    struct communicator *communicator = pointer;
    g_array_sort(communicator->members, by_own_rank);
    for (guint i = 0; i < communicator->members->len; i++) {
        struct member member = g_array_index(communicator->members, struct member, i);
        gpointer place = GUINT_TO_POINTER(i + 1);
        g_hash_table_insert(communicator->by_world_rank, GUINT_TO_POINTER(member.world_rank),
                            place);
        g_hash_table_insert(communicator->by_rank, GUINT_TO_POINTER(member.own_rank), place);
    }
}

struct otf2_mpi *otf2_mpi_new(struct database *db, const GArray *streams, struct error *error)
{
    g_autoptr(Otf2Mpi) mpi = g_new(struct otf2_mpi, 1);
    *mpi = (struct otf2_mpi){db, g_array_new(false, false, sizeof(uint64_t)),
                             g_ptr_array_new_with_free_func(communicator_free),
                             .by_id = g_hash_table_new(NULL, NULL)};
    for (uint32_t i = 0; i < (streams ? streams->len : db->stream_count); i++) {
        uint64_t stream = streams ? g_array_index(streams, uint32_t, i) : i;
        uint32_t rank = db->ranks[db->streams[stream].rank].rank;
        if (join(mpi, WORLD_COMMUNICATOR, (struct member){rank, rank}))
            g_array_append_val(mpi->locations, stream);
    }
    struct view_request everything = {.db = db, .query.output_mode = OUTPUT_SCRIPT};
    if (mpi->locations->len && db->traced && counted_has_family(db, ADAPTER_MPI) &&
        !counted_visit_counters(&everything, take_counter, mpi, NULL, error))
        return NULL;
    g_ptr_array_foreach(mpi->communicators, number_members, NULL);
    return g_steal_pointer(&mpi);
}

void otf2_mpi_free(struct otf2_mpi *mpi)
{
    g_array_unref(mpi->locations);
    g_ptr_array_unref(mpi->communicators);
    g_hash_table_unref(mpi->by_id);
    g_free(mpi);
}

/* -1 for a nonblocking collective, which does not end within its call. */
static int operation_of(const char *function)
{
    static const char *const names[] = {[OTF2_COLLECTIVE_OP_BARRIER] = "MPI_Barrier",
                                        [OTF2_COLLECTIVE_OP_BCAST] = "MPI_Bcast",
                                        [OTF2_COLLECTIVE_OP_GATHER] = "MPI_Gather",
                                        [OTF2_COLLECTIVE_OP_GATHERV] = "MPI_Gatherv",
                                        [OTF2_COLLECTIVE_OP_SCATTER] = "MPI_Scatter",
                                        [OTF2_COLLECTIVE_OP_SCATTERV] = "MPI_Scatterv",
                                        [OTF2_COLLECTIVE_OP_ALLGATHER] = "MPI_Allgather",
                                        [OTF2_COLLECTIVE_OP_ALLGATHERV] = "MPI_Allgatherv",
                                        [OTF2_COLLECTIVE_OP_ALLTOALL] = "MPI_Alltoall",
                                        [OTF2_COLLECTIVE_OP_ALLTOALLV] = "MPI_Alltoallv",
                                        [OTF2_COLLECTIVE_OP_ALLTOALLW] = "MPI_Alltoallw",
                                        [OTF2_COLLECTIVE_OP_ALLREDUCE] = "MPI_Allreduce",
                                        [OTF2_COLLECTIVE_OP_REDUCE] = "MPI_Reduce",
                                        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER] = "MPI_Reduce_scatter",
                                        [OTF2_COLLECTIVE_OP_SCAN] = "MPI_Scan",
                                        [OTF2_COLLECTIVE_OP_EXSCAN] = "MPI_Exscan",
                                        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK] =
                                            "MPI_Reduce_scatter_block"};
    g_autofree char *call = mpi_call_name(function);
    for (size_t i = 0; call && i < G_N_ELEMENTS(names); i++)
        if (g_strcmp0(call, names[i]) == 0)
            return (int)i;
    return -1;
}

static bool write_collective(struct otf2_mpi *mpi, OTF2_EvtWriter *writer,
                             const struct mpi_event *event, const char *function, uint64_t time)
{
    const struct communicator *communicator = find(mpi, event->communicator);
    int operation = operation_of(function);
    bool had_begun = mpi->has_begun;
    mpi->has_begun = event->kind == EVENT_GIVE && communicator && operation >= 0;
    if (mpi->has_begun) {
        mpi->given = event->amount;
        return OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, time) == OTF2_SUCCESS;
    }
    return had_begun && communicator && operation >= 0 &&
           OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, time, operation, communicator->reference,
                                           place_in(communicator->by_rank, event->subject),
                                           mpi->given, event->amount) == OTF2_SUCCESS;
}

bool otf2_mpi_write(struct otf2_mpi *mpi, OTF2_EvtWriter *writer, const struct mpi_event *event,
                    const char *function, uint64_t time)
{
    mpi->is_used = true;
    if (event->kind == EVENT_GIVE || event->kind == EVENT_TAKE)
        return write_collective(mpi, writer, event, function, time);
    /* The messages of an intercommunicator are given to the world. */
    const struct communicator *communicator =
        find(mpi, event->communicator) ?: find(mpi, WORLD_COMMUNICATOR);
    uint32_t peer = place_in(communicator->by_world_rank, event->subject);
    return peer != OTF2_UNDEFINED_UINT32 &&
           (event->kind == EVENT_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
               writer, NULL, time, peer, communicator->reference, event->tag, event->amount) ==
               OTF2_SUCCESS;
}

/* Group 0 lists the locations, and each communicator's group follows. */
void otf2_mpi_define(struct otf2_mpi *mpi, OTF2_GlobalDefWriter *writer,
                     OTF2_StringRef (*string_of)(void *, const char *), void *strings)
{
    if (!mpi->is_used)
        return;
    OTF2_GlobalDefWriter_WriteGroup(writer, 0, string_of(strings, "MPI ranks"),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, mpi->locations->len,
                                    (const uint64_t *)mpi->locations->data);
    GHashTable *world = find(mpi, WORLD_COMMUNICATOR)->by_world_rank;
    for (guint c = 0; c < mpi->communicators->len; c++) {
        const GArray *members = ((struct communicator *)mpi->communicators->pdata[c])->members;
        g_autofree uint64_t *places = g_new(uint64_t, members->len);
        for (guint i = 0; i < members->len; i++)
            places[i] = place_in(world, g_array_index(members, struct member, i).world_rank);
        g_autofree char *text =
            c ? g_strdup_printf("communicator %u", c) : g_strdup("MPI_COMM_WORLD");
        OTF2_StringRef name = string_of(strings, text);
        OTF2_GlobalDefWriter_WriteGroup(writer, c + 1, name, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, members->len,
                                        places);
        OTF2_GlobalDefWriter_WriteComm(writer, c, name, c + 1, OTF2_UNDEFINED_COMM,
                                       OTF2_COMM_FLAG_NONE);
    }
}
