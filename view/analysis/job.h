/* The summary's tables about the job and how it was measured. */
#pragma once

#include "view/analysis/analysis.h"

void job_add_table(const struct analysis *analysis);
void job_add_warnings_table(const struct analysis *analysis);
void job_add_events_table(const struct view_request *request);
