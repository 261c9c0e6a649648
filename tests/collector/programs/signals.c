/* What programs do with signals, signal stacks and descriptors. Every case must still be sampled,
 * and so runs marked_work. */
#include "cases.h"

#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>

CASE(blocks_every_signal)
{
    sigset_t all, pending;
    memset(&all, 0xff, sizeof all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    join(start_thread(marked_work, NULL));
    spin(0.02);
    struct signalfd_siginfo received;
    CHECK(read(signals, &received, sizeof received) == -1 && errno == EAGAIN);
    sigemptyset(&pending);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

CASE(resets_every_handler)
{
    struct sigaction old;
    for (int number = 1; number < NSIG; number++) {
        if (sigaction(number, NULL, &old) == 0)
            CHECK(old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN);
        signal(number, SIG_DFL);
    }
    marked_work(NULL);
}

static volatile sig_atomic_t received[NSIG];

static void count(int number)
{
    received[number]++;
}

CASE(uses_sigprof_itself)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, count);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    marked_work(NULL);
    FOR_SECONDS(received[SIGPROF] ? 0 : 5)
    if (received[SIGPROF])
        break;
    for (int number = 1; number < NSIG; number++)
        CHECK(received[number] == (number == SIGPROF));
}

/* Runtimes that do without the C library block even the signals that it keeps for itself. */
static void fill_the_queue_of_signals(void)
{
    struct rlimit usual;
    uint64_t all = UINT64_MAX, before;
    CHECK(getrlimit(RLIMIT_SIGPENDING, &usual) == 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){8, usual.rlim_max}) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all) == 0);
    spin(0.02);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &usual) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all) == 0);
}

CASE(blocks_signals_until_their_queue_is_full)
{
    fill_the_queue_of_signals();
    CHECK(signal(SIGIO, count) == SIG_DFL);
    CHECK(raise(SIGIO) == 0 && received[SIGIO] == 1);
    CHECK(signal(SIGIO, SIG_DFL) == count);
    fill_the_queue_of_signals();
    on_signal(SIGIO, SIG_DFL, 0);
    fill_the_queue_of_signals();
    marked_work(NULL);

    pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGIO));
    CHECK(status_of(child) == SIGIO);
}

/* Pages with an inaccessible one beneath them. */
static char *guarded(size_t size)
{
    size_t page = getpagesize();
    char *pages =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages, page, PROT_NONE) == 0);
    return pages + page;
}

/* Works with only a few hundred bytes left above `bottom`. */
static void *work_at_the_bottom(void *bottom)
{
    volatile char *filler =
        __builtin_alloca((char *)__builtin_frame_address(0) - (char *)bottom - 640);
    filler[0] = 0;
    marked_work(NULL);
    AFTER_CALL();
    return NULL;
}

CASE(fills_a_small_stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    size_t size = 2 * PTHREAD_STACK_MIN;
    char *stack = guarded(size);
    cpu_time();
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, stack, size) == 0);
    CHECK(pthread_create(&thread, &attributes, work_at_the_bottom, stack) == 0);
    join(thread);
}

static stack_t own_stack;

static void fill_the_signal_stack(int number)
{
    stack_t now;
    CHECK(number && sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK);
    CHECK((size_t)((char *)&now - (char *)own_stack.ss_sp) < own_stack.ss_size);
    work_at_the_bottom(own_stack.ss_sp);
}

CASE(fills_its_own_signal_stack)
{
    stack_t old;
    own_stack = (stack_t){.ss_sp = guarded(32768), .ss_size = 32768};
    CHECK(sigaltstack(&own_stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    on_signal(SIGUSR1, fill_the_signal_stack, SA_ONSTACK);
    marked_work(NULL);
    raise(SIGUSR1);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old) == 0 &&
          old.ss_sp == own_stack.ss_sp);
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
}

CASE(has_a_signal_stack_too_small_for_a_signal)
{
    stack_t seen;
    on_signal(SIGUSR2, count, SA_ONSTACK);
    for (size_t size = 2048; size < 8192; size += 1024) {
        own_stack = (stack_t){.ss_sp = guarded(size), .ss_size = size};
        if (sigaltstack(&own_stack, NULL) == 0)
            CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == own_stack.ss_sp);
        spin(0.01);
    }
    marked_work(NULL);
}

CASE(leaves_a_released_signal_stack_registered)
{
    own_stack = (stack_t){.ss_sp = guarded(65536), .ss_size = 65536};
    CHECK(sigaltstack(&own_stack, NULL) == 0);
    on_signal(SIGSEGV, exit, SA_ONSTACK);
    CHECK(mprotect(own_stack.ss_sp, own_stack.ss_size, PROT_NONE) == 0);
    marked_work(NULL);
}

CASE(fills_its_own_signal_stack_on_any_signal)
{
    struct sigaction seen;
    on_signal(SIGTERM, fill_the_signal_stack, SA_ONSTACK);
    own_stack = (stack_t){.ss_sp = guarded(16384), .ss_size = 16384};
    CHECK(sigaltstack(&own_stack, NULL) == 0);
    on_signal(SIGALRM, fill_the_signal_stack, SA_ONSTACK);
    marked_work(NULL);
    raise(SIGTERM);
    raise(SIGALRM);
    CHECK(sigaction(SIGTERM, NULL, &seen) == 0 && seen.sa_handler == fill_the_signal_stack);
    CHECK(signal(SIGALRM, SIG_DFL) == fill_the_signal_stack);
}

static sigjmp_buf way_out;

/* What longjmp becomes under _FORTIFY_SOURCE. It asks the kernel whether it is on a signal stack.
 */
_Noreturn void checked_longjmp(sigjmp_buf, int) __asm__("__longjmp_chk");

static void jump_out(int number)
{
#ifdef __GLIBC__
    checked_longjmp(way_out, number);
#else
    siglongjmp(way_out, number);
#endif
}

FRAME void overflow_and_recover(void)
{
    if (!sigsetjmp(way_out, 1))
        for (;;)
            *(volatile char *)__builtin_alloca(1024) = 0;
}

static void *recover_from_overflows(void *unused)
{
    char above[32768];
    CHECK(sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof above}, NULL) == 0);
    for (int i = 0; i < 20; i++) {
        overflow_and_recover();
        spin(0.002);
    }
    memset(above, 1, sizeof above);
    marked_work(unused);
    for (size_t i = 0; i < sizeof above; i++)
        CHECK(((volatile char *)above)[i] == 1 || i > sizeof above / 2);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    return unused;
}

CASE(recovers_from_stack_overflows)
{
    on_signal(SIGSEGV, jump_out, SA_ONSTACK);
    join(start_thread(recover_from_overflows, NULL));
}

CASE(uses_posix_timers)
{
    timer_t timer;
    on_signal(SIGALRM, count, 0);
    struct sigevent delivery = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    CHECK(timer_create(CLOCK_MONOTONIC, &delivery, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL) == 0);
    marked_work(NULL);
    CHECK(received[SIGALRM] == 1 && timer_delete(timer) == 0);
}

static jmp_buf recovery;

static void recover_with_a_large_frame(int number)
{
    volatile char frame[1 << 20];
    frame[0] = (char)number;
    _longjmp(recovery, frame[0]);
}

CASE(jumps_out_of_a_crash_handler)
{
    on_signal(SIGSEGV, recover_with_a_large_frame, SA_ONSTACK | SA_NODEFER);
    if (!_setjmp(recovery))
        raise(SIGSEGV);
    marked_work(NULL);
}

static int count_descriptors(void)
{
    int open_files = 0;
    for (int file = 0; file < 1024; file++)
        open_files += fcntl(file, F_GETFD) != -1;
    return open_files;
}

CASE(closes_and_reuses_descriptors)
{
    printf("%d descriptors are open\n", count_descriptors());
    for (int file = 3; file < 1024; file++)
        close(file);
    int ends[16][2];
    for (int i = 0; i < 16; i++)
        CHECK(pipe2(ends[i], O_NONBLOCK) == 0 && ends[i][0] == 3 + 2 * i);
    marked_work(NULL);
    char byte;
    for (int i = 0; i < 16; i++)
        CHECK(read(ends[i][0], &byte, 1) == -1 && errno == EAGAIN);
}

static void exec_true(int number)
{
    (void)number;
    execlp("true", "true", NULL);
}

CASE(execs_from_a_small_signal_stack)
{
    enum { MINIMUM_SIGNAL_STACK = 51 };
    pid_t child = fork();
    if (child == 0) {
        size_t size = (getauxval(MINIMUM_SIGNAL_STACK) ?: 4096) + 4608;
#ifdef __powerpc64__
        size = size < 8192 ? 8192 : size; /* the least that its kernel takes */
#endif
        CHECK(sigaltstack(&(stack_t){.ss_sp = guarded(size), .ss_size = size}, NULL) == 0);
        on_signal(SIGSEGV, exec_true, SA_ONSTACK);
        _exit(raise(SIGSEGV) + 1);
    }
    CHECK(status_of(child) == 0);
    marked_work(NULL);
}

CASE(jumps_out_of_a_handler_on_its_own_stack)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = guarded(65536), .ss_size = 65536}, NULL) == 0);
    on_signal(SIGSEGV, jump_out, SA_ONSTACK | SA_NODEFER);
    if (!sigsetjmp(way_out, 0))
        raise(SIGSEGV);
    marked_work(NULL);
}

CASE(runs_out_of_descriptors)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
    marked_work(NULL);
}

CASE(keeps_errno)
{
    for (int i = 0; i < 20000000; i++) {
        *(volatile int *)&errno = i;
        CHECK(*(volatile int *)&errno == i);
    }
    marked_work(NULL);
}

CASE(has_libc_start_its_first_thread)
{
    char byte;
    struct aiocb request = {
        .aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1};
    CHECK(aio_read(&request) == 0);
    CHECK(aio_suspend((const struct aiocb *[]){&request}, 1, NULL) == 0);
    marked_work(NULL);
}

static int work_and_return(void *unused)
{
    marked_work(unused);
    return -5;
}

CASE(uses_c11_threads)
{
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, work_and_return, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -5);
}

CASE(ends_its_main_thread_first)
{
    start_thread(marked_work, NULL);
    pthread_exit(NULL);
}

CASE(is_killed)
{
    marked_work(NULL);
    raise(SIGKILL);
}
