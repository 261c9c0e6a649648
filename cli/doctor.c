/* doctor: checks this installation on this node, and gives the remedy for each fault. */
#include <errno.h>
#include <gio/gio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/settings/settings.h"
#include "common/util/install.h"
#include "common/util/system.h"
#include "common/util/text.h"

/* With a limit, profiling works but gives less. With a fault, it does not work as it should. */
enum verdict { FINE, LIMIT, FAULT };

static int faults;

/* A '\n' in the text starts the remedy. */
G_GNUC_PRINTF(3, 4)
static void tell(enum verdict verdict, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *remedy = verdict == FINE ? NULL : strrchr(text, '\n');
    if (remedy) {
        *remedy++ = 0;
        text_sanitize(remedy);
    }
    text_sanitize(text);
    printf("%-6s%-15s%s\n", (const char *[]){"ok", "limit", "FAULT"}[verdict], topic, text);
    if (remedy)
        printf("%21s%s\n", "remedy: ", remedy);
    faults += verdict == FAULT;
}

/* Returns what the command wrote on stderr, or NULL if it did not start. */
static char *run_in(const char *directory, char **command)
{
    char *errors = NULL;
    g_spawn_sync(directory, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &errors, NULL,
                 NULL);
    return errors;
}

static void check_profiling(void)
{
    g_autofree char *scratch = g_dir_make_tmp(NULL, NULL);
    if (!scratch) {
        tell(FAULT, "profiling", "cannot write in %s\nset TMPDIR", g_get_tmp_dir());
        return;
    }
    char command[PATH_MAX];
    installed_path(command, INSTALLED_COMMAND, NULL);
    g_autofree char *errors =
        run_in(scratch, (char *[]){command, "run", "-eCPUTIME", "-otrial", "--no-measure-only",
                                   "--reduce=here", "true", NULL});
    g_autofree char *archive = g_build_filename(scratch, "trial.zip", NULL);
    if (g_file_test(archive, G_FILE_TEST_EXISTS))
        tell(FINE, "profiling", "a trial run left a snapshot");
    else
        tell(FAULT, "profiling",
             "a trial run left no snapshot: %s\nmend that, or run `make install` again",
             errors ? g_strchomp(errors) : "profile-hpc does not start");
    g_free(run_in(NULL, (char *[]){"rm", "-rf", scratch, NULL}));
}

/* What srun prints on both streams. Without a controller or a configuration it would wait long. */
static char *ask_srun(const char *option)
{
    char *output = NULL;
    g_autoptr(GSubprocess) srun =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, NULL,
                         "timeout", "10", "srun", option, NULL);
    if (srun)
        g_subprocess_communicate_utf8(srun, NULL, NULL, &output, NULL, NULL);
    return output ? g_strchomp(output) : g_strdup("");
}

static void check_plugin(const char *release)
{
    char plugin[PATH_MAX];
    installed_path(plugin, INSTALLED_PLUGIN, NULL);
    g_autofree char *help = ask_srun("--help");
    if (strstr(help, "--profile-hpc"))
        tell(FINE, "plugin", "Slurm %s has loaded it", release);
    else if (access(plugin, F_OK) != 0)
        tell(LIMIT, "plugin",
             "this installation has none\ninstall it, or use `srun profile-hpc run PROGRAM`");
#ifdef HAVE_SLURM
    else if (!g_str_has_prefix(release, SLURM_RELEASE))
        tell(FAULT, "plugin",
             "it was built for Slurm " SLURM_RELEASE ", but this is %s\n"
             "build it again, configured with --with-slurm=PREFIX of this Slurm",
             release);
#endif
    else
        tell(FAULT, "plugin",
             "Slurm %s has not loaded it\nadd `optional %s` to plugstack.conf, on every node",
             release, plugin);
}

static void check_pmix(void)
{
#ifdef HAVE_PMIX
    g_autofree char *kinds = ask_srun("--mpi=list");
    if (strstr(kinds, "pmix"))
        tell(FINE, "PMIx", "large results can be reduced across nodes");
    else
        tell(LIMIT, "PMIx",
             "Slurm lacks it, so one node reduces each result\nbuild Slurm with --with-pmix");
#else
    tell(LIMIT, "PMIx",
         "profile-hpc was built without it, so one node reduces each result\n"
         "install PMIx's development files and build again");
#endif
}

static void check_slurm(void)
{
    g_autofree char *srun = g_find_program_in_path("srun");
    if (!srun) {
        tell(LIMIT, "Slurm", "srun is not on PATH\nuse `profile-hpc run`, which needs no Slurm");
        return;
    }
    g_autofree char *answer = ask_srun("--version");
    char release[32];
    const char *last_word = strrchr(answer, ' ');
    if (!last_word || sscanf(last_word, " %31[0-9.]", release) != 1 || !strchr(release, '.')) {
        answer[strcspn(answer, "\n")] = 0;
        tell(FAULT, "Slurm", "srun does not work: %s\ncheck slurm.conf and SLURM_CONF", answer);
        return;
    }
    check_plugin(release);
    check_pmix();
}

static bool check_event(const char *topic, const char *name, const char *remedy)
{
    struct event event;
    struct error cause;
    bool works = event_parse(&event, name, HIGHEST_RATE, &cause) && event_probe(&event, &cause);
    if (works)
        tell(FINE, topic, "%s can be sampled", name);
    else
        tell(LIMIT, topic, "%s cannot be sampled: %s\n%s", name, cause.message, remedy);
    return works;
}

static void check_counters(void)
{
    g_autofree char *level = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &level, NULL, NULL);
    long paranoia = level ? strtol(level, NULL, 10) : 2;
    if (paranoia > 2) /* even if root, who is exempt, runs this check */
        tell(LIMIT, "perf events",
             "kernel.perf_event_paranoid is %ld, which leaves users only the timers\n"
             "sysctl kernel.perf_event_paranoid=2",
             paranoia);
    else if (check_event("perf events", "CPU-CLOCK", "allow perf_event_open in this container") &&
             paranoia == 2)
        tell(LIMIT, "kernel",
             "kernel.perf_event_paranoid is 2, so users' counters leave out the kernel\n"
             "sysctl kernel.perf_event_paranoid=1, if your policy allows; CPUTIME is whole as it "
             "is");
    check_event("counters", "CYCLES",
                "expose the counters to this machine, or stop what holds them; CPUTIME stands in");
    check_event("PAPI", "PAPI_TOT_INS",
                "where counters work, build with a PAPI that is newer than this processor");
}

static bool check_writable(const char *topic, const char *directory)
{
    bool writable = g_file_test(directory, G_FILE_TEST_IS_DIR) && !access(directory, W_OK | X_OK);
    if (!writable)
        tell(FAULT, topic, "cannot write in %s\nmake it a writable directory, or set %s to another",
             directory, topic);
    return writable;
}

/* A run makes whatever is missing of it. */
static void check_out_dir(const char *out)
{
    g_autofree char *existing = g_strdup(out);
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0) {
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
    }
    if (check_writable("out-dir", existing))
        tell(FINE, "out-dir", "results can be written in %s", out);
}

static void check_local_dir(const char *local, uint64_t needed)
{
    struct statfs system;
    struct stat status;
    if (!check_writable("local-dir", local) || statfs(local, &system) || stat(local, &status))
        return;
    uint64_t room = (uint64_t)system.f_bavail * system.f_bsize;
    g_autofree char *size = g_format_size_full(room, G_FORMAT_SIZE_IEC_UNITS);
    if (system_is_network_fs(local))
        tell(FAULT, "local-dir", "%s is on a network file system\nset local-dir to /dev/shm",
             local);
    else if ((status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
        tell(FAULT, "local-dir", "any user can move another's files out of %s\nchmod +t %s", local,
             local);
    else if (room < needed)
        tell(LIMIT, "local-dir",
             "%s has %s free, less than local-size\nmake room there, or lower local-size", local,
             size);
    else
        tell(FINE, "local-dir", "%s has %s free", local, size);
}

static void check_directories(const struct settings *settings)
{
    if (geteuid() == 0)
        tell(LIMIT, "user",
             "root may read and write what users cannot\nrun doctor as an ordinary user too");
    check_out_dir(*settings->out_dir ? settings->out_dir : ".");
    check_local_dir(settings->local_dir, settings->local_size);
}

static int doctor(int argc, char **argv)
{
    options_parse(argc, argv, (const GOptionEntry[]){{0}}, "", 0);
    struct settings settings;
    struct error error;
    if (settings_load(&settings, NULL, &error)) {
        tell(FINE, "configuration", "it can be read");
        check_directories(&settings);
        if (settings.enabled)
            check_profiling();
        else
            tell(LIMIT, "profiling",
                 "the site has switched it off\n"
                 "set `enabled = yes` in the file that `profile-hpc config` names");
    } else {
        tell(FAULT, "configuration", "%s\nmend that file; until then nothing is profiled",
             error.message);
    }
    check_slurm();
    check_counters();
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
COMMAND("doctor", doctor, "Check this installation, and say how to mend it");
