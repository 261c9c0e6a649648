#include <glib.h>

#include "common/util/install.h"
#include "common/util/system.h"
#include "doctor/doctor.h"

/* Returns what the command wrote on stderr, or NULL if it did not start. */
static char *run_in(const char *directory, char **command)
{
    char *errors = NULL;
    g_spawn_sync(directory, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &errors, NULL,
                 NULL);
    return errors;
}

void doctor_check_profiling(void)
{
    g_autofree char *scratch = g_dir_make_tmp(NULL, NULL);
    if (!scratch) {
        doctor_report(DOCTOR_FAULT, "profiling", "cannot write in %s\nset TMPDIR", g_get_tmp_dir());
        return;
    }
    char command[PATH_MAX];
    installed_path(command, INSTALLED_COMMAND, NULL);
    g_autofree char *errors =
        run_in(scratch, (char *[]){command, "run", "-eCPUTIME", "-otrial", "--no-measure-only",
                                   "--reduce=here", "true", NULL});
    g_autofree char *archive = g_build_filename(scratch, "trial.zip", NULL);
    if (g_file_test(archive, G_FILE_TEST_EXISTS))
        doctor_report(DOCTOR_OK, "profiling", "a trial run left a snapshot");
    else
        doctor_report(DOCTOR_FAULT, "profiling",
                      "a trial run left no snapshot: %s\nmend that, or run `make install` again",
                      errors ? g_strchomp(errors) : "profile-hpc does not start");
    system_remove_tree(scratch);
}
