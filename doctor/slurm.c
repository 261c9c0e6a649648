#include <gio/gio.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/util/install.h"
#include "doctor/doctor.h"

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
        doctor_report(DOCTOR_OK, "plugin", "Slurm %s has loaded it", release);
    else if (access(plugin, F_OK) != 0)
        doctor_report(
            DOCTOR_LIMIT, "plugin",
            "this installation has none\ninstall it, or use `srun profile-hpc run PROGRAM`");
#ifdef HAVE_SLURM
    else if (!g_str_has_prefix(release, SLURM_RELEASE))
        doctor_report(DOCTOR_FAULT, "plugin",
                      "it was built for Slurm " SLURM_RELEASE ", but this is %s\n"
                      "build it again, configured with --with-slurm=PREFIX of this Slurm",
                      release);
#endif
    else
        doctor_report(
            DOCTOR_FAULT, "plugin",
            "Slurm %s has not loaded it\nadd `optional %s` to plugstack.conf, on every node",
            release, plugin);
}

static void check_pmix(void)
{
#ifdef HAVE_PMIX
    g_autofree char *kinds = ask_srun("--mpi=list");
    if (strstr(kinds, "pmix"))
        doctor_report(DOCTOR_OK, "PMIx", "large results can be reduced across nodes");
    else
        doctor_report(
            DOCTOR_LIMIT, "PMIx",
            "Slurm lacks it, so one node reduces each result\nbuild Slurm with --with-pmix");
#else
    doctor_report(DOCTOR_LIMIT, "PMIx",
                  "profile-hpc was built without it, so one node reduces each result\n"
                  "install PMIx's development files and build again");
#endif
}

void doctor_check_slurm(void)
{
    g_autofree char *srun = g_find_program_in_path("srun");
    if (!srun) {
        doctor_report(DOCTOR_LIMIT, "Slurm",
                      "srun is not on PATH\nuse `profile-hpc run`, which needs no Slurm");
        return;
    }
    g_autofree char *answer = ask_srun("--version");
    char release[32];
    const char *last_word = strrchr(answer, ' ');
    if (!last_word || sscanf(last_word, " %31[0-9.]", release) != 1 || !strchr(release, '.')) {
        answer[strcspn(answer, "\n")] = 0;
        doctor_report(DOCTOR_FAULT, "Slurm",
                      "srun does not work: %s\ncheck slurm.conf and SLURM_CONF", answer);
        return;
    }
    check_plugin(release);
    check_pmix();
}
