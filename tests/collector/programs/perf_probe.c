/* perf_probe task-clock|cycles: ends with 0 if the kernel lets us sample that event, else with 1.
 * The tests ask this, and not the profiler, what the machine can do. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int is_cycles = strcmp(argv[1], "cycles") == 0;
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = is_cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = is_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 10000000,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
