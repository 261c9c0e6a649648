#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "doctor/doctor.h"

static bool has_found_fault;

void doctor_report(enum doctor_verdict verdict, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *remedy = verdict == DOCTOR_OK ? NULL : strrchr(text, '\n');
    if (remedy) {
        *remedy++ = 0;
        text_sanitize(remedy);
    }
    text_sanitize(text);
    printf("%-6s%-15s%s\n", (const char *[]){"ok", "limit", "FAULT"}[verdict], topic, text);
    if (remedy)
        printf("%21s%s\n", "remedy: ", remedy);
    has_found_fault |= verdict == DOCTOR_FAULT;
}

bool doctor_has_found_fault(void)
{
    return has_found_fault;
}
