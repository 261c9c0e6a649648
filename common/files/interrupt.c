#include "common/files/interrupt.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files/temporary.h"
#include "common/format/blockfile.h"
#include "common/format/layout.h"
#include "common/util/message.h"
#include "common/util/progress.h"

/* In seconds. A log gets a line now and then, and a terminal one line that is rewritten. */
enum { QUIET_FOR = 3, LOG_EVERY = 30 };

static struct {
    pthread_t thread;
    bool running, line_shown;
    sigset_t signals, old_mask;
    char *directory;
    GMutex lock; /* of `folder`; held for good once a signal has come */
    char *folder;
} watch;

static void erase_line(void)
{
    if (watch.line_shown)
        fputs("\r\033[K", stderr);
    watch.line_shown = false;
}

static void show_progress(unsigned elapsed)
{
    const char *stage = progress.stage;
    size_t done = progress.done, total = progress.total;
    if (!stage || elapsed < QUIET_FOR)
        return;
    char share[32] = "";
    if (total)
        snprintf(share, sizeof share, ", %zu%%", 100 * MIN(done, total) / total);
    if (isatty(STDERR_FILENO)) {
        /* The cursor waits at the start, so that another message overwrites the line. */
        fprintf(stderr, "\033[Kprofile-hpc: %s%s (%u s)\r", stage, share, elapsed);
        watch.line_shown = true;
    } else if (elapsed % LOG_EVERY == QUIET_FOR) {
        message_print("%s%s (%u s)", stage, share, elapsed);
    }
}

/* Whatever has a temporary name and is open is this process's own. */
static void remove_temporaries(void)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename("/proc/self/fd", name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        g_autofree char *base = path ? g_path_get_basename(path) : NULL;
        if (base && g_str_has_prefix(base, TEMPORARY_PREFIX))
            unlink(path);
    }
}

static void give_up(int number)
{
    g_mutex_lock(&watch.lock);
    erase_line();
    if (watch.directory) {
        g_autofree char *quoted = g_shell_quote(watch.directory);
        message_print("interrupted; the measurements are safe, and `profile-hpc finish %s` goes on",
                      quoted);
    }
    if (watch.folder)
        remove_tree(watch.folder);
    atomic_path_abandon_all();
    remove_temporaries();
    pthread_sigmask(SIG_UNBLOCK, &watch.signals, NULL);
    raise(number);
}

/* While a command of Slurm's does the work, all other threads sleep. This one then stands for them.
 * It reads from the result, and so gets stuck, as the workers do, if that stops answering. */
static void show_life(void)
{
    siginfo_t child;
    bool has_child = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    prctl(PR_SET_NAME, has_child ? "phpc-await-step" : PROGRESS_THREAD_NAME);
    if (has_child && watch.directory) {
        g_autofree char *path = g_build_filename(watch.directory, RESULT_RUN_KEY, NULL);
        g_autofree char *key = NULL;
        g_file_get_contents(path, &key, NULL, NULL);
    }
}

static void *keep_watch(void *unused)
{
    prctl(PR_SET_NAME, PROGRESS_THREAD_NAME);
    for (unsigned elapsed = 1;; elapsed++) {
        int number = sigtimedwait(&watch.signals, NULL, &(struct timespec){.tv_sec = 1});
        if (number == SIGURG)
            return unused;
        if (number > 0)
            give_up(number);
        show_progress(elapsed);
        show_life();
    }
}

void interrupt_start(const char *directory)
{
    /* A write should fail, and not kill. */
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&watch.signals);
    sigaddset(&watch.signals, SIGURG); /* from interrupt_stop */
    const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&watch.signals, endings[i]);
    }
    watch.directory = g_strdup(directory);
    progress_stage(NULL, 0);
    pthread_sigmask(SIG_BLOCK, &watch.signals, &watch.old_mask);
    watch.running = pthread_create(&watch.thread, NULL, keep_watch, NULL) == 0;
    if (!watch.running)
        pthread_sigmask(SIG_SETMASK, &watch.old_mask, NULL);
}

void interrupt_stop(void)
{
    if (watch.running) {
        pthread_kill(watch.thread, SIGURG);
        pthread_join(watch.thread, NULL);
        pthread_sigmask(SIG_SETMASK, &watch.old_mask, NULL);
    }
    watch.running = false;
    erase_line();
    g_clear_pointer(&watch.directory, g_free);
}

void interrupt_set_folder(const char *path)
{
    g_mutex_lock(&watch.lock);
    g_free(watch.folder);
    watch.folder = g_strdup(path);
    g_mutex_unlock(&watch.lock);
}
