#include "common/model/scope.h"

#include <string.h>

#include "common/model/measurement.h"

uint32_t scope_flags_of_frame(uint32_t frame)
{
    switch (frame) {
    case FRAME_MAIN_THREAD:
        return SCOPE_FLAG_MAIN_THREAD;
    case FRAME_THREAD:
    case FRAME_PARTIAL:
    case FRAME_TOO_DEEP:
        return 0;
    case FRAME_OMP_BARRIER:
        return SCOPE_FLAG_PSEUDO | SCOPE_FLAG_OMP_STATE | SCOPE_FLAG_OMP_BARRIER;
    case FRAME_OMP_IDLE:
        return SCOPE_FLAG_PSEUDO | SCOPE_FLAG_OMP_STATE | SCOPE_FLAG_OMP_IDLE;
    default:
        return SCOPE_FLAG_PSEUDO;
    }
}

static bool ends_with_offset(const char *name)
{
    const char *plus = strrchr(name, '+');
    return plus && strncmp(plus, "+0x", 3) == 0 && !plus[3 + strspn(plus + 3, "0123456789abcdef")];
}

uint32_t scope_derive_flags(const struct scope *scope)
{
    const char *name = scope->name;
    if (scope->kind == SCOPE_LOOP || scope->kind == SCOPE_LINE)
        return 0;
    if (scope->kind == SCOPE_ENTRY || *name == '<')
        for (enum named_frame frame = FRAME_MAIN_THREAD; frame < NAMED_FRAME_END; frame++)
            if (strcmp(name, named_frame_name(frame)) == 0)
                return scope_flags_of_frame(frame);
    /* HPCToolkit has more states than we do, such as "<omp work>". */
    if (strncmp(name, "<omp ", 5) == 0)
        return SCOPE_FLAG_PSEUDO | SCOPE_FLAG_OMP_STATE;
    /* Real code with such a name, as Python's "<module>", has a source file. */
    if (*name == '<' && !*scope->file)
        return SCOPE_FLAG_PSEUDO;
    return ends_with_offset(name) ? SCOPE_FLAG_STRIPPED : 0;
}
