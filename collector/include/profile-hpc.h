/* Starts and stops profile-hpc's sampling, for all threads of the calling process.
 *
 * There is nothing to link, and without the profiler these calls do nothing. To profile only
 * what lies between them, add `paused`: srun --profile-hpc=paused ./app */
#ifndef PROFILE_HPC_H
#define PROFILE_HPC_H

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

/* The C library ignores these requests, and the collector intercepts them. */
enum { PROFILE_HPC_START = 0x70687001, PROFILE_HPC_STOP = 0x70687002 };

static __inline__ void profile_hpc_request(int request)
{
    int saved_errno = errno;
    size_t ignored = confstr(request, NULL, 0);
    (void)ignored;
    errno = saved_errno;
}

static __inline__ void profile_hpc_start(void)
{
    profile_hpc_request(PROFILE_HPC_START);
}

static __inline__ void profile_hpc_stop(void)
{
    profile_hpc_request(PROFILE_HPC_STOP);
}

#endif
