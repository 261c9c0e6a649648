/* The events that can be sampled: their names, and whether they work on this node. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/model/measurement.h"
#include "common/util/error.h"

enum { MAX_EVENTS = 8, EVENT_NAME_SIZE = 128, DEFAULT_RATE = 300, HIGHEST_RATE = 10000 };

enum event_kind { SOURCE_CPU_CLOCK, SOURCE_WALL_CLOCK, SOURCE_PERF, SOURCE_PAPI };

/* Holds no pointers, since it is copied into the arena. */
struct event {
    char name[EVENT_NAME_SIZE];
    char asked_for[EVENT_NAME_SIZE];
    enum event_kind source;
    enum metric_unit unit;
    uint32_t perf_type;
    uint32_t frequency; /* in Hz, or 0 if there is a period */
    uint64_t perf_config, perf_config1, perf_config2;
    uint64_t period; /* in its unit */
};

/* The names that every node knows, ending with a NULL name. */
extern const struct event_name {
    const char *name;
    const char *help;
    enum event_kind source;
    uint32_t perf_type;
    uint64_t perf_config;
} event_names[];

/* Whether `word`, without its "@...", is one of event_names or has the form of a PAPI name. */
bool event_name_is_valid(const char *word);

/* Parses EVENT, EVENT@PERIOD or EVENT@fRATE. Does not ask the machine. */
bool event_parse(struct event *event, const char *text, uint32_t highest_rate, struct error *error);

static inline bool event_counts_time(const struct event *event)
{
    if (event->source != SOURCE_PERF)
        return event->source != SOURCE_PAPI;
    return event->perf_type == PERF_TYPE_SOFTWARE &&
           (event->perf_config == PERF_COUNT_SW_CPU_CLOCK ||
            event->perf_config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Its enum metric_flag, but for METRIC_TIMELINE. */
static inline uint32_t event_metric_flags(const struct event *event)
{
    return event->source == SOURCE_WALL_CLOCK  ? METRIC_WALL_CLOCK
           : event->source == SOURCE_CPU_CLOCK ? METRIC_CPU_CLOCK
                                               : 0;
}

/* The index of the event whose samples make the timeline. */
static inline uint32_t events_timeline(const struct event *events, size_t count)
{
    uint32_t chosen = 0;
    for (uint32_t i = 1; i < count; i++)
        if (metric_takes_timeline(event_metric_flags(&events[i]),
                                  event_metric_flags(&events[chosen])))
            chosen = i;
    return chosen;
}

/* Asks this node whether the event can be sampled, and turns a PAPI name into the perf event that
 * it stands for. The error is the cause alone, to follow a colon. */
bool event_probe(struct event *event, struct error *error);

/* Asks this node about each event. One that does not work is replaced by its stand-in or removed,
 * and `report` gets a sentence about it. At least one event is left. Returns how many. */
size_t events_resolve(struct event *events, size_t count, void (*report)(const char *, void *),
                      void *report_data);

/* Whether these events' signals could cut a blocking call short, so that the program needs
 * EINTR_GUARD_LIBRARY. */
bool events_need_eintr_guard(const struct event *events, size_t count);
