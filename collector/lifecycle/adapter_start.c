/* The start of counting, which an adapter's library may need before our constructor has run. */
#include "collector/adapters/api.h"
#include "collector/core/process.h"
#include "collector/core/quick_clock.h"
#include "collector/lifecycle/process_start.h"

__attribute__((constructor)) void profile_hpc_adapter_start(void)
{
    if (process_start() && process.plan.adapters)
        quick_clock_start();
}
