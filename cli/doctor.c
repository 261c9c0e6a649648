/* doctor: checks this installation on this node, and gives the remedy for each fault. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/settings/settings.h"
#include "doctor/doctor.h"

static int doctor(int argc, char **argv)
{
    options_parse(argc, argv, (const GOptionEntry[]){{0}}, "", 0);
    struct settings settings;
    struct error error;
    if (settings_load(&settings, NULL, &error)) {
        doctor_report(DOCTOR_OK, "configuration", "it can be read");
        doctor_check_directories(&settings);
        if (settings.enabled)
            doctor_check_profiling();
        else
            doctor_report(DOCTOR_LIMIT, "profiling",
                          "the site has switched it off\n"
                          "set `enabled = yes` in the file that `profile-hpc config` names");
    } else {
        doctor_report(DOCTOR_FAULT, "configuration",
                      "%s\nmend that file; until then nothing is profiled", error.message);
    }
    doctor_check_slurm();
    doctor_check_counters();
    return doctor_has_found_fault() ? EXIT_FAILURE : EXIT_SUCCESS;
}
COMMAND("doctor", doctor, "Check this installation, and say how to mend it");
