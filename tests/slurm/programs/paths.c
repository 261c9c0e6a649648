/* Burns known CPU times in one function, through three call paths. Rank R takes:
 *   main > solve > burn             0.3 s x (R + 1)
 *   main > solve > precondition     0.3 s
 *   a second thread > write_output  0.2 s */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noipa)) static void burn(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

/* Each caller does something after its call, so that the compiler keeps its frame. */
__attribute__((noipa)) static void precondition(void)
{
    burn(0.3);
    sink++;
}

__attribute__((noipa)) static void solve(int rank)
{
    burn(0.3 * (rank + 1));
    precondition();
    sink++;
}

static void *write_output(void *unused)
{
    burn(0.2);
    return unused;
}

int main(void)
{
    const char *rank = getenv("SLURM_PROCID");
    pthread_t writer;
    pthread_create(&writer, NULL, write_output, NULL);
    solve(rank ? atoi(rank) : 0);
    return pthread_join(writer, NULL);
}
