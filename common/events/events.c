#include "common/events/events.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/text.h"

#define HARDWARE(name) SOURCE_PERF, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) SOURCE_PERF, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define READ_MISSES(cache)                                                                         \
    SOURCE_PERF, PERF_TYPE_HW_CACHE,                                                               \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |                           \
            PERF_COUNT_HW_CACHE_RESULT_MISS << 16

const struct event_name event_names[] = {
    {"CPUTIME", "Time on a processor, in the program and in the kernel", SOURCE_CPU_CLOCK, 0, 0},
    {"REALTIME", "Elapsed time, running or blocked", SOURCE_WALL_CLOCK, 0, 0},
    {"WALLCLOCK", "Another name for CPUTIME", SOURCE_CPU_CLOCK, 0, 0},
    {"CYCLES", "Processor cycles", HARDWARE(CPU_CYCLES)},
    {"REF-CYCLES", "Cycles at the nominal clock rate", HARDWARE(REF_CPU_CYCLES)},
    {"BUS-CYCLES", "Bus cycles", HARDWARE(BUS_CYCLES)},
    {"INSTRUCTIONS", "Instructions completed", HARDWARE(INSTRUCTIONS)},
    {"BRANCHES", "Branches completed", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"BRANCH-MISSES", "Mispredicted branches", HARDWARE(BRANCH_MISSES)},
    {"CACHE-REFERENCES", "Accesses to the last cache level", HARDWARE(CACHE_REFERENCES)},
    {"CACHE-MISSES", "Misses in the last cache level", HARDWARE(CACHE_MISSES)},
    {"L1-DCACHE-LOAD-MISSES", "Loads that miss the first data cache", READ_MISSES(L1D)},
    {"L1-ICACHE-LOAD-MISSES", "Fetches that miss the first instruction cache", READ_MISSES(L1I)},
    {"LLC-LOAD-MISSES", "Loads that miss the last cache level", READ_MISSES(LL)},
    {"DTLB-LOAD-MISSES", "Loads that miss the data TLB", READ_MISSES(DTLB)},
    {"STALLED-CYCLES-FRONTEND", "Cycles with nothing to issue", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"STALLED-CYCLES-BACKEND", "Cycles spent waiting for data", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"PAGE-FAULTS", "Page faults", SOFTWARE(PAGE_FAULTS)},
    {"MINOR-FAULTS", "Page faults served from memory", SOFTWARE(PAGE_FAULTS_MIN)},
    {"MAJOR-FAULTS", "Page faults that needed I/O", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"CPU-CLOCK", "Nanoseconds on a processor, through perf events", SOFTWARE(CPU_CLOCK)},
    {"TASK-CLOCK", "The same, by the scheduler's clock", SOFTWARE(TASK_CLOCK)},
    {0},
};

static const struct event_name *find_name(const char *word)
{
    word = text_same_word(word, "WALLCLOCK") ? "CPUTIME" : word;
    for (const struct event_name *known = event_names; known->name; known++)
        if (text_same_word(known->name, word))
            return known;
    return NULL;
}

static bool is_preset(const char *word)
{
    return strncasecmp(word, "PAPI_", 5) == 0 || strncasecmp(word, "PAPI-", 5) == 0;
}

bool event_name_is_valid(const char *word)
{
    return find_name(word) || is_preset(word) || strstr(word, "::");
}

static bool parse_name(struct event *event, struct error *error)
{
    const struct event_name *known = find_name(event->name);
    if (known) {
        snprintf(event->name, sizeof event->name, "%s", known->name);
        event->source = known->source;
        event->perf_type = known->perf_type;
        event->perf_config = known->perf_config;
        return true;
    }
    if (event_name_is_valid(event->name)) {
        event->source = SOURCE_PAPI;
        for (char *at = event->name; is_preset(event->name) && *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        return true;
    }
    struct nearest_word nearest = {.typed = event->name};
    for (known = event_names; known->name; known++)
        nearest_word_offer(&nearest, known->name);
    return error_set(error, EINVAL,
                     "unknown event '%s'; did you mean %s? `profile-hpc events` lists them",
                     event->name, nearest.best);
}

static bool parse_interval(struct event *event, const char *text, uint32_t highest_rate,
                           struct error *error)
{
    text += strspn(text, " \t");
    bool is_rate = tolower((unsigned char)*text) == 'f';
    char *end;
    double number = strtod(text + is_rate, &end);
    if (!isdigit((unsigned char)text[is_rate]) || end[strspn(end, " \t")] || number < 1 ||
        number > 1e15 || number != (double)(uint64_t)number)
        return error_set(
            error, EINVAL,
            "bad interval '@%s' for %s; write a rate such as @f100, or a period such as "
            "@200000, in whole numbers above 0",
            text, event->name);

    bool is_timer = event->source == SOURCE_CPU_CLOCK || event->source == SOURCE_WALL_CLOCK;
    uint64_t period = is_rate ? 0 : (uint64_t)number * (is_timer ? MICROSECOND : 1);
    double rate = is_rate ? number : event_counts_time(event) ? SECOND / (double)period : 0;
    if (rate > highest_rate)
        return error_set(error, EINVAL,
                         "%s@%s takes %.0f samples a second; the highest rate is @f%u", event->name,
                         text, rate, highest_rate);
    event->frequency = is_rate ? (uint32_t)number : 0;
    event->period = period;
    return true;
}

bool event_parse(struct event *event, const char *text, uint32_t highest_rate, struct error *error)
{
    const char *at_sign = strchr(text, '@');
    size_t length = strcspn(text, "@");
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= EVENT_NAME_SIZE)
        return error_set(error, EINVAL, "the event name '%.20s...' is too long", text);

    struct event parsed = {.frequency = DEFAULT_RATE < highest_rate ? DEFAULT_RATE : highest_rate};
    memcpy(parsed.name, text, length);
    if (!parse_name(&parsed, error) ||
        (at_sign && !parse_interval(&parsed, at_sign + 1, highest_rate, error)))
        return false;
    memcpy(parsed.asked_for, parsed.name, sizeof parsed.name);
    parsed.unit = event_counts_time(&parsed) ? UNIT_NANOSECONDS : UNIT_EVENTS;
    *event = parsed;
    return true;
}
