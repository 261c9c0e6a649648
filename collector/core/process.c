#include "collector/core/process.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/program_file.h"

struct process process;
__thread struct fork_state fork_state;

void process_note(const char *text)
{
    static const char *_Atomic latest;
    if (latest != text) {
        latest = text;
        arena_note(&process.arena, text);
    }
}

void process_note_full(void)
{
    process_note("the node-local space for measurements ran out, so new call paths were cut short "
                 "or lost; raise local-size, or free space in local-dir");
}

void process_note_unprofiled(const char *program, const char *cause)
{
    const char *parts[] = {program, " was not profiled: ", cause};
    char note[512], *end = note;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t length = MIN(strlen(parts[i]), i ? 100 : 300);
        end = (char *)memcpy(end, parts[i], length) + length;
    }
    *end = 0;
    arena_note(&process.arena, note);
}

bool process_is_ours(void)
{
    return process.is_sampled && syscall(SYS_getpid) == process.pid;
}
