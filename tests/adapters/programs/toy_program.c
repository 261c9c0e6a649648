/* toy_program ROUNDS [MILLISECONDS]: uses toy_runtime.c, and sleeps so long after each round. Each
 * round launches three kernels. It prints the CPU seconds of the interpreted function `solve`. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void toy_interpret(const char *function, int line, void (*body)(void));
void toy_launch(const char *kernel, long bytes);
void toy_release(void);
void toy_synchronize(void);

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void spin(void)
{
    double start = cpu_seconds();
    while (cpu_seconds() < start + 0.4)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    printf("%f\n", cpu_seconds() - start);
    fflush(stdout);
}

static void launch(void)
{
    toy_launch("axpy", 100);
}

int main(int argc, char **argv)
{
    toy_interpret("solve", 3, spin);
    for (int round = atoi(argv[1]); round > 0; round--) {
        /* All three calls have the same return addresses on the stack. */
        for (volatile int i = 0; i < 3; i++)
            toy_interpret(i == 1 ? "odd" : "even", i == 1 ? 20 : 10, launch);
        toy_synchronize();
        if (argc > 2)
            usleep(1000 * atoi(argv[2]));
    }
    toy_release();
    /* The child's launch counts, but the parent's queue must not get its kernel. */
    if (fork() == 0) {
        toy_launch("orphan", 0);
        toy_synchronize();
        _exit(0);
    }
    wait(NULL);
}
