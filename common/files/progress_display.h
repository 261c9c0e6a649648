/* Shows the state of common/util/progress.h on stderr. A terminal gets one line that is rewritten,
 * and a log gets a line now and then. */
#pragma once

/* Call it once a second, with the seconds since the work began. It is silent for the first few. */
void progress_display_update(unsigned elapsed);
void progress_display_erase(void);
