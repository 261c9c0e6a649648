/* Point-to-point messages. The bytes of a receive are those that arrived, which its status tells;
 * they are counted when it completes, for the call that posted it. */
#include <stdlib.h>

#include "collector/adapters/mpi/mpi_call.h"
#include "collector/adapters/mpi/mpi_maps.h"
#include "common/util/hash.h"

/* Where a receive's message will come from. Only a trace needs it. */
struct sender {
    handle group; /* if not 0, the status names the rank in this */
    int rank;     /* else its rank in the world, OUTSIDE_WORLD or AS_IN_STATUS */
    uint32_t owns_group : 1, communicator : COMMUNICATOR_BITS;
};
enum { AS_IN_STATUS = -1 };

struct receive {
    struct arena_counter *counter; /* of the call that posted it, or NULL */
    struct sender sender;
};

struct send {
    uint64_t bytes;
    int rank, tag;
    uint32_t communicator;
};

enum { MAX_STACK_REQUESTS = 32 }; /* as many as there is room for on the stack */

static struct hash_map posted;            /* struct receive, by request */
static struct hash_map prepared_receives; /* struct receive, by persistent request */
static struct hash_map prepared_sends;    /* struct send, likewise */
static struct hash_map matched;           /* struct sender, by message */
static struct hash_map sequences; /* messages so far, by direction, communicator, rank, tag */

_Static_assert(sizeof(struct receive) <= sizeof((struct hash_map_entry){0}.value),
               "must fit in a map");

/* Messages are numbered during a pause too, or the two ends would disagree ever after. */
static void trace_message(const struct mpi_call *call, enum mpi_event_kind kind,
                          struct send message)
{
    if (message.rank < 0)
        return;
    uint64_t key = (uint64_t)kind << 62 | (uint64_t)message.rank << 31 | message.tag;
    take_lock();
    struct hash_map_entry *entry =
        hash_map_add(&sequences, key ^ message.communicator * HASH_MULTIPLIER);
    uint32_t sequence = entry ? entry->value[0].number++ : 0;
    release_lock();
    if (entry && call->counter)
        profile_hpc_mpi_event(&(struct mpi_event){kind == EVENT_SEND ? call->start : call->end,
                                                  message.bytes, kind, message.communicator,
                                                  message.rank, message.tag, sequence});
}

static void count_send(const struct mpi_call *call, struct send send)
{
    if (mpi.is_traced)
        trace_message(call, EVENT_SEND, send);
    if (!call->counter)
        return;
    mpi_count_sent(call, send.bytes);
    struct arena_counter *peer =
        send.rank < 0 ? NULL : profile_hpc_counter(COUNTER_PEER, ROOT_CONTEXT, send.rank);
    if (peer) {
        counter_add(&peer->amounts[MESSAGE_COUNT], 1);
        counter_add(&peer->amounts[MESSAGE_BYTES], send.bytes);
    }
}

/* Of every send: buffer, count, datatype, rank, tag. False if it goes to MPI_PROC_NULL. */
static inline bool describe_send(const long *a, long communicator, struct send *send)
{
    if ((int)a[3] < 0)
        return false;
    *send = (struct send){mpi_bytes_of((int)a[1], a[2]), mpi_world_rank(communicator, (int)a[3]),
                          (int)a[4], mpi_communicator_id(communicator)};
    return true;
}

static inline struct sender sender_of(long communicator, long rank)
{
    struct sender sender = {.rank = AS_IN_STATUS};
    if (!mpi.is_traced || handle_of(communicator) == mpi.abi.world ||
        (int)rank == mpi.abi.no_process)
        return sender;
    sender.communicator = mpi_communicator_id(communicator);
    /* The communicator may be freed before the message arrives. */
    sender.owns_group = (int)rank < 0;
    if (sender.owns_group)
        sender.group = mpi_peer_group(handle_of(communicator));
    else
        sender.rank = mpi_world_rank(communicator, (int)rank);
    return sender;
}

static void sender_clear(const struct sender *sender)
{
    if (sender->owns_group)
        mpi_group_free(sender->group);
}

static inline void count_arrival(const struct mpi_call *call, const struct receive *receive,
                                 struct arrival arrival)
{
    const struct sender *sender = &receive->sender;
    if (arrival.source < 0)
        return;
    if (receive->counter)
        mpi_count_received(receive->counter, arrival.bytes);
    if (mpi.is_traced) {
        int rank = sender->group ? mpi_group_world_rank(sender->group, arrival.source)
                   : sender->rank == AS_IN_STATUS ? arrival.source
                                                  : sender->rank;
        trace_message(call, EVENT_RECEIVE,
                      (struct send){arrival.bytes, rank, arrival.tag, sender->communicator});
    }
}

/* Puts `own` in the place of MPI_STATUS_IGNORE. */
static const void *require_status(long *argument, void *own)
{
    if (*argument == mpi.abi.status_ignore)
        *argument = (long)own;
    return (const void *)*argument;
}

void mpi_on_send(struct mpi_call *call)
{
    struct send send;
    if (mpi_forward_send(call) && describe_send(call->argument, call->argument[5], &send))
        count_send(call, send);
}

/* The arguments of all three blocking receives end with the communicator and the status. */
static void receive_now(struct mpi_call *call, int status_argument, bool also_sends)
{
    struct status own;
    const void *status = require_status(&call->argument[status_argument], &own);
    if (!mpi_forward(call))
        return;
    long communicator = call->argument[status_argument - 1];
    struct send send;
    if (also_sends && describe_send(call->argument, communicator, &send))
        count_send(call, send);
    struct arrival arrival = arrival_in(status);
    if (arrival.source >= 0)
        count_arrival(call,
                      &(struct receive){call->counter, sender_of(communicator, arrival.source)},
                      arrival);
}

void mpi_on_recv(struct mpi_call *call)
{
    receive_now(call, 6, false);
}

void mpi_on_sendrecv(struct mpi_call *call)
{
    receive_now(call, 11, true);
}

void mpi_on_sendrecv_replace(struct mpi_call *call)
{
    receive_now(call, 8, true);
}

/* buffer, count, datatype, rank, tag, communicator, request */
static void remember_receive(struct mpi_call *call, struct hash_map *map)
{
    const long *a = call->argument;
    if (!mpi_forward(call) || (int)a[3] == mpi.abi.no_process)
        return;
    struct receive receive = {call->counter, sender_of(a[5], a[3])};
    STORE(*map, handle_at(a[6], 0), receive);
}

void mpi_on_irecv(struct mpi_call *call)
{
    remember_receive(call, &posted);
}

void mpi_on_recv_init(struct mpi_call *call)
{
    remember_receive(call, &prepared_receives);
}

void mpi_on_send_init(struct mpi_call *call)
{
    struct send send;
    if (mpi_forward(call) && describe_send(call->argument, call->argument[5], &send))
        STORE(prepared_sends, handle_at(call->argument[6], 0), send);
}

static void count_start(const struct mpi_call *call, handle before, handle request)
{
    struct send send;
    struct receive receive;
    if (FETCH(prepared_sends, before, send, before == request ? KEEP : REMOVE)) {
        if (before != request)
            STORE(prepared_sends, request, send);
        count_send(call, send);
    } else if (FETCH(prepared_receives, request, receive, KEEP)) {
        receive.counter = call->counter;
        receive.sender.owns_group = false;
        STORE(posted, request, receive);
    }
}

/* Open MPI gives a send another handle if the data of its last start is still on its way. */
static void start_requests(struct mpi_call *call, int count, long requests)
{
    handle on_stack[MAX_STACK_REQUESTS];
    handle *before = count > MAX_STACK_REQUESTS ? malloc(count * sizeof *before) : on_stack;
    count = before && requests ? count : 0;
    for (int i = 0; i < count; i++)
        before[i] = handle_at(requests, i);
    bool succeeded = mpi_forward(call);
    for (int i = 0; succeeded && i < count; i++)
        count_start(call, before[i], handle_at(requests, i));
    if (before != on_stack)
        free(before);
}

void mpi_on_start(struct mpi_call *call)
{
    start_requests(call, 1, call->argument[0]);
}

void mpi_on_startall(struct mpi_call *call)
{
    start_requests(call, (int)call->argument[0], call->argument[1]);
}

void mpi_on_request_free(struct mpi_call *call)
{
    handle request = call->argument[0] ? handle_at(call->argument[0], 0) : 0;
    struct send send;
    struct receive receive;
    FETCH(prepared_sends, request, send, REMOVE);
    if (FETCH(posted, request, receive, REMOVE))
        sender_clear(&receive.sender);
    if (FETCH(prepared_receives, request, receive, REMOVE))
        sender_clear(&receive.sender);
    mpi_forward(call);
}

/* rank, tag, communicator, perhaps a flag, message, status */
static void match(struct mpi_call *call, bool has_flag)
{
    struct status own;
    long *a = call->argument;
    const void *status = require_status(&a[4 + has_flag], &own);
    if (!mpi_forward(call) || !mpi.is_traced || (has_flag && !*(const int *)a[3]))
        return;
    struct sender sender = sender_of(a[2], arrival_in(status).source);
    STORE(matched, handle_at(a[3 + has_flag], 0), sender);
}

void mpi_on_mprobe(struct mpi_call *call)
{
    match(call, false);
}

void mpi_on_improbe(struct mpi_call *call)
{
    match(call, true);
}

/* buffer, count, datatype, message, and a status or a request */
static bool forward_matched(struct mpi_call *call, struct receive *receive)
{
    receive->sender = (struct sender){.rank = OUTSIDE_WORLD};
    if (call->argument[3])
        FETCH(matched, handle_at(call->argument[3], 0), receive->sender, REMOVE);
    bool succeeded = mpi_forward(call);
    receive->counter = call->counter;
    return succeeded;
}

void mpi_on_mrecv(struct mpi_call *call)
{
    struct status own;
    const void *status = require_status(&call->argument[4], &own);
    struct receive receive;
    if (forward_matched(call, &receive))
        count_arrival(call, &receive, arrival_in(status));
}

void mpi_on_imrecv(struct mpi_call *call)
{
    struct receive receive;
    if (forward_matched(call, &receive))
        STORE(posted, handle_at(call->argument[4], 0), receive);
}

/* The arguments of a call that completes requests. What it does not have is 0. */
struct completion {
    long count, requests, flag, done_count, indexes;
    long *statuses;
};

/* A request as it was before the call, which frees it. Another thread can have its handle from that
 * moment, so with threads its receive is taken out beforehand, and put back if it is not done. */
struct awaited {
    handle request;
    bool is_taken;
    struct receive receive;
};

static void complete_receive(const struct mpi_call *call, struct awaited *awaited,
                             const void *status)
{
    if (mpi.is_threaded ? !awaited->is_taken
                        : !FETCH(posted, awaited->request, awaited->receive, REMOVE))
        return;
    awaited->is_taken = false;
    if (status && !arrival_in(status).was_cancelled)
        count_arrival(call, &awaited->receive, arrival_in(status));
    sender_clear(&awaited->receive.sender);
}

static void complete_with(struct mpi_call *call, const struct completion *c,
                          struct awaited *awaited, struct status *own_statuses)
{
    int count = (int)c->count;
    for (int i = 0; i < count; i++) {
        awaited[i].request = handle_at(c->requests, i);
        awaited[i].is_taken =
            mpi.is_threaded && FETCH(posted, awaited[i].request, awaited[i].receive, REMOVE);
    }
    const char *statuses = require_status(c->statuses, own_statuses);
    bool succeeded = mpi_forward(call);
    int done = !succeeded || (c->flag && !*(const int *)c->flag) ? 0
               : c->done_count                                   ? *(const int *)c->done_count
               : c->indexes                                      ? 1
                                                                 : count;
    for (int i = 0; i < done; i++) {
        int index = c->indexes ? ((const int *)c->indexes)[i] : i;
        if (index >= 0)
            complete_receive(call, &awaited[index], statuses + i * mpi.abi.status_size);
    }
    for (int i = 0; i < count && (!succeeded || mpi.is_threaded); i++) {
        if (!succeeded && handle_at(c->requests, i) != awaited[i].request)
            complete_receive(call, &awaited[i], NULL);
        if (awaited[i].is_taken)
            STORE(posted, awaited[i].request, awaited[i].receive);
    }
}

static void complete(struct mpi_call *call, const struct completion *c)
{
    int count = posted.count && c->requests ? (int)c->count : 0;
    struct awaited on_stack[MAX_STACK_REQUESTS];
    struct status stack_statuses[MAX_STACK_REQUESTS];
    struct awaited *on_heap = count > MAX_STACK_REQUESTS
                                  ? malloc(count * (sizeof *on_stack + sizeof *stack_statuses))
                                  : NULL;
    if (on_heap) {
        complete_with(call, c, on_heap, (struct status *)(on_heap + count));
        free(on_heap);
    } else if (count > 0 && count <= MAX_STACK_REQUESTS) {
        complete_with(call, c, on_stack, stack_statuses);
    } else {
        mpi_forward(call);
    }
}

#define COMPLETES(handler, ...)                                                                    \
    void handler(struct mpi_call *call)                                                            \
    {                                                                                              \
        long *a = call->argument;                                                                  \
        complete(call, &(struct completion){__VA_ARGS__});                                         \
    }
COMPLETES(mpi_on_wait, 1, a[0], .statuses = &a[1])
COMPLETES(mpi_on_test, 1, a[0], .flag = a[1], .statuses = &a[2])
COMPLETES(mpi_on_waitall, a[0], a[1], .statuses = &a[2])
COMPLETES(mpi_on_testall, a[0], a[1], .flag = a[2], .statuses = &a[3])
COMPLETES(mpi_on_waitany, a[0], a[1], .indexes = a[2], .statuses = &a[3])
COMPLETES(mpi_on_testany, a[0], a[1], .indexes = a[2], .flag = a[3], .statuses = &a[4])
COMPLETES(mpi_on_waitsome, a[0], a[1], .done_count = a[2], .indexes = a[3], .statuses = &a[4])
