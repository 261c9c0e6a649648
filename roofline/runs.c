#include "roofline/runs.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "common/install.h"

enum { SIGNAL_STATUS = 128 };

static cpu_set_t cpus_at_start;
static off_t input_start; /* -1 unless standard input is a file */

/* With OMP_PROC_BIND or OMP_PLACES, libgomp binds this process to one core as it loads, and the
 * program would inherit that. Only .preinit_array runs sooner. */
static void note_cpus(void)
{
    sched_getaffinity(0, sizeof cpus_at_start, &cpus_at_start);
}
__attribute__((used,
               section(".preinit_array"))) static void (*const before_libraries)(void) = note_cpus;

const cpu_set_t *given_cpus(void)
{
    return &cpus_at_start;
}

struct keyboard_signals {
    sighandler_t interrupt, quit;
};

static void restore_signals(const struct keyboard_signals *signals)
{
    signal(SIGINT, signals->interrupt);
    signal(SIGQUIT, signals->quit);
}

static void prepare_child(gpointer signals)
{
    restore_signals(signals);
    sched_setaffinity(0, sizeof cpus_at_start, &cpus_at_start);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* As with system(), Ctrl-C ends the program and leaves us to tidy up. */
static bool run(GPtrArray *words, char **program, GSpawnFlags flags, int *status, GError **error)
{
    for (; *program; program++)
        g_ptr_array_add(words, g_strdup(*program));
    g_ptr_array_add(words, NULL);
    struct keyboard_signals signals = {signal(SIGINT, SIG_IGN), signal(SIGQUIT, SIG_IGN)};
    bool ran = g_spawn_sync(NULL, (char **)words->pdata, NULL,
                            flags | G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                            prepare_child, &signals, NULL, NULL, status, error);
    restore_signals(&signals);
    if (ran)
        *status = WIFSIGNALED(*status) ? SIGNAL_STATUS + WTERMSIG(*status) : WEXITSTATUS(*status);
    return ran;
}

static GPtrArray *words_of(const char *const *fixed)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (; *fixed; fixed++)
        g_ptr_array_add(words, g_strdup(*fixed));
    return words;
}
#define WORDS(...) words_of((const char *const[]){__VA_ARGS__, NULL})

bool run_timed(char **program, const char *result, bool samples_instructions, int *status,
               GError **error)
{
    char command[PATH_MAX];
    input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    /* Counts are of the whole run, so no setting may leave a part of it untimed. */
    g_autoptr(GPtrArray) words =
        WORDS(installed_path(command, INSTALLED_COMMAND, NULL), "run", "--measure-only",
              "--no-paused", "--delay=0s", "--duration=0s", "-o", result, "-e", "CPUTIME@f1000");
    if (samples_instructions)
        g_ptr_array_add(words, g_strdup("--events=INSTRUCTIONS@f1000"));
    g_ptr_array_add(words, g_strdup("--"));
    return run(words, program, G_SPAWN_CHILD_INHERITS_STDIN, status, error);
}

/* Valgrind gives '%' a meaning in file names. */
static char *file_option(const char *option, const char *folder, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(folder, "%", 0);
    g_autofree char *escaped = g_strjoinv("%%", parts);
    return g_strdup_printf("%s=%s/%s", option, escaped, name);
}

static bool met_unknown_instruction(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *log = NULL;
        if (g_str_has_prefix(name, "log") && g_file_get_contents(path, &log, NULL, NULL) &&
            strstr(log, "Unrecognised instruction"))
            return true;
    }
    return false;
}

bool run_counted(char **program, const char *folder, GError **error)
{
    g_autofree char *counts = file_option("--callgrind-out-file", folder, "counts.%p");
    g_autofree char *log = file_option("--log-file", folder, "log.%p");
    /* A child of fork would report its parent's counts again, were they not written out first. */
    g_autoptr(GPtrArray) words =
        WORDS("valgrind", "--command-line-only=yes", "--tool=callgrind", "--dump-instr=yes",
              "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no",
              "--dump-before=fork", "--dump-before=fork@*", "--trace-children=yes",
              "--fair-sched=try", "--vgdb=no", counts, log, "--");
    GSpawnFlags flags = G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (input_start >= 0 && lseek(STDIN_FILENO, input_start, SEEK_SET) >= 0)
        flags |= G_SPAWN_CHILD_INHERITS_STDIN;
    int status;
    if (!run(words, program, flags, &status, error))
        return false;
    if (met_unknown_instruction(folder))
        return error_set(
            error,
            "Valgrind does not know one of the program's instructions, as with AVX-512 and SVE; "
            "build it without them (-mno-avx512f), or use a node that has hardware counters");
    return status == 0 ||
           error_set(error,
                     "the counting run ended with status %d, unlike the timed one; see why with "
                     "`valgrind --tool=none PROGRAM`",
                     status);
}
