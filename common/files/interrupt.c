#include "common/files/interrupt.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files/paths.h"
#include "common/files/progress_display.h"
#include "common/format/layout.h"
#include "common/util/atomic_file.h"
#include "common/util/message.h"
#include "common/util/progress.h"

static struct {
    pthread_t thread;
    bool is_running;
    sigset_t signals, old_mask;
    char *directory;
} monitor;

static void clean_up_and_die(int number)
{
    progress_display_erase();
    if (monitor.directory) {
        g_autofree char *quoted = path_for_shell(monitor.directory);
        message_print("interrupted; the measurements are safe, and `profile-hpc finish %s` goes on",
                      quoted);
    }
    atomic_file_abandon_all();
    pthread_sigmask(SIG_UNBLOCK, &monitor.signals, NULL);
    raise(number);
}

/* While srun's workers do the work, our other threads sleep, which the epilog's watchdog would take
 * for a hang. So this thread then takes a name whose activity the watchdog counts. It also reads
 * from the result, so that it gets stuck, as the workers do, if that file system hangs. */
static void signal_liveness(void)
{
    siginfo_t child;
    bool has_child = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    prctl(PR_SET_NAME, has_child ? "phpc-await-step" : PROGRESS_THREAD_NAME);
    if (has_child && monitor.directory) {
        g_autofree char *path = g_build_filename(monitor.directory, RESULT_RUN_KEY, NULL);
        g_autofree char *key = NULL;
        g_file_get_contents(path, &key, NULL, NULL);
    }
}

static void *monitor_main(void *unused)
{
    prctl(PR_SET_NAME, PROGRESS_THREAD_NAME);
    for (unsigned elapsed = 1;; elapsed++) {
        int number = sigtimedwait(&monitor.signals, NULL, &(struct timespec){.tv_sec = 1});
        if (number == SIGURG)
            return unused;
        if (number > 0)
            clean_up_and_die(number);
        progress_display_update(elapsed);
        signal_liveness();
    }
}

void interrupt_start(const char *directory)
{
    /* A write beyond `ulimit -f` then fails with EFBIG, instead of killing the process. */
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&monitor.signals);
    sigaddset(&monitor.signals, SIGURG); /* from interrupt_stop */
    const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&monitor.signals, endings[i]);
    }
    monitor.directory = g_strdup(directory);
    progress_stage(NULL, 0);
    pthread_sigmask(SIG_BLOCK, &monitor.signals, &monitor.old_mask);
    monitor.is_running = pthread_create(&monitor.thread, NULL, monitor_main, NULL) == 0;
    if (!monitor.is_running)
        pthread_sigmask(SIG_SETMASK, &monitor.old_mask, NULL);
}

void interrupt_stop(void)
{
    if (monitor.is_running) {
        pthread_kill(monitor.thread, SIGURG);
        pthread_join(monitor.thread, NULL);
        pthread_sigmask(SIG_SETMASK, &monitor.old_mask, NULL);
    }
    monitor.is_running = false;
    progress_display_erase();
    g_clear_pointer(&monitor.directory, g_free);
}
