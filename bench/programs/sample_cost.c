/* sample_cost DEPTH warm|varied|evicting [timer|perf RATE]
 *
 * Reads the cycle counter in a tight loop, DEPTH frames down, and prints the median of the gaps in
 * nanoseconds: what one sample takes from a program. With a third argument it raises that kind of
 * signal itself, into an empty handler, which is the part that no sampler can avoid. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { WANTED_GAPS = 1500, BALLAST = 128 << 20, SHORTEST_GAP = 2500, VISIT = 200000 };

static uint64_t gaps[WANTED_GAPS];
static size_t gap_count, position;
static char *ballast;
static double cycles_per_nanosecond;

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#ifdef __x86_64__
#define cycles() __builtin_ia32_rdtsc()
#else
#define cycles() nanoseconds()
#endif

__attribute__((noinline)) static void watch_the_clock(void)
{
    uint64_t shortest = SHORTEST_GAP * cycles_per_nanosecond, before = cycles();
    uint64_t end = before + VISIT * cycles_per_nanosecond;
    for (uint64_t now; before < end && gap_count < WANTED_GAPS; before = now) {
        for (int line = 0; ballast && line < 16; line++)
            ballast[position = (position + 64) % BALLAST]++;
        now = cycles();
        if (now - before > shortest)
            gaps[gap_count++] = now - before;
    }
}

/* 256 functions with frames of several sizes. `route` chooses among four callees at each level. */
typedef void level(int depth, uint64_t route);
static level *const levels[256];
// clang-format off
#define SIXTEEN(X, p) \
    X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) \
    X(p##8) X(p##9) X(p##a) X(p##b) X(p##c) X(p##d) X(p##e) X(p##f)
#define ALL(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
// clang-format on
#define DEFINE(n)                                                                                  \
    static void level_##n(int depth, uint64_t route)                                               \
    {                                                                                              \
        volatile char frame[16 + (n) % 7 * 32];                                                    \
        frame[0] = (char)(n);                                                                      \
        if (depth)                                                                                 \
            levels[((n)*5 + 1 + (depth % 8 == 4 ? route % 4 : 0)) % 256](                          \
                depth - 1, depth % 8 == 4 ? route / 4 : route);                                    \
        else                                                                                       \
            watch_the_clock();                                                                     \
        frame[1] = frame[0];                                                                       \
    }
#define LIST(n) level_##n,
ALL(DEFINE)
static level *const levels[256] = {ALL(LIST)};

static void ignore(int number)
{
    (void)number;
}

static void raise_empty_signals(const char *kind, long rate)
{
    struct timespec period = {.tv_nsec = 1000000000 / rate};
    signal(SIGRTMIN, ignore);
    if (strcmp(kind, "timer") == 0) {
        timer_t timer;
        struct sigevent delivery = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
        timer_create(CLOCK_MONOTONIC, &delivery, &timer);
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
        return;
    }
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period.tv_nsec,
                                    .exclude_kernel = 1};
    int file = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    fcntl(file, F_SETOWN, getpid());
    fcntl(file, F_SETSIG, SIGRTMIN);
    fcntl(file, F_SETFL, O_ASYNC);
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    uint64_t start = nanoseconds(), start_cycles = cycles();
    if (strcmp(argv[2], "evicting") == 0)
        ballast = memset(malloc(BALLAST), 1, BALLAST);
    while (nanoseconds() - start < 20000000)
        continue;
    cycles_per_nanosecond = (double)(cycles() - start_cycles) / (double)(nanoseconds() - start);
    if (argc > 4)
        raise_empty_signals(argv[3], atol(argv[4]));

    uint64_t random = 1;
    while (gap_count < WANTED_GAPS) {
        if (strcmp(argv[2], "warm") != 0)
            random = random * 6364136223846793005 + 1442695040888963407;
        levels[0](atoi(argv[1]) - 1, random >> 24);
    }
    qsort(gaps, gap_count, sizeof *gaps, compare);
    printf("%.0f\n", (double)gaps[gap_count / 2] / cycles_per_nanosecond);
    return 0;
}
