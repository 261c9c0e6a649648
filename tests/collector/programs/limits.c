/* Programs that lock their memory, come near to a limit, or filter their system calls. */
#include "cases.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "../../../collector/lifecycle/seccomp.h"

static long status_field(const char *name)
{
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, name, strlen(name)) == 0)
            value = atol(line + strlen(name));
    fclose(status);
    return value;
}

static pthread_barrier_t barrier;

static void *meet_twice(void *unused)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* Prints a field of /proc/self/status while so many small threads live, and works. */
static void measure_among_threads(const char *field, int count)
{
    pthread_t threads[count + 1];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, meet_twice, NULL) == 0);
    pthread_barrier_wait(&barrier);
    marked_work(NULL);
    printf("%ld\n", status_field(field));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count; i++)
        join(threads[i]);
}

/* FIELD THREADS */
CASE(locks_its_memory)
{
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    measure_among_threads(arguments[2], atoi(arguments[3]));
}

/* THREADS */
CASE(has_threads)
{
    measure_among_threads("VmPeak:", atoi(arguments[2]));
}

static struct rlimit usual_queue;

static void *block_every_signal_and_work(void *unused)
{
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    spin(0.3);
    /* The queue is shared by all of the user's processes. */
    CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &usual_queue) == 0);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return marked_work(unused);
}

CASE(queues_a_signal_while_ours_are_blocked)
{
    signal(SIGRTMIN, SIG_IGN);
    CHECK(getrlimit(RLIMIT_SIGPENDING, &usual_queue) == 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){1000, usual_queue.rlim_max}) == 0);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &own, NULL);
    join(start_thread(block_every_signal_and_work, NULL));
}

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define RULE(name, action)                                                                         \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
#define ALLOW(name) RULE(name, SECCOMP_RET_ALLOW)
#define FORBID(name) RULE(name, SECCOMP_RET_KILL_PROCESS)
#define INSTALL(flags, ...)                                                                        \
    do {                                                                                           \
        struct sock_filter rules[] = {LOAD_NUMBER, __VA_ARGS__};                                   \
        struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};                          \
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);                                        \
        CHECK(flags ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) == 0           \
                    : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);                   \
    } while (0)
#define AND_NO_OTHER BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
#define AND_ALL_OTHERS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void count_for_a_while(void)
{
    for (volatile long i = 0; i < 30000000; i++)
        continue;
}

CASE(allows_only_its_own_calls)
{
    marked_work(NULL);
    INSTALL(0, ALLOW(write) ALLOW(exit_group) AND_NO_OTHER);
    count_for_a_while();
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
}

CASE(is_strict)
{
    marked_work(NULL);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) == 0);
    count_for_a_while();
    syscall(SYS_exit, write(STDOUT_FILENO, "done\n", 5) != 5);
}

static void *count_for_ever(void *unused)
{
    for (;;)
        count_for_a_while();
    return unused;
}

CASE(filters_all_its_threads)
{
    start_thread(count_for_ever, NULL);
    start_thread(count_for_ever, NULL);
    marked_work(NULL);
    INSTALL(SECCOMP_FILTER_FLAG_TSYNC, ALLOW(exit_group) AND_NO_OTHER);
    count_for_a_while();
}

CASE(starts_programs_under_a_filter)
{
    marked_work(NULL);
    INSTALL(0, FORBID(timer_create) FORBID(timer_delete) FORBID(getrusage) AND_ALL_OTHERS);
    join(start_thread(marked_work, NULL));
    CHECK(system("/bin/echo by system") == 0); // NOLINT(cert-env33-c)
    pid_t child = fork();
    if (child == 0)
        execl("/bin/echo", "echo", "by exec", NULL);
    CHECK(status_of(child) == 0);
}

CASE(forbids_a_few_calls)
{
    INSTALL(0, FORBID(ptrace) FORBID(mount) FORBID(unshare) AND_ALL_OTHERS);
    join(start_thread(marked_work, NULL));
}

CASE(allows_the_collectors_calls)
{
#ifdef SYS_arch_prctl
#define LOADER_CALLS ALLOW(access) ALLOW(arch_prctl) ALLOW(readlink) ALLOW(stat)
#else
#define LOADER_CALLS
#endif
    enum { SYS_clone_3 = 435, SYS_restartable = 334 };
    INSTALL(0, COLLECTOR_SYSTEM_CALLS(ALLOW) PERF_EVENT_SYSTEM_CALLS(ALLOW) LOADER_CALLS ALLOW(brk)
                   ALLOW(clone) ALLOW(clone_3) ALLOW(restartable) ALLOW(execve) ALLOW(exit)
                       ALLOW(exit_group) ALLOW(set_robust_list) ALLOW(set_tid_address)
                           ALLOW(getrandom) ALLOW(wait4) ALLOW(write) AND_NO_OTHER);
    join(start_thread(marked_work, NULL));
    pid_t child = fork();
    if (child == 0)
        execl(arguments[0], arguments[0], "has_threads", "1", NULL);
    CHECK(status_of(child) == 0);
}

static volatile int is_over;

static void *expect_the_same_number(void *unused)
{
    int expected = dup(STDERR_FILENO);
    while (!is_over)
        CHECK(close(expected) == 0 && dup(STDERR_FILENO) == expected);
    close(expected);
    return unused;
}

/* LIBRARY... Each is first sampled while another thread counts on getting the lowest descriptor. */
CASE(counts_on_the_lowest_descriptor)
{
    for (char **library = arguments + 2; *library; library++) {
        void (*work)(void) = dlsym(dlopen(*library, RTLD_NOW), "work");
        CHECK(work);
        is_over = 0;
        pthread_t other = start_thread(expect_the_same_number, NULL);
        FOR_SECONDS(0.02)
        work();
        is_over = 1;
        join(other);
    }
}

/* PROGRAM */
CASE(spawns)
{
    pid_t child;
    CHECK(posix_spawnp(&child, arguments[2], NULL, NULL, arguments + 2, environ) == 0);
    CHECK(status_of(child) == 0);
}

/* COUNT PROGRAM... */
CASE(repeats)
{
    for (int i = atoi(arguments[2]); i > 0; i--) {
        pid_t child = fork();
        if (child == 0)
            _exit(execvp(arguments[3], arguments + 3));
        CHECK(status_of(child) == 0);
    }
}

static void *write_a_byte(void *unused)
{
    CHECK(write(STDOUT_FILENO, "x", 1) == 1);
    return unused;
}

/* SECONDS */
CASE(is_a_utility)
{
    join(start_thread(write_a_byte, NULL));
    spin(atof(arguments[2]));
}
