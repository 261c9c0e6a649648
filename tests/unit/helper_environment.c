#include "common/launch/helper_environment.h"
#include "tests/unit/scratch.h"

static void each_helper_loses_only_what_is_not_meant_for_it(void **state)
{
    (void)state;
    g_auto(GStrv) from = g_strsplit("LD_LIBRARY_PATH=a LD_PRELOAD=b PROFILE_HPC_ARENA=c "
                                    "SLURM_CONF_SERVER=d SLURM_JOB_ID=1 OMP_NUM_THREADS=2 "
                                    "OMP_PROC_BIND=true OMP_WAIT_POLICY=active",
                                    " ", -1);
    static const struct {
        enum helper_kind kind;
        const char *expected;
    } cases[] = {
        {HELPER_COMMAND, "LD_LIBRARY_PATH=a SLURM_CONF_SERVER=d SLURM_JOB_ID=1 OMP_NUM_THREADS=2 "
                         "OMP_PROC_BIND=true OMP_WAIT_POLICY=active"},
        {HELPER_TOOLS, "LD_LIBRARY_PATH=a LD_PRELOAD=b PROFILE_HPC_ARENA=c SLURM_CONF_SERVER=d "
                       "SLURM_JOB_ID=1 OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive"},
        {HELPER_SLURM, "LD_LIBRARY_PATH=a SLURM_CONF_SERVER=d OMP_WAIT_POLICY=passive"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char **environment = helper_environment(cases[i].kind, from);
        g_autofree char *joined = g_strjoinv(" ", environment);
        assert_string_equal(joined, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_helper_loses_only_what_is_not_meant_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
