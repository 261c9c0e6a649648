#include "common/files/progress_display.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/util/message.h"
#include "common/util/progress.h"

enum { FIRST_DELAY = 3, LOG_INTERVAL = 30 }; /* in seconds */

static bool is_line_shown;

void progress_display_update(unsigned elapsed)
{
    struct progress now = progress_read();
    if (!now.stage || elapsed < FIRST_DELAY)
        return;
    char percent[32] = "";
    if (now.total)
        snprintf(percent, sizeof percent, ", %zu%%", 100 * MIN(now.done, now.total) / now.total);
    if (isatty(STDERR_FILENO)) {
        /* The cursor goes back to the start, so that another message overwrites the line. */
        fprintf(stderr, "\033[Kprofile-hpc: %s%s (%u s)\r", now.stage, percent, elapsed);
        is_line_shown = true;
    } else if (elapsed % LOG_INTERVAL == FIRST_DELAY) {
        message_print("%s%s (%u s)", now.stage, percent, elapsed);
    }
}

void progress_display_erase(void)
{
    if (is_line_shown)
        fputs("\r\033[K", stderr);
    is_line_shown = false;
}
