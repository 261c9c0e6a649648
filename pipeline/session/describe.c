#include "pipeline/session/describe.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <sys/vfs.h>

#include "common/util/clock.h"
#include "common/util/rangeset.h"
#include "common/util/secrets.h"
#include "common/util/system.h"

enum { MAX_COMMAND_LENGTH = 4096, MAX_PROCESSORS = 8192 };

static void put_text(struct buffer *text, const char *more)
{
    buffer_put(text, more, strlen(more));
}

void describe_command(struct buffer *text, char **command)
{
    struct secrets_state state = {0};
    for (char **word = command; *word; word++) {
        put_text(text, word > command ? " " : "");
        if (text->size + strlen(*word) > MAX_COMMAND_LENGTH) {
            put_text(text, "...");
            return;
        }
        secrets_put_word(text, *word, &state);
    }
}

void describe_binding(struct buffer *text)
{
    cpu_set_t set[MAX_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof set, set) != 0)
        return;
    AUTO_RANGESET cpus = {0};
    for (unsigned cpu = 0; cpu < MAX_PROCESSORS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof set, set))
            rangeset_add(&cpus, cpu, cpu);
    rangeset_put(text, &cpus);
}

void describe_environment(char *text, size_t size)
{
    static const char *const recorded[] = {
        "OMP_NUM_THREADS",   "OMP_PLACES",           "OMP_PROC_BIND",       "OMP_SCHEDULE",
        "OMP_WAIT_POLICY",   "OMP_DYNAMIC",          "GOMP_CPU_AFFINITY",   "KMP_AFFINITY",
        "MKL_NUM_THREADS",   "OPENBLAS_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPU_BIND_TYPE",
        "SLURM_DISTRIBUTION"};
    *text = 0;
    for (size_t i = 0; i < sizeof recorded / sizeof *recorded; i++) {
        const char *value = getenv(recorded[i]);
        size_t used = strlen(text);
        if (value && !strchr(value, '\n'))
            text_format(text + used, size - used, "%s=%s\n", recorded[i], value);
    }
}

void describe_processor(char *text, size_t size)
{
    static const char *const labels[] = {"\nmodel name", "\ncpu\t", "\nCPU part"};
    char cpuinfo[1024];
    system_read_text("/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    *text = 0;
    for (size_t i = 0; i < sizeof labels / sizeof *labels && !*text; i++) {
        const char *line = strstr(cpuinfo, labels[i]);
        const char *value = line ? strstr(line, ": ") : NULL;
        if (value)
            text_format(text, size, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
    }
}

void describe_clock(struct node_info *info, const char *shared_path)
{
    /* The kernel stamps files with a coarse clock, which advances once in a tick. */
    static const uint64_t MAX_TICK = 10 * MILLISECOND;

    struct timex discipline = {0};
    int state = adjtimex(&discipline);
    info->clock_offset = 0;
    info->clock_error = UINT64_MAX;
    if (state >= 0 && state != TIME_ERROR) {
        info->clock_error = discipline.maxerror * MICROSECOND;
        return;
    }

    struct stat file;
    struct statfs system;
    uint64_t before = clock_read(CLOCK_REALTIME);
    bool touched = utimensat(AT_FDCWD, shared_path, NULL, 0) == 0 && stat(shared_path, &file) == 0;
    uint64_t after = clock_read(CLOCK_REALTIME);
    if (!touched || statfs(shared_path, &system) != 0)
        return;
    uint64_t stamp = clock_from_timespec(file.st_mtim);
    uint64_t tick = file.st_mtim.tv_nsec ? MAX_TICK : SECOND;
    int64_t min_offset = (int64_t)(stamp - after), max_offset = (int64_t)(stamp + tick - before);
    if (min_offset > 0 || max_offset < 0) {
        info->clock_offset = min_offset + (max_offset - min_offset) / 2;
        info->clock_error = (max_offset - min_offset) / 2;
    } else if (system.f_type == NFS_SUPER_MAGIC) {
        /* NFS stamps with the server's clock. Other file systems may use this node's, and then
         * agreement proves nothing. */
        info->clock_error = MAX(-min_offset, max_offset);
    }
}
