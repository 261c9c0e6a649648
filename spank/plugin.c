#include "spank/plugin.h"

SPANK_PLUGIN(profile_hpc, 1)

static bool is_submitting(void)
{
    return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

/* On a node this runs as root, with a value that no one has checked, and so ignores it. */
static int take_option(int unused, const char *value, int remote)
{
    (void)unused;
    return remote || !is_submitting() || submit_take_spec(value) ? ESPANK_SUCCESS : -1;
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
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    if (is_submitting())
        submit_describe_step();
    return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    submit_start_step(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    task_start(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    if (spank_context() == S_CTX_LOCAL)
        submit_end_step();
    return ESPANK_SUCCESS;
}
