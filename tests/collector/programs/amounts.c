/* Programs whose true costs are known. A case prints "FUNCTION AMOUNT" for each. */
#include "cases.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <profile-hpc.h>
#include <sched.h>
#include <sys/mman.h>

#define TIMED(total, clock, call)                                                                  \
    do {                                                                                           \
        (total) -= (clock);                                                                        \
        call;                                                                                      \
        (total) += (clock);                                                                        \
    } while (0)

FRAME void computes(double seconds)
{
    spin(seconds);
}

FRAME void calls_the_kernel(int file)
{
    static char buffer[1 << 20];
    CHECK(read(file, buffer, sizeof buffer) > 0);
}

FRAME void sleeps(useconds_t time)
{
    CHECK(usleep(time) == 0);
}

CASE(user_and_system_time)
{
    double user = 0, system = 0;
    int file = open("/dev/urandom", O_RDONLY);
    int repeats = atoi(arguments[2]);
    for (int i = 0; user + system < 1.5; i++) {
        TIMED(user, cpu_time(), computes(0.0003 * (1 + i % 7) * repeats));
        for (int j = 0; j < repeats; j++)
            TIMED(system, cpu_time(), calls_the_kernel(file));
    }
    printf("computes %f\ncalls_the_kernel %f\n", user, system);
}

CASE(three_phases)
{
    computes(0.2);
    marked_work(NULL);
    computes(0.2);
    puts("computes 0.4\nmarked_work 0.1");
}

static void keep_to_one_core(void)
{
    cpu_set_t core = {0};
    CPU_SET(sched_getcpu(), &core);
    CHECK(sched_setaffinity(0, sizeof core, &core) == 0);
}

static void print_queued(void)
{
    double queued;
    FILE *counts = fopen("/proc/thread-self/schedstat", "r");
    CHECK(counts && fscanf(counts, "%*f %lf", &queued) == 1);
    printf("queued %f\n", queued / 1e9);
}

CASE(shares_its_core_and_sleeps)
{
    keep_to_one_core();
    double elapsed = 0;
    pthread_t rival = start_thread(marked_work, NULL);
    TIMED(elapsed, wall_time(), computes(0.1); join(rival));
    sleeps((useconds_t)(1e6 * (0.3 + elapsed / 2)));
    print_queued();
}

static _Atomic int has_yielded;

static void *keep_core(void *unused)
{
    while (!has_yielded)
        continue;
    return unused;
}

CASE(yields_its_core_and_sleeps)
{
    keep_to_one_core();
    pthread_t rival = start_thread(keep_core, NULL);
    for (double end = wall_time() + 0.6; wall_time() < end;)
        sched_yield();
    has_yielded = 1;
    join(rival);
    sleeps(600000);
    print_queued();
}

CASE(work_and_short_sleeps)
{
    double awake = 0, asleep = 0;
    for (int i = 0; awake + asleep < 1.5; i++) {
        TIMED(awake, wall_time(), computes(0.0003 * (1 + i % 7)));
        TIMED(asleep, wall_time(), sleeps(2500));
    }
    printf("computes %f\nsleeps %f\n", awake, asleep);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

FRAME void *waits_for_a_lock(void *waited)
{
    TIMED(*(double *)waited, wall_time(), pthread_mutex_lock(&mutex));
    return NULL;
}

FRAME void *never_wakes(void *has_started)
{
    *(volatile int *)has_started = 1;
    CHECK(poll(NULL, 0, -1) > 0);
    return NULL;
}

CASE(blocked_until_killed)
{
    static double waited, asleep;
    static volatile int has_started;
    pthread_mutex_lock(&mutex);
    pthread_t waiter = start_thread(waits_for_a_lock, &waited);
    start_thread(never_wakes, (void *)&has_started);
    while (!has_started)
        sched_yield();
    TIMED(asleep, wall_time(), CHECK(sleep(1) == 0));
    pthread_mutex_unlock(&mutex);
    join(waiter);
    printf("waits_for_a_lock %f\nsleep %f\n", waited, asleep);
    fflush(stdout);
    raise(SIGKILL);
}

FRAME void *short_lived(void *total)
{
    spin(0.00005);
    *(double *)total += cpu_time();
    return NULL;
}

CASE(short_threads)
{
    double total = 0;
    for (int i = atoi(arguments[2]); i > 0; i--)
        join(start_thread(short_lived, &total));
    printf("short_lived %f\n", total);
}

FRAME void touches_pages(size_t count)
{
    size_t page = getpagesize();
    char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        pages[i * page] = 1;
}

CASE(page_faults)
{
    touches_pages(20000);
    computes(0.4);
    puts("touches_pages 20000");
}

CASE(start_and_stop)
{
    marked_work(NULL);
    errno = 0;
    profile_hpc_start();
    computes(0.3);
    profile_hpc_stop();
    CHECK(errno == 0);
    marked_work(NULL);
    puts("computes 0.3");
}

FRAME void too_early(void)
{
    sleeps(300000);
    AFTER_CALL();
}

CASE(window)
{
    too_early();
    sleeps(1000000);
    marked_work(NULL);
}

static void *run_plugin(const char *file, const char *function, double seconds)
{
    void *library = dlopen(file, RTLD_NOW), *work = library ? dlsym(library, function) : NULL;
    CHECK(work);
    FOR_SECONDS(seconds)
    ((void (*)(void))work)();
    dlclose(library);
    return work;
}

/* The libraries are found through this program's RUNPATH. */
CASE(libraries_share_an_address)
{
    void *first = run_plugin("libplugin-a.so", "work_a", 0.2);
    CHECK(run_plugin("libplugin-b.so", "work_b", 0.4) == first);
    puts("work_a 0.2\nwork_b 0.4");
}

/* The first library is used last, when hundreds have been found below it. */
CASE(keeps_loading_libraries)
{
    void *first = dlopen("libplugin-b.so", RTLD_NOW);
    double in_new = 0;
    for (char **file = arguments + 2; *file; file++) {
        void *library = dlopen(*file, RTLD_NOW), *work = library ? dlsym(library, "work_a") : NULL;
        CHECK(first && work);
        TIMED(in_new, cpu_time(), FOR_SECONDS(0.001)((void (*)(void))work)());
    }
    void *work = dlsym(first, "work_b");
    FOR_SECONDS(0.2)
    ((void (*)(void))work)();
    printf("work_a %f\nwork_b 0.2\n", in_new);
}

CASE(loads)
{
    CHECK(dlopen(arguments[2], RTLD_NOW));
}

#ifdef __aarch64__
#define TWO_INSTRUCTIONS_TIMES(count)                                                              \
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"((long[]){count}[0]) : : "cc")

FRAME void three_parts(void)
{
    TWO_INSTRUCTIONS_TIMES(900000000);
}

FRAME void one_part(void)
{
    TWO_INSTRUCTIONS_TIMES(300000000);
}

CASE(three_to_one)
{
    three_parts();
    one_part();
    puts("three_parts 1800000000\none_part 600000000");
}
#endif
