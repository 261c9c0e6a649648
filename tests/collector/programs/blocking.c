/* Calls that a signal would cut short. */
#include "cases.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

enum { MILLISECONDS = 30, MICROSECONDS = 1000 * MILLISECONDS };
static const struct timespec timeout = {.tv_nsec = 1000L * MICROSECONDS};

#define CHECK_WAITS(condition)                                                                     \
    do {                                                                                           \
        double start = wall_time();                                                                \
        CHECK(condition);                                                                          \
        CHECK(wall_time() - start > 0.8 * MILLISECONDS / 1000);                                    \
    } while (0)

CASE(sleeps)
{
    CHECK_WAITS(usleep(MICROSECONDS) == 0);
    CHECK_WAITS(nanosleep(&timeout, NULL) == 0);
    CHECK_WAITS(clock_nanosleep(CLOCK_MONOTONIC, 0, &timeout, NULL) == 0);
    CHECK_WAITS(syscall(SYS_nanosleep, &timeout, NULL) == 0);
}

CASE(polls)
{
    sigset_t none;
    sigemptyset(&none);
    struct epoll_event event;
    int poller = epoll_create1(0);
    CHECK_WAITS(poll(NULL, 0, MILLISECONDS) == 0);
    CHECK_WAITS(ppoll(NULL, 0, &timeout, &none) == 0);
    CHECK_WAITS(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = MICROSECONDS}) == 0);
    CHECK_WAITS(pselect(0, NULL, NULL, NULL, &timeout, &none) == 0);
    CHECK_WAITS(epoll_wait(poller, &event, 1, MILLISECONDS) == 0);
    CHECK_WAITS(epoll_pwait(poller, &event, 1, MILLISECONDS, &none) == 0);
    CHECK(epoll_pwait(poller, &event, 1, 0, (sigset_t *)arguments[2] + 1) == -1 && errno == EFAULT);
}

CASE(polls_between_bursts_of_work)
{
    FOR_SECONDS(0.1)
    CHECK(poll(NULL, 0, 0) == 0 && usleep(1) == 0);
}

CASE(timed_waits)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long nanoseconds = deadline.tv_nsec + 2 * timeout.tv_nsec;
    deadline =
        (struct timespec){deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    CHECK(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);

    sigset_t all;
    sigfillset(&all);
    CHECK_WAITS(sigtimedwait(&all, NULL, &timeout) == -1 && errno == EAGAIN);
    int word = 0;
    CHECK_WAITS(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &timeout) == -1 && errno == ETIMEDOUT);

    int set = semget(IPC_PRIVATE, 1, 0600);
    int result = semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, &timeout), cause = errno;
    semctl(set, 0, IPC_RMID);
    CHECK(result == -1 && cause == EAGAIN);
}

static char large[1 << 22];

static void *drain_slowly(void *file)
{
    static char chunk[1 << 16];
    while (read(*(int *)file, chunk, sizeof chunk) > 0)
        usleep(300);
    return NULL;
}

CASE(transfers_are_whole)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pthread_t reader = start_thread(drain_slowly, &ends[0]);
    CHECK(write(ends[1], large, sizeof large) == sizeof large);
    close(ends[1]);
    join(reader);
    CHECK(read(open("/dev/urandom", O_RDONLY), large, sizeof large) == sizeof large);
    CHECK(getrandom(large, sizeof large, 0) == sizeof large);
}

CASE(sockets_time_out)
{
    int ends[2];
    struct timeval limit = {.tv_usec = MICROSECONDS};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    CHECK_WAITS(recv(ends[0], large, 1, 0) == -1 && errno == EAGAIN);
    CHECK_WAITS(read(ends[0], large, 1) == -1 && errno == EAGAIN);
}

CASE(waits_through_syscall)
{
    uint64_t none = 0;
    struct epoll_event event;
    struct timespec left = timeout;
    CHECK_WAITS(syscall(SYS_ppoll, NULL, 0, &left, &none, sizeof none) == 0);
    left = timeout;
    CHECK_WAITS(syscall(SYS_pselect6, 0, 0, 0, 0, &left, (long[]){(long)&none, sizeof none}) == 0);
    CHECK_WAITS(syscall(SYS_epoll_pwait, epoll_create1(0), &event, 1, MILLISECONDS, &none,
                        sizeof none) == 0);
}

#ifdef __x86_64__

CASE(the_c_library_times_out)
{
    int ends[2];
    struct timeval limit = {.tv_usec = MICROSECONDS};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0);
    FILE *input = fdopen(ends[0], "r"), *output = fdopen(ends[0], "w");
    for (int threads = 1; threads <= 2; threads++) {
        CHECK_WAITS(!fgets(large, 10, input) && errno == EAGAIN);
        CHECK_WAITS(fwrite(large, 1, sizeof large, output) < sizeof large && errno == EAGAIN);
        join(start_thread(marked_work, NULL));
    }
    _exit(0);
}

#define BY_INSTRUCTION(number, a, b, c, d, e)                                                      \
    ({                                                                                             \
        register long fourth __asm__("r10") = (long)(d), fifth __asm__("r8") = (long)(e);          \
        register long sixth __asm__("r9") = 8;                                                     \
        long result;                                                                               \
        __asm__ volatile("syscall"                                                                 \
                         : "=a"(result)                                                            \
                         : "a"((long)(number)), "D"((long)(a)), "S"((long)(b)), "d"((long)(c)),    \
                           "r"(fourth), "r"(fifth), "r"(sixth)                                     \
                         : "rcx", "r11", "memory");                                                \
        result;                                                                                    \
    })

FRAME long by_stub(long number, long a, long b, long c)
{
    return BY_INSTRUCTION(number, a, b, c, 0, 0);
}

CASE(waits_by_its_own_instructions)
{
    uint64_t none = 0;
    struct epoll_event event;
    int poller = epoll_create1(0), word = 0;
    struct timeval limit = {.tv_usec = MICROSECONDS};
    CHECK_WAITS(BY_INSTRUCTION(SYS_nanosleep, &timeout, 0, 0, 0, 0) == 0);
    CHECK_WAITS(BY_INSTRUCTION(SYS_poll, 0, 0, MILLISECONDS, 0, 0) == 0);
    CHECK_WAITS(BY_INSTRUCTION(SYS_select, 0, 0, 0, 0, &limit) == 0);
    CHECK_WAITS(BY_INSTRUCTION(SYS_epoll_pwait, poller, &event, 1, MILLISECONDS, &none) == 0);
    CHECK_WAITS(BY_INSTRUCTION(SYS_futex, &word, FUTEX_WAIT, 0, &timeout, 0) == -ETIMEDOUT);
    CHECK_WAITS(by_stub(SYS_nanosleep, (long)&timeout, 0, 0) == 0);
    CHECK_WAITS(by_stub(SYS_poll, 0, 0, MILLISECONDS) == 0);
}

CASE(transfers_by_its_own_instructions)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pthread_t reader = start_thread(drain_slowly, &ends[0]);
    CHECK(BY_INSTRUCTION(SYS_write, ends[1], large, sizeof large, 0, 0) == sizeof large);
    close(ends[1]);
    join(reader);
    CHECK(BY_INSTRUCTION(SYS_getrandom, large, sizeof large, 0, 0, 0) == sizeof large);
}

static void wait_with_a_vector(int number)
{
    double before[4] = {1, 2, 3, number}, after[4];
    long result = SYS_nanosleep;
    __asm__ volatile("vmovupd %2, %%ymm5; mov $35, %%eax; syscall; vmovupd %%ymm5, %1"
                     : "=&a"(result), "=m"(after)
                     : "m"(before), "D"(&timeout), "S"(0L)
                     : "rcx", "r11", "xmm5", "memory");
    CHECK(result == 0 && memcmp(before, after, sizeof after) == 0);
}

CASE(waits_by_its_own_instructions_in_a_handler)
{
    on_signal(SIGUSR1, wait_with_a_vector, SA_ONSTACK);
    CHECK(!__builtin_cpu_supports("avx") || raise(SIGUSR1) == 0);
}

static void ignore(int number)
{
    (void)number;
}

CASE(own_signals_interrupt_its_own_instructions)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    on_signal(SIGALRM, ignore, 0);
    ualarm(MICROSECONDS, MICROSECONDS);
    CHECK(BY_INSTRUCTION(SYS_pause, 0, 0, 0, 0, 0) == -EINTR);
    CHECK(BY_INSTRUCTION(SYS_read, ends[0], large, 1, 0, 0) == -EINTR);
    ualarm(0, 0);
    marked_work(NULL);
}

#else

/* ppoll counts its own time limit down, and so can be made again on every processor. */
static long ppoll_by_instruction(struct timespec left)
{
#ifdef __aarch64__
    register long result __asm__("x0"), third __asm__("x2") = (long)&left;
    __asm__ volatile("mov x0, 0; mov x1, 0; mov x3, 0; mov x8, %2; svc 0"
                     : "=&r"(result)
                     : "r"(third), "i"(SYS_ppoll)
                     : "x1", "x3", "x8", "memory");
#else
    register long result __asm__("r3"), third __asm__("r5") = (long)&left;
    __asm__ volatile("li 3, 0; li 4, 0; li 6, 0; li 0, %2; sc"
                     : "=&r"(result), "+r"(third)
                     : "i"(SYS_ppoll)
                     : "r0", "r4", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "ctr", "xer", "cr0",
                       "memory");
#endif
    return result;
}

CASE(waits_by_its_own_instructions)
{
    CHECK_WAITS(ppoll_by_instruction(timeout) == 0);
}

#endif

static volatile sig_atomic_t alarms;
static sigjmp_buf escape;

static void count_alarm(int number)
{
    alarms += number == SIGALRM && write(STDOUT_FILENO, "", 0) == 0;
}

static void escape_alarm(int number)
{
    siglongjmp(escape, number);
}

CASE(own_signals_still_interrupt)
{
    on_signal(SIGALRM, count_alarm, 0);
    ualarm(MICROSECONDS, MICROSECONDS);
    CHECK(pause() == -1 && alarms > 0);
    CHECK(sleep(100) > 0);
    if (!sigsetjmp(escape, 1)) {
        on_signal(SIGALRM, escape_alarm, 0);
        CHECK(pause() && 0);
    }
    ualarm(0, 0);
    marked_work(NULL);
}

static void *wait_for_ever(void *unused)
{
    for (;;)
        poll(NULL, 0, -1);
    return unused;
}

CASE(waiting_threads_follow_setuid_and_cancel)
{
    pthread_t waiter = start_thread(wait_for_ever, NULL);
    for (int i = 0; i < 20; i++) {
        usleep(1000);
        CHECK(setuid(getuid()) == 0 && setegid(getegid()) == 0);
    }
    pthread_cancel(waiter);
    CHECK(join(waiter) == PTHREAD_CANCELED);
    waiter = start_thread(wait_for_ever, NULL);
    usleep(1000);
    CHECK(setgid(getgid()) == 0);
    pthread_cancel(waiter);
    CHECK(join(waiter) == PTHREAD_CANCELED);
}
