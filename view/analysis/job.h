/* The summary's account of the job and of its measurement. */
#pragma once

#include "view/analysis/analysis.h"

void add_job_table(const struct analysis *analysis);
void add_warnings_table(const struct analysis *analysis);
void add_events_table(const struct request *request);
