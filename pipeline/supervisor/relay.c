/* A signal may be sent to this process alone (kill, proctrack/cgroup), or to the program as well
 * (a terminal, mpirun, proctrack/pgid, SignalChildrenProcesses), and nothing in it says which. So
 * the program has a sibling, the witness, in which every signal stays pending. What reached the
 * witness has reached the program, and only the rest is passed on. */
#include "pipeline/supervisor/relay.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "pipeline/supervisor/system.h"

/* For a sender that signals one process after another to get to the witness. */
static const uint64_t GRACE = 100 * MILLISECOND;
static const uint64_t LONGEST_DELAY = SECOND;

enum { MOST_HELD = 64 };

struct relay {
    pid_t program, witness;
    struct relay_options options;
    siginfo_t held[MOST_HELD];
    size_t held_count;
    uint64_t first_held, deadline;
    int stop_signal; /* one that this process got, and has yet to obey */
    bool program_is_stopped;
};

static pid_t start_witness(const struct relay *relay)
{
    pid_t parent = getpid(), witness = fork();
    if (witness != 0)
        return witness;
    relay_follow_parent(parent);
    /* `killall profile-hpc` means the supervisor, and through it the program. */
    prctl(PR_SET_NAME, "phpc-witness");
    if (relay->options.standby)
        relay->options.standby(relay->options.data);
    for (;;)
        pause();
}

static void end_witness(pid_t witness)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
}

/* A bit for each signal, from the lowest. */
static uint64_t pending_in(pid_t process)
{
    static const char LABEL[] = "\nShdPnd:";
    static char status[1 << 16]; /* the list of groups comes first, and can be long */
    char path[64];
    read_text(PRINT_TO(path, "/proc/%d/status", process), status, sizeof status);
    const char *line = strstr(status, LABEL);
    return line ? strtoull(line + strlen(LABEL), NULL, 16) : 0;
}

static bool has_signal(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

static bool stops(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool cancels(int later, int earlier)
{
    return (later == SIGCONT && stops(earlier)) || (earlier == SIGCONT && stops(later));
}

static void hold(struct relay *relay, const siginfo_t *signal)
{
    size_t kept = 0;
    for (size_t i = 0; i < relay->held_count; i++)
        if (!cancels(signal->si_signo, relay->held[i].si_signo))
            relay->held[kept++] = relay->held[i];
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!kept)
        relay->first_held = now;
    if (now - relay->first_held < LONGEST_DELAY)
        relay->deadline = now + GRACE;
    relay->held[kept] = *signal;
    relay->held_count = kept + 1;
    if (stops(signal->si_signo) || signal->si_signo == SIGCONT)
        relay->stop_signal = signal->si_signo == SIGCONT ? 0 : signal->si_signo;
}

static void pass_on(const struct relay *relay, const siginfo_t *signal, bool witnessed)
{
    pid_t group = getpgid(relay->program);
    bool from_program = signal->si_code <= 0 && signal->si_pid == relay->program;
    if (witnessed) {
        /* Without us, the program would lead the group that got this, and could not have left. */
        if (group == relay->program && getpgrp() == getpid() && !from_program)
            killpg(group, signal->si_signo);
    } else if (from_program) {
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
static void step_aside(const struct relay *relay)
{
    if (relay->options.is_slurm_task && getpgid(relay->program) == getpgrp())
        setpgid(0, getpgid(getppid()));
}

/* A pending signal cannot be taken back from outside, so a witness testifies only once. */
static void release_held(struct relay *relay)
{
    uint64_t witnessed = pending_in(relay->witness);
    pid_t spent = witnessed ? relay->witness : 0;
    if (has_signal(witnessed, SIGTERM))
        step_aside(relay);
    if (spent)
        relay->witness = start_witness(relay);
    for (size_t i = 0; i < relay->held_count; i++)
        pass_on(relay, &relay->held[i], has_signal(witnessed, relay->held[i].si_signo));
    relay->held_count = 0;
    end_witness(spent);
}

static void obey(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static void take_signal(struct relay *relay)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (relay->held_count == MOST_HELD || (relay->held_count && now >= relay->deadline)) {
        release_held(relay);
        return;
    }
    sigset_t all;
    sigfillset(&all);
    siginfo_t signal;
    struct timespec left = clock_to_timespec(relay->deadline - now);
    if (sigtimedwait(&all, &signal, relay->held_count ? &left : NULL) > 0 &&
        (signal.si_signo != SIGCHLD || signal.si_code <= 0))
        hold(relay, &signal);
}

int relay_until_exit(pid_t program, struct relay_options options)
{
    struct relay relay = {.program = program, .options = options};
    pid_t group = getpgrp();
    relay.witness = start_witness(&relay);
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    for (;;) {
        pid_t changed = waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed && (WIFEXITED(status) || WIFSIGNALED(status))))
            break;
        if (changed) {
            relay.program_is_stopped = WIFSTOPPED(status);
        } else if (relay.program_is_stopped && relay.stop_signal) {
            obey(relay.stop_signal);
            relay.stop_signal = 0;
        } else {
            take_signal(&relay);
        }
    }
    /* The program may have signalled its parent just before it ended. */
    uint64_t witnessed = relay.held_count ? pending_in(relay.witness) : 0;
    for (size_t i = 0; i < relay.held_count; i++)
        if (relay.held[i].si_pid == program && !has_signal(witnessed, relay.held[i].si_signo))
            pass_on(&relay, &relay.held[i], false);
    end_witness(relay.witness);
    if (getpgrp() != group)
        setpgid(0, group);
    return status;
}

void relay_exit(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        /* Our core would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        obey(WTERMSIG(wait_status));
        _exit(128 + WTERMSIG(wait_status));
    }
    _exit(WEXITSTATUS(wait_status));
}
