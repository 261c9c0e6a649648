#include "pipeline/session/batch_script.h"

#include <fnmatch.h>
#include <string.h>

#include "common/util/clock.h"
#include "pipeline/session/launcher.h"

static const uint64_t MIN_PROGRAM_TIME = 100 * MILLISECOND;

bool batch_script_is_utility(const char *program)
{
    static const char *const patterns[] = {
        "@(|ba|da|k|z|c|tc|fi)sh",
        "@(sbatch|salloc|sbcast|scancel|scontrol|squeue|sinfo|sacct|sstat)",
        "@(orted|prted|hydra_*|ssh|profile-hpc*)",
        "@(lua*([0-9.])|tclsh*([0-9.])|modulecmd)",
        "@(env|time|timeout|xargs|sleep|nice|nohup|numactl|taskset|stdbuf|date|hostname|ps)",
        "@(cp|mv|rm|ln|ls|mkdir|chmod|touch|dd|du|df|sync|find|rsync|scp|git|*@(md5|sha*)sum)",
        "@(cat|tee|head|tail|cut|sort|uniq|tr|wc|seq|sed|?([gm])awk|grep|diff|cmp)",
        "@(tar|gzip|pigz|bzip2|xz|zstd|zip|unzip)",
    };
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], basename(program), FNM_EXTMATCH) == 0)
            return true;
    return launcher_of_command(program);
}

bool batch_script_has_delegated(struct arena *arena)
{
    struct arena_walk walk = arena_walk(&arena->header->processes);
    for (const struct arena_process *process;
         (process = arena_next(arena, &walk, sizeof *process));) {
        const char *program = arena_string(arena, process->program);
        if (program && fnmatch("@(srun|orterun|profile-hpc)", basename(program), FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

const char *batch_script_main_program(struct arena *arena)
{
    const char *main_program = NULL;
    uint64_t max_samples = 0, now = arena_now(arena);
    struct arena_walk walk = arena_walk(&arena->header->streams);
    for (const struct arena_stream *stream; (stream = arena_next(arena, &walk, sizeof *stream));) {
        const struct arena_process *process = arena_at(arena, stream->process, sizeof *process);
        if (!process || stream->samples[0] <= max_samples ||
            (process->end ? process->end : now) - process->start < MIN_PROGRAM_TIME)
            continue;
        const char *program = arena_string(arena, process->program);
        if (program && !batch_script_is_utility(program)) {
            main_program = program;
            max_samples = stream->samples[0];
        }
    }
    return main_program;
}
