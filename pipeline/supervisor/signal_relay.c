/* A signal may be sent to this process alone (kill, proctrack/cgroup), or to the program as well (a
 * terminal, mpirun, proctrack/pgid, SignalChildrenProcesses), and its siginfo does not say which.
 * So the program has a sibling, the sentinel (phpc-witness in ps), which blocks every signal. A
 * signal that is pending in the sentinel has reached the program too. Only the others are
 * forwarded. */
#include "pipeline/supervisor/signal_relay.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/util/clock.h"
#include "common/util/procfs.h"
#include "common/util/system.h"
#include "pipeline/supervisor/stop_monitor.h"

/* A signal is held this long, so that a sender that signals one process after another has reached
 * the sentinel. Further signals extend the wait, up to MAX_HOLD_TIME. */
static const uint64_t HOLD_TIME = 100 * MILLISECOND;
static const uint64_t MAX_HOLD_TIME = SECOND;

enum { MAX_HELD = 64, MAX_SENTINEL_REPLACEMENTS = 4 };

struct signal_relay {
    pid_t program, sentinel;
    struct signal_relay_options options;
    siginfo_t held[MAX_HELD];
    size_t held_count;
    uint64_t first_held, deadline;
    int stop_signal; /* one that has stopped the program, and is yet to stop this process */
    struct stop_monitor *monitor; /* or NULL */
};

static void start_sentinel(struct signal_relay *relay)
{
    pid_t parent = getpid();
    relay->sentinel = fork();
    if (relay->sentinel != 0) {
        if (relay->monitor)
            relay->monitor->sentinel = relay->sentinel;
        return;
    }
    fork_die_with_parent(parent);
    /* Another name, so that `killall profile-hpc` reaches only the supervisor and is forwarded. */
    prctl(PR_SET_NAME, "phpc-witness");
    if (relay->options.in_sentinel)
        relay->options.in_sentinel(relay->options.data);
    for (;;)
        pause();
}

static void kill_sentinel(pid_t sentinel)
{
    if (sentinel > 0 && kill(sentinel, SIGKILL) == 0)
        waitpid(sentinel, NULL, 0);
}

static bool is_job_control_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Whether a held signal is void after a later one, as in the kernel. A second SIGCONT also replaces
 * the first, since the sentinel cannot tell which of them it got. */
static bool cancels(int later, int earlier)
{
    return (later == SIGCONT && (is_job_control_stop(earlier) || earlier == SIGCONT)) ||
           (earlier == SIGCONT && is_job_control_stop(later));
}

static void hold(struct signal_relay *relay, const siginfo_t *signal)
{
    size_t kept = 0;
    for (size_t i = 0; i < relay->held_count; i++)
        if (!cancels(signal->si_signo, relay->held[i].si_signo))
            relay->held[kept++] = relay->held[i];
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!kept)
        relay->first_held = now;
    /* SIGCONT always gets its full HOLD_TIME: we may have been stopped since `first_held`. */
    if (now - relay->first_held < MAX_HOLD_TIME || signal->si_signo == SIGCONT)
        relay->deadline = now + HOLD_TIME;
    relay->held[kept] = *signal;
    relay->held_count = kept + 1;
    if (signal->si_signo == SIGCONT && relay->monitor)
        relay->monitor->continue_count++;
}

/* Waits for a signal as sigtimedwait does, and holds it unless it is the kernel's SIGCHLD. */
static bool take_signal(struct signal_relay *relay, const struct timespec *timeout)
{
    sigset_t all;
    sigfillset(&all);
    siginfo_t signal;
    if (relay->held_count == MAX_HELD || sigtimedwait(&all, &signal, timeout) <= 0)
        return false;
    if (signal.si_signo != SIGCHLD || signal.si_code <= 0)
        hold(relay, &signal);
    return true;
}

static void take_pending_signals(struct signal_relay *relay)
{
    while (take_signal(relay, &(struct timespec){0}))
        continue;
}

static void forward_signal(const struct signal_relay *relay, const siginfo_t *signal,
                           bool delivered)
{
    pid_t group = getpgid(relay->program);
    bool from_program = signal->si_code <= 0 && signal->si_pid == relay->program;
    if (relay->monitor && signal->si_code == SI_USER && signal->si_pid == relay->monitor->pid)
        return;
    if (delivered) {
        /* The program has left our process group, which got the signal. Run without us it would
         * lead that group and could not have left, so its new group gets the signal too. */
        if (group == relay->program && getpgrp() == getpid() && !from_program)
            killpg(group, signal->si_signo);
    } else if (from_program) {
        /* The program meant its parent, which without us is the launcher. */
        if (getppid() > 1)
            kill(getppid(), signal->si_signo);
    } else if (signal->si_code == SI_QUEUE) {
        sigqueue(relay->program, signal->si_signo, signal->si_value);
    } else {
        kill(relay->program, signal->si_signo);
    }
}

/* After SIGTERM to the tasks' group, Slurm sends it SIGKILL. Were this process killed too, the
 * program would stay in the group until init reaped it, and srun might give up on its status. */
static void leave_task_group(const struct signal_relay *relay)
{
    if (relay->options.is_slurm_task && getpgid(relay->program) == getpgrp())
        setpgid(0, getpgid(getppid()));
}

static bool holds(const struct signal_relay *relay, int signal)
{
    for (size_t i = 0; i < relay->held_count; i++)
        if (relay->held[i].si_signo == signal)
            return true;
    return false;
}

/* Returns the mask of signals that have reached the sentinel, all of which are then held. A pending
 * signal cannot be cleared from outside, so a sentinel that has one is replaced. So is one that is
 * still stopped. The new one starts first, so that no signal to the group misses both. */
static uint64_t collect_delivered(struct signal_relay *relay)
{
    uint64_t delivered = 0;
    for (int round = 0; round < MAX_SENTINEL_REPLACEMENTS; round++) {
        pid_t spent = relay->sentinel;
        uint64_t pending = procfs_pending_signals(spent);
        if (!pending && !(holds(relay, SIGCONT) && procfs_is_stopped(spent)))
            break;
        if (procfs_has_signal(pending, SIGTERM))
            leave_task_group(relay);
        start_sentinel(relay);
        delivered |= pending | procfs_pending_signals(spent);
        kill_sentinel(spent);
        take_pending_signals(relay);
    }
    return delivered;
}

static void forward_held(struct signal_relay *relay)
{
    uint64_t delivered = collect_delivered(relay);
    for (size_t i = 0; i < relay->held_count; i++)
        forward_signal(relay, &relay->held[i],
                       procfs_has_signal(delivered, relay->held[i].si_signo));
    relay->held_count = 0;
}

static void raise_with_default_action(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

/* Stops as the program has, so that our parent sees it, and returns when continued. */
static void follow_stop(struct signal_relay *relay)
{
    /* Without a monitor, nothing would wake this process if the program alone were continued.
     * A terminal's shell must see the stop all the same, and it continues the whole group. */
    if (!relay->monitor) {
        if (is_job_control_stop(relay->stop_signal))
            raise_with_default_action(relay->stop_signal);
        return;
    }
    relay->monitor->is_following = true;
    raise_with_default_action(relay->stop_signal);
    relay->monitor->is_following = false;
}

/* Takes one signal, forwards those held, or follows a stop. Held signals are forwarded before we
 * stop, since one of them may continue or kill the program. */
static void relay_once(struct signal_relay *relay)
{
    /* What came while this process was stopped may cancel what is held. */
    if (take_signal(relay, &(struct timespec){0}))
        return;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (relay->held_count == MAX_HELD || (relay->held_count && now >= relay->deadline)) {
        forward_held(relay);
    } else if (!relay->held_count && relay->stop_signal) {
        follow_stop(relay);
        relay->stop_signal = 0;
    } else {
        struct timespec left = clock_to_timespec(relay->deadline - now);
        take_signal(relay, relay->held_count ? &left : NULL);
    }
}

int signal_relay_wait(pid_t program, struct signal_relay_options options)
{
    struct signal_relay relay = {.program = program, .options = options};
    pid_t group = getpgrp();
    relay.monitor = stop_monitor_start(program);
    start_sentinel(&relay);
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    for (;;) {
        pid_t changed = waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed && (WIFEXITED(status) || WIFSIGNALED(status))))
            break;
        if (changed)
            relay.stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        else
            relay_once(&relay);
    }
    stop_monitor_end(relay.monitor);
    /* The program may have signalled its parent just before it ended. */
    uint64_t delivered = relay.held_count ? procfs_pending_signals(relay.sentinel) : 0;
    for (size_t i = 0; i < relay.held_count; i++)
        if (relay.held[i].si_pid == program &&
            !procfs_has_signal(delivered, relay.held[i].si_signo))
            forward_signal(&relay, &relay.held[i], false);
    kill_sentinel(relay.sentinel);
    if (getpgrp() != group)
        setpgid(0, group);
    return status;
}

void signal_relay_exit(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        /* Our core would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        raise_with_default_action(WTERMSIG(wait_status));
        _exit(128 + WTERMSIG(wait_status));
    }
    _exit(WEXITSTATUS(wait_status));
}
