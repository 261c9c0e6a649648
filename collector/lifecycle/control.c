/* profile_hpc_start and profile_hpc_stop. */
#include "collector/core/recording.h"
#include "collector/include/profile-hpc.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/process_start.h"

/* The program asks through confstr, so that it needs no library of ours. See profile-hpc.h. */
WRAPPER(size_t, confstr, (int name, char *buffer, size_t size))
{
    if (name != PROFILE_HPC_START && name != PROFILE_HPC_STOP)
        return REAL(confstr)(name, buffer, size);
    if (process_start())
        recording_set_paused(name == PROFILE_HPC_STOP);
    return 0;
}
