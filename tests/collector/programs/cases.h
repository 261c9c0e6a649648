/* A program made of cases, each of which does what ordinary programs do and checks the outcome.
 * With a case's name it runs that; with none it lists them. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s is false (errno %d)\n", __FILE__, __LINE__,         \
                            #condition, errno),                                                    \
                    _exit(1)))

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((used, section("cases"))) static struct test_case case_##name = {#name, name};   \
    static void name(void)

/* A function that keeps its own frame and name. */
#define FRAME __attribute__((noinline, noclone, unused)) static
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define wall_time() seconds_on(CLOCK_MONOTONIC)
#define cpu_time() seconds_on(CLOCK_THREAD_CPUTIME_ID)

/* Repeats a statement for so much of this thread's CPU time. */
#define FOR_SECONDS(seconds) for (double until = cpu_time() + (seconds); cpu_time() < until;)

/* Each multiplication waits for the last, so that the clock's share is small on any processor. */
__attribute__((always_inline)) static inline void spin(double seconds)
{
    FOR_SECONDS(seconds)
    for (unsigned i = 0, product = 3; i < 20000; i++, product *= product)
        __asm__ volatile("" : "+r"(product));
}

/* The tests look for this function in the profile. */
FRAME void *marked_work(void *unused)
{
    spin(0.1);
    return unused;
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline int status_of(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static inline void on_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static char **arguments;

int main(int argc, char **argv)
{
    extern struct test_case first_case[] __asm__("__start_cases");
    extern struct test_case end_of_cases[] __asm__("__stop_cases");
    arguments = argv;
    for (struct test_case *at = first_case; at < end_of_cases; at++) {
        if (argc < 2) {
            puts(at->name);
        } else if (strcmp(argv[1], at->name) == 0) {
            at->run();
            AFTER_CALL();
            return 0;
        }
    }
    return argc < 2 ? 0 : 2;
}
