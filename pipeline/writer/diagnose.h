/* Says why a program that ran has no profile. */
#pragma once

#include "common/util/error.h"
#include "pipeline/session/session.h"

/* Whether any task has started its program. False while all are still starting, and if all failed
 * to because the program, its interpreter or a library is missing. The launcher or the loader
 * reports that, and no result is made. */
bool diagnose_has_started(struct node_session *session);

/* Leaves a note for each program that a task or a process started and the collector did not get
 * into, and for work that goes on in the background. Only tasks that have ended count, since one
 * may be starting just as the others leave. */
void diagnose_missing_profiles(struct node_session *session);

/* Says why a run that has ended gets no result. False if the user knows already, from the launcher
 * or the loader, or has the results of the script's steps. */
bool diagnose_missing_result(struct node_session *session, struct error *reason);
