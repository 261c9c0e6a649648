/* The collector as a library of wrappers sees it. A script may have taken it out of LD_PRELOAD and
 * left that library in, so a wrapper asks count_process first. */
#pragma once

#include "collector/adapters/api.h"
#include "collector/interpose/wrap.h"

#pragma weak profile_hpc_counter_of_call
#pragma weak profile_hpc_count_now
#pragma weak profile_hpc_counter
#pragma weak profile_hpc_count_event
#pragma weak profile_hpc_count_name
#pragma weak profile_hpc_count_note
#pragma weak profile_hpc_count_pause
#pragma weak profile_hpc_count_process
#pragma weak profile_hpc_count_start

/* NULL unless this process is being measured. */
static inline const struct process *count_process(void)
{
    static const struct process *known;
    if (!known && profile_hpc_count_process)
        known = profile_hpc_count_process();
    return known && known->is_sampled ? known : NULL;
}
