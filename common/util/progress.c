#include "common/util/progress.h"

static struct {
    const char *_Atomic stage;
    _Atomic size_t done, total;
} current;

void progress_stage(const char *stage, size_t total)
{
    current.done = 0;
    current.total = total;
    current.stage = stage;
}

void progress_advance(void)
{
    current.done++;
}

struct progress progress_read(void)
{
    return (struct progress){current.stage, current.done, current.total};
}
