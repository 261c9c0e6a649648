#include "cli/command.h"

#include <stdio.h>
#include <string.h>

const struct command *command_find(const char *name)
{
    for (const struct command *const *at = commands_begin; at < commands_end; at++)
        if (strcmp((*at)->name, name) == 0)
            return *at;
    return NULL;
}

void command_list(void)
{
    for (const struct command *const *at = commands_begin; at < commands_end; at++)
        if ((*at)->summary)
            printf("  %-8s %s\n", (*at)->name, (*at)->summary);
    fflush(stdout);
}
