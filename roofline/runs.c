#include "roofline/runs.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files/error_glib.h"
#include "common/settings/settings.h"
#include "common/util/install.h"
#include "roofline/callgrind.h"
#include "roofline/cpus.h"

enum { SIGNAL_STATUS = 128, RATE = 1000 };
enum { FIRST_CACHE = 48 << 10, MIN_LAST_CACHE = 1 << 20, MAX_LAST_CACHE = 1 << 30 };

static off_t input_start; /* -1 unless standard input is a file */

struct keyboard_signals {
    sighandler_t interrupt, quit;
};

static volatile sig_atomic_t keyboard_signal;

static void note_signal(int number)
{
    keyboard_signal = number;
}

static sighandler_t catch_unless_ignored(int number)
{
    sighandler_t before = signal(number, SIG_IGN);
    if (before != SIG_IGN)
        signal(number, note_signal);
    return before;
}

static void restore_signals(const struct keyboard_signals *signals)
{
    signal(SIGINT, signals->interrupt);
    signal(SIGQUIT, signals->quit);
}

static void prepare_child(gpointer signals)
{
    restore_signals(signals);
    sched_setaffinity(0, sizeof(cpu_set_t), cpus_at_startup());
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void add_words(GPtrArray *words, const char *const *more)
{
    for (; more && *more; more++)
        g_ptr_array_add(words, (char *)*more);
}
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs `LAUNCHER profile-hpc COMMAND PROGRAM`. As with system(), Ctrl-C ends the program and leaves
 * us to tidy up. */
static bool run(const struct roofline_job *job, const char *const *command, GSpawnFlags flags,
                int *status, struct error *error)
{
    char path[PATH_MAX];
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    add_words(words, (const char *const *)job->launcher);
    g_ptr_array_add(words, installed_path(path, INSTALLED_COMMAND, NULL));
    add_words(words, command);
    add_words(words, (const char *const *)job->program);
    g_ptr_array_add(words, NULL);
    struct keyboard_signals signals = {catch_unless_ignored(SIGINT), catch_unless_ignored(SIGQUIT)};
    g_autoptr(GError) cause = NULL;
    bool ran = g_spawn_sync(NULL, (char **)words->pdata, NULL,
                            flags | G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                            prepare_child, &signals, NULL, NULL, status, &cause) ||
               error_from_glib(error, cause);
    restore_signals(&signals);
    if (ran)
        *status = WIFSIGNALED(*status) ? SIGNAL_STATUS + WTERMSIG(*status) : WEXITSTATUS(*status);
    /* It may have come after the program, while the roofs were measured. */
    if (ran && *status == 0 && keyboard_signal)
        *status = SIGNAL_STATUS + keyboard_signal;
    return ran;
}

/* '%' starts a pattern both in `run -o` and in Valgrind's file names. */
static char *escape_percent(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "%", 0);
    return g_strjoinv("%%", parts);
}

bool runs_time(const struct roofline_job *job, const char *result, bool samples_instructions,
               int *status, struct error *error)
{
    struct settings settings;
    if (!settings_load(&settings, NULL, error))
        return false;
    int rate = (int)MIN(settings.highest_rate, RATE);
    g_autofree char *time = g_strdup_printf("--events=CPUTIME@f%d", rate);
    g_autofree char *instructions = samples_instructions
                                        ? g_strdup_printf("--events=INSTRUCTIONS@f%d", rate)
                                        : g_strdup("--no-roofline");
    g_autofree char *out = escape_percent(result);
    input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    /* Counts are of the whole run, so no setting may leave a part of it untimed. */
    return run(job,
               WORDS("run", "--measure-only", "--no-paused", "--delay=0s", "--duration=0s", "-o",
                     out, job->measures_roofs ? "--roofs=afresh" : "--roofs=yes", time,
                     instructions, "--"),
               G_SPAWN_CHILD_INHERITS_STDIN, status, error);
}

/* A file for each process of each node. */
static char *file_option(const char *option, const char *folder, const char *name)
{
    g_autofree char *escaped = escape_percent(folder);
    return g_strdup_printf("%s=%s/%s.%08x.%%p", option, escaped, name, g_random_int());
}

/* Valgrind wants the number of sets to be a power of two, so the ways make up the size. */
static char *cache_option(const char *option, uint64_t size)
{
    enum { MIN_WAYS = 8 };
    uint64_t lines = size / CALLGRIND_LINE_SIZE, sets = 1;
    while (2 * sets * MIN_WAYS <= lines)
        sets *= 2;
    uint64_t ways = lines / sets;
    return g_strdup_printf("%s=%" PRIu64 ",%" PRIu64 ",%d", option,
                           sets * ways * CALLGRIND_LINE_SIZE, ways, CALLGRIND_LINE_SIZE);
}

void runs_exec_callgrind(const char *folder, uint64_t last_cache, char **program)
{
    g_autofree char *code = cache_option("--I1", FIRST_CACHE);
    g_autofree char *first = cache_option("--D1", FIRST_CACHE);
    /* Data that fill more than half of a real last cache already come mostly from memory. */
    g_autofree char *last =
        cache_option("--LL", CLAMP(last_cache / 2, MIN_LAST_CACHE, MAX_LAST_CACHE));
    g_autofree char *counts = file_option("--callgrind-out-file", folder, "counts");
    g_autofree char *log = file_option("--log-file", folder, "log");
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    /* A child of fork would report its parent's counts again, were they not written out first. */
    add_words(words,
              WORDS("valgrind", "--command-line-only=yes", "--tool=callgrind", "--dump-instr=yes",
                    "--collect-jumps=yes", "--dump-line=no", "--compress-pos=no",
                    "--compress-strings=no", "--skip-plt=no", "--dump-before=fork",
                    "--dump-before=fork@*", "--trace-children=yes", "--fair-sched=try", "--vgdb=no",
                    "--cache-sim=yes", "--simulate-wb=yes", code, first, last, counts, log, "--"));
    add_words(words, (const char *const *)program);
    g_ptr_array_add(words, NULL);
    sched_setaffinity(0, sizeof(cpu_set_t), cpus_at_startup());
    execvp("valgrind", (char **)words->pdata);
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

bool runs_count(const struct roofline_job *job, const char *folder, uint64_t last_cache,
                struct error *error)
{
    GSpawnFlags flags = G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (input_start >= 0 && lseek(STDIN_FILENO, input_start, SEEK_SET) >= 0)
        flags |= G_SPAWN_CHILD_INHERITS_STDIN;
    int status;
    g_autofree char *size = g_strdup_printf("%" PRIu64, last_cache);
    if (!run(job, WORDS("run-counted", folder, size), flags, &status, error))
        return false;
    if (met_unknown_instruction(folder))
        return error_set(
            error, ENOTSUP,
            "Valgrind does not know one of the program's instructions, as with AVX-512 and SVE; "
            "build it without them (-mno-avx512f), or use a node that has hardware counters");
    return status == 0 ||
           error_set(error, EIO,
                     "the counting run ended with status %d, unlike the timed one; see why with "
                     "`valgrind --tool=none PROGRAM`",
                     status);
}
