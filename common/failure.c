#include "common/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

bool fail(struct failure *failure, const char *format, ...)
{
    if (failure) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(failure->message, sizeof failure->message, format, arguments);
        va_end(arguments);
    }
    return false;
}

void say(const char *format, ...)
{
    char line[4000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_disarm(line);
    fprintf(stderr, "profile-hpc: %s\n", line);
}
