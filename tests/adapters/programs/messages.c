/* MPI traffic whose every count is known, on any number of ranks from 2. The argument chooses it.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "not " #condition "\n"), abort()))
#define APART __attribute__((noipa))

static int rank, size, next, previous;
static int out[4096], in[4096];

/* Each rank sends the next 10 messages of 4,000 bytes, into buffers with room for more. */
APART static void ring(void)
{
    for (int i = 0; i < 10; i++) {
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(in, 4096, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &request);
        MPI_Send(out, 1000, MPI_INT, next, 7, MPI_COMM_WORLD);
        MPI_Wait(&request, i % 2 ? &status : MPI_STATUS_IGNORE);
        CHECK(i % 2 == 0 || status.MPI_SOURCE == previous);
    }
}

/* 40 messages of 4 bytes for each of the six ways to complete many requests. */
APART static void completions(MPI_Comm communicator, int to)
{
    enum { COUNT = 40 };
    for (int way = 0; way < 6; way++) {
        MPI_Request requests[2 * COUNT];
        int done = 0, index, count, flag, indexes[2 * COUNT];
        for (int i = 0; i < COUNT; i++) {
            MPI_Irecv(in + 8 * i, 8, MPI_INT, MPI_ANY_SOURCE, i, communicator, &requests[i]);
            MPI_Isend(out, 1, MPI_INT, to, i, communicator, &requests[COUNT + i]);
        }
        for (; done < 2 * COUNT; done += count) {
            count = flag = 1;
            if (way == 0)
                MPI_Waitall(count = 2 * COUNT, requests, MPI_STATUSES_IGNORE);
            else if (way == 1)
                MPI_Testall(count = 2 * COUNT, requests, &flag, MPI_STATUSES_IGNORE);
            else if (way == 2)
                MPI_Waitany(2 * COUNT, requests, &index, MPI_STATUS_IGNORE);
            else if (way == 3)
                MPI_Testany(2 * COUNT, requests, &index, &flag, MPI_STATUS_IGNORE);
            else
                (way == 4 ? MPI_Waitsome : MPI_Testsome)(2 * COUNT, requests, &count, indexes,
                                                         MPI_STATUSES_IGNORE);
            count *= flag;
        }
    }
}

APART static void other_messages(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(in, 64, MPI_INT, previous, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 3, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 5; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Datatype column;
    MPI_Type_vector(5, 1, 10, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(out, 2, column, next, 2, in, 99, MPI_INT, previous, 2, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 6, MPI_INT, next, 2, previous, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Message message;
    MPI_Issend(out, 7, MPI_INT, next, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Mprobe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 99, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    /* None of these moves a byte. */
    MPI_Ssend(out, 9, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 9, MPI_INT, previous, 99, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* What MPI ignores on a rank is given as rubbish. */
APART static void collectives(void)
{
    MPI_Comm world = MPI_COMM_WORLD, circle;
    MPI_Datatype none = MPI_DATATYPE_NULL, at_root = rank ? none : MPI_INT;
    int counts[64], places[64];
    for (int i = 0; i < size; i++)
        counts[i] = i + 1, places[i] = 64 * i;
    MPI_Bcast(in, 10, MPI_INT, 0, world);
    MPI_Reduce(out, in, 10, MPI_INT, MPI_SUM, 0, world);
    MPI_Allreduce(MPI_IN_PLACE, in, 10, MPI_INT, MPI_SUM, world);
    MPI_Gather(rank ? out : MPI_IN_PLACE, 10, rank ? MPI_INT : none, in, 10, at_root, 0, world);
    MPI_Scatterv(out, rank ? NULL : counts, places, at_root, in, rank + 1, MPI_INT, 0, world);
    MPI_Allgatherv(MPI_IN_PLACE, 99, none, in, counts, places, MPI_INT, world);
    MPI_Alltoall(out, 10, MPI_INT, in, 10, MPI_INT, world);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, world);
    MPI_Cart_create(world, 1, &size, (int[]){1}, 0, &circle);
    MPI_Neighbor_alltoall(out, 10, MPI_INT, in, 10, MPI_INT, circle);

    MPI_Win window;
    int *base;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, world, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 10, MPI_INT, next, 0, 10, MPI_INT, window);
    MPI_Get(in, 20, MPI_INT, next, 100, 20, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* In a communicator with the ranks reversed, "the next" is the world's previous. */
APART static void reversed(void)
{
    MPI_Comm communicator;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &communicator);
    completions(communicator, (size - rank) % size);
    MPI_Bcast(in, 0, MPI_INT, 0, communicator);
    MPI_Comm copy, lone;
    MPI_Comm_dup(communicator, &copy);
    MPI_Comm_free(&communicator);
    MPI_Barrier(copy);
    MPI_Comm_split(copy, rank == 1 ? 0 : MPI_UNDEFINED, 0, &lone);
}

static void *in_a_thread(void *communicator)
{
    for (int round = 0; round < 10; round++) {
        MPI_Request requests[50][2];
        int own[50][16];
        for (int i = 0; i < 50; i++) {
            MPI_Irecv(own[i], 16, MPI_INT, previous, 0, *(MPI_Comm *)communicator, &requests[i][0]);
            MPI_Isend(out, 2, MPI_INT, next, 0, *(MPI_Comm *)communicator, &requests[i][1]);
        }
        for (int i = 0; i < 50; i++)
            MPI_Waitall(2, requests[i], MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    MPI_Comm communicators[3];
    pthread_t ids[3];
    for (int i = 0; i < 3; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &communicators[i]);
    for (int i = 0; i < 3; i++)
        pthread_create(&ids[i], NULL, in_a_thread, &communicators[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(ids[i], NULL);
}

/* Exported, for a host that loads this as a library. */
int main(int argc, char **argv)
{
    int provided, is_threaded = strcmp(argv[1], "threads") == 0;
    MPI_Init_thread(&argc, &argv, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    if (is_threaded) {
        threads();
    } else {
        ring();
        MPI_Pcontrol(0);
        ring();
        MPI_Pcontrol(1);
    }
    if (strcmp(argv[1], "all") == 0) {
        reversed();
        other_messages();
        collectives();
    }
    return MPI_Finalize();
}
