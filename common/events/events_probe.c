/* Which events work on this node. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "common/events/events.h"
#include "common/events/perf_event.h"
#include "common/util/error.h"
#include "common/util/install.h"

static bool explain_refusal(const struct event *event, struct error *error)
{
    int cause = errno;
    const struct event cycles = {.perf_type = PERF_TYPE_HARDWARE, .frequency = 1};
    switch (cause) {
    case EACCES:
    case EPERM:
        return error_set(error, EACCES,
                         "perf events are forbidden (kernel.perf_event_paranoid is above 2, or "
                         "a container blocks them)");
    case ENOSYS:
        return error_set(error, ENOSYS, "this kernel has no perf events");
    case EBUSY:
        return error_set(error, EBUSY, "another program holds the counters");
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP: {
        int fd = event->perf_type == PERF_TYPE_SOFTWARE ? -1 : perf_event_open_for(&cycles, 0);
        if (fd < 0)
            return error_set(error, ENOTSUP, "this machine has no hardware counters");
        close(fd);
        return error_set(error, ENOTSUP, "this processor does not count it");
    }
    default:
        return error_set(error, cause, "the kernel refuses it (%s)", strerror(cause));
    }
}

/* A counter that the site's monitor has pinned opens well, but never runs. */
static bool counter_runs(int fd)
{
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    uint64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + 4 * kernel_tick();
    struct perf_reading reading;
    while (read(fd, &reading, sizeof reading) == sizeof reading)
        if (reading.time_running || clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline)
            return reading.time_running;
    return false;
}

static bool probe_counter(const struct event *event, struct error *error)
{
    int fd = perf_event_open_for(event, 0);
    if (fd < 0)
        return explain_refusal(event, error);
    bool runs = counter_runs(fd);
    close(fd);
    return runs || error_set(error, EBUSY, "another program holds the counters");
}

/* PAPI runs in a process of its own, and so never in the program or in its supervisor. */
static bool ask_papi(const char *name, char *answer, size_t size, struct error *error)
{
    char program[PATH_MAX];
    char *arguments[] = {installed_path(program, INSTALLED_LIBEXEC, "profile-hpc-papi"),
                         (char *)name, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, errno, "cannot start PAPI (%m)");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child;
    bool started = posix_spawn(&child, program, &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    ssize_t length = read(ends[0], answer, size - 1);
    close(ends[0]);
    if (!started)
        return error_set(error, ENOTSUP, "profile-hpc was built without PAPI");
    waitpid(child, NULL, 0);
    answer[length > 0 ? length : 0] = 0;
    answer[strcspn(answer, "\n")] = 0;
    return length > 0 || error_set(error, EIO, "PAPI does not start");
}

static bool translate_papi(struct event *event, struct error *error)
{
    char answer[sizeof error->message];
    if (!ask_papi(event->name, answer, sizeof answer, error))
        return false;
    if (answer[0] != '=')
        return error_set(error, ENOTSUP, "%s", answer);
    char *at = answer + 1;
    event->source = SOURCE_PERF;
    event->perf_type = strtoul(at, &at, 16);
    event->perf_config = strtoull(at, &at, 16);
    event->perf_config1 = strtoull(at, &at, 16);
    event->perf_config2 = strtoull(at, &at, 16);
    if (event_counts_time(event)) {
        event->unit = UNIT_NANOSECONDS;
        if (event->period && event->period < SECOND / HIGHEST_RATE)
            event->period = SECOND / HIGHEST_RATE;
    }
    return true;
}

bool event_probe(struct event *event, struct error *error)
{
    if (event->source == SOURCE_PAPI && !translate_papi(event, error))
        return false;
    return event->source != SOURCE_PERF || probe_counter(event, error);
}

static bool cpu_time_stands_in_for(const struct event *event)
{
    return event_counts_time(event) || strcmp(event->name, "CYCLES") == 0 ||
           strcmp(event->name, "REF-CYCLES") == 0 || strcmp(event->name, "PAPI_TOT_CYC") == 0;
}

static struct event cpu_time_instead_of(const struct event *event)
{
    struct event stand_in = {.name = "CPUTIME",
                             .source = SOURCE_CPU_CLOCK,
                             .unit = UNIT_NANOSECONDS,
                             .frequency = event->frequency ? event->frequency : DEFAULT_RATE};
    memcpy(stand_in.asked_for, event->asked_for, sizeof stand_in.asked_for);
    return stand_in;
}

static bool has_cpu_time(const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (events[i].source == SOURCE_CPU_CLOCK)
            return true;
    return false;
}

size_t events_resolve(struct event *events, size_t count, void (*report)(const char *, void *),
                      void *report_data)
{
    struct error cause, sentence;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct event event = events[i];
        if (!event_probe(&event, &cause)) {
            bool is_last_event = i + 1 == count && kept == 0;
            bool replace = cpu_time_stands_in_for(&event) || is_last_event;
            error_set(&sentence, cause.code, "cannot count %s: %s; %s", event.name, cause.message,
                      replace ? "sampling CPUTIME instead" : "it is missing from this profile");
            report(sentence.message, report_data);
            if (!replace || has_cpu_time(events, kept))
                continue;
            event = cpu_time_instead_of(&event);
        } else if (event.source == SOURCE_CPU_CLOCK && has_cpu_time(events, kept)) {
            continue;
        }
        struct event auxiliary = cpu_clock_auxiliary(&event);
        if (cpu_clock_needs_auxiliary(&event) && !probe_counter(&auxiliary, &cause)) {
            error_set(&sentence, EINVAL,
                      "CPUTIME is sampled at most %" PRIu64 " times a second, because %s",
                      SECOND / kernel_tick(), cause.message);
            report(sentence.message, report_data);
        }
        events[kept++] = event;
    }
    return kept;
}
