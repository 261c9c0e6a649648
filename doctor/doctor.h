/* The checks of `profile-hpc doctor`. Each prints its findings through doctor_report. */
#pragma once

#include "common/settings/settings.h"

enum doctor_verdict {
    DOCTOR_OK,
    DOCTOR_LIMIT, /* profiling works, but gives less */
    DOCTOR_FAULT, /* it does not work as it should */
};

/* Prints one finding. The last '\n' in the text starts the remedy. */
__attribute__((format(printf, 3, 4))) void
doctor_report(enum doctor_verdict verdict, const char *topic, const char *format, ...);
bool doctor_has_found_fault(void);

void doctor_check_directories(const struct settings *settings);
void doctor_check_profiling(void);
void doctor_check_slurm(void);
void doctor_check_counters(void);
