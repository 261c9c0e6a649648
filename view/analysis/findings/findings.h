/* The summary's findings, in plain words. To add one, write its function in this folder, declare
 * it here, and give it a row in findings.c. */
#pragma once

#include "common/util/error.h"
#include "view/analysis/analysis.h"

/* The strings belong to the request's answer. */
struct finding {
    const char *text, *evidence; /* left NULL if there is nothing to say */
    double share;                /* of the run's time that it is about */
    uint32_t context;            /* where to look; the root if nowhere in particular */
};

typedef bool finding_function(const struct analysis *analysis, struct finding *finding,
                              struct error *error);

finding_function find_imbalance, find_communication, find_serial_section, find_unbalanced_region,
    find_openmp_runtime, find_io, find_blocked, find_system_time, find_tiny_writes, find_leak,
    find_kept_memory, find_hot_spot;

/* Problems come before notes, and the larger before the smaller. */
bool findings_add_table(const struct analysis *analysis, struct error *error);

/* Whether `seconds` out of `whole` is more than twice the statistical error of sampling. */
bool finding_is_significant(const struct analysis *analysis, double seconds, double whole);

/* Fills in a finding that `seconds` went into an activity, with its heaviest call site. */
void finding_describe_activity(const struct analysis *analysis, enum activity activity,
                               double seconds, const char *doing, struct finding *finding);
