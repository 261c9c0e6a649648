/* The summary's account of the job and of its measurement. */
#pragma once

#include "view/analysis/analysis.h"

void job_add_table(const struct analysis *analysis);
void job_add_warnings_table(const struct analysis *analysis);
void job_add_events_table(const struct view_request *request);
