/* Says why a program that ran has no profile. */
#pragma once

#include "common/util/error.h"
#include "pipeline/session/session.h"

/* False while all tasks are still starting, and if none of them could: its program, its interpreter
 * or a library is missing. The launcher or the loader says so, and no result is called for. */
bool unprofiled_has_started(struct station *station);

/* Leaves a note for each program that a task or a process started and the collector did not get
 * into, and for work that goes on in the background. Only tasks that have ended count, since one
 * may be starting just as the others leave. */
void unprofiled_explain(struct station *station);

/* Says why a run that has ended gets no result. False if the user knows already, from the launcher
 * or the loader, or has the results of the script's steps. */
bool unprofiled_explain_no_result(struct station *station, struct error *reason);
