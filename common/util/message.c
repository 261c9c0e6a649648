#include "common/util/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/util/text.h"

void message_print(const char *format, ...)
{
    char line[4000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_sanitize(line);
    fprintf(stderr, "profile-hpc: %s\n", line);
}
