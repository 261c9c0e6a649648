#include "spank/plugin.h"

#include <stdlib.h>
#include <string.h>

SPANK_PLUGIN(profile_hpc, 1)

static char *spec; /* NULL without the option */

/* On a node this runs as root, with a value that no one has checked. */
static int take_option(int unused, const char *value, int remote)
{
    (void)unused;
    /* Slurm spells a missing value in three ways. */
    if (!value || strcmp(value, "(null)") == 0)
        value = "";
    if (spec && strcmp(spec, value) == 0)
        return ESPANK_SUCCESS;
    free(spec);
    spec = strdup(value);
    return remote || submit_check(value) ? ESPANK_SUCCESS : -1;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    static struct spank_option option = {
        .name = "profile-hpc",
        .arginfo = "SPEC",
        .usage = "Profile the job. SPEC lists events and settings, such as CYCLES@f100,trace; "
                 "see `profile-hpc run --help`.",
        .has_arg = 2, /* optional */
        .cb = take_option,
    };
    spank_option_register(spank, &option);
    if (spank_context() == S_CTX_LOCAL)
        submit_note_allocation();
    return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    submit_describe_step(spank, spec);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    task_start(spank, spec);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    if (spank_context() == S_CTX_LOCAL)
        submit_end_step(spec);
    return ESPANK_SUCCESS;
}
