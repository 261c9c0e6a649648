#include "common/util/progress.h"

struct progress progress;

void progress_stage(const char *stage, size_t total)
{
    progress.done = 0;
    progress.total = total;
    progress.stage = stage;
}

void progress_advance(void)
{
    progress.done++;
}
