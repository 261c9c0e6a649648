/* Prints the median nanoseconds of a call, past the wrappers and through them. Batches of the two
 * take turns in one process, since the distance between two cores differs from run to run.
 *   call_costs ping-pong|to-self|write|fputc|malloc DEPTH */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 401, ROUNDS = 500 };

static int rank, file;
static FILE *stream;
static long word;

#define FUNCTIONS(X)                                                                               \
    X(MPI_Send) X(MPI_Recv) X(MPI_Irecv) X(MPI_Wait) X(write) X(fputc) X(malloc) X(free)
#define MEMBER(name) __typeof__(name) *name;
static struct functions {
    FUNCTIONS(MEMBER)
} sides[2], *use;

static void find_functions(void)
{
    Dl_info mpi;
    dladdr(dlsym(RTLD_NEXT, "MPI_Comm_rank"), &mpi);
    void *libraries = dlopen(mpi.dli_fname, RTLD_LAZY);
#define FIND(name) sides[0].name = dlsym(libraries, #name), sides[1].name = name;
    FUNCTIONS(FIND)
}

/* Each returns how many calls one rank makes in a round. In a ping-pong, that makes the result the
 * latency of a message, which bears the cost of both its send and its receive. */
static int ping_pong(void)
{
    if (rank == 0)
        use->MPI_Send(&word, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    use->MPI_Recv(&word, 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        use->MPI_Send(&word, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    return 2;
}

/* Here no waiting can hide any of the cost. */
static int to_self(void)
{
    MPI_Request request;
    long received;
    use->MPI_Irecv(&received, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &request);
    use->MPI_Send(&word, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    use->MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

static int write_word(void)
{
    return use->write(file, &word, sizeof word) == sizeof word;
}

static int put_byte(void)
{
    return use->fputc('x', stream) == 'x';
}

static int allocate(void)
{
    void *volatile block = use->malloc(64);
    use->free(block);
    return 1;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double times[2][BATCHES];

__attribute__((noipa)) static void measure(int (*round)(void), int depth)
{
    if (depth > 3) {
        measure(round, depth - 1);
        __asm__ volatile("");
        return;
    }
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
        struct timespec start, end;
        int calls = 0;
        use = &sides[batch % 2];
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < ROUNDS; i++)
            calls += round();
        clock_gettime(CLOCK_MONOTONIC, &end);
        times[batch % 2][batch / 2] =
            ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / calls;
    }
}

static double median(double *list)
{
    qsort(list, BATCHES, sizeof *list, ascending);
    return list[BATCHES / 2];
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"ping-pong", "to-self", "write", "fputc", "malloc"};
    int (*const rounds[])(void) = {ping_pong, to_self, write_word, put_byte, allocate};
    int chosen = 0;
    while (chosen < 4 && strcmp(argv[1], names[chosen]) != 0)
        chosen++;
    file = open("/dev/null", O_WRONLY);
    stream = fdopen(file, "w");
    if (chosen < 2) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    find_functions();
    measure(rounds[chosen], atoi(argv[2]));
    if (rank == 0)
        printf("bare %6.1f   wrapped %6.1f   added %6.1f\n", median(times[0]), median(times[1]),
               median(times[1]) - median(times[0]));
    return chosen < 2 ? MPI_Finalize() : 0;
}
