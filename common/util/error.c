#include "common/util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The message is the format's text, the separator and the ending. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *error, int code,
                                                          const char *format, va_list arguments,
                                                          const char *separator, const char *ending)
{
    int saved_errno = errno;
    error->code = code ?: EIO;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    size_t length = strlen(error->message);
    snprintf(error->message + length, sizeof error->message - length, "%s%s", separator, ending);
    errno = saved_errno;
}

bool error_set(struct error *error, int code, const char *format, ...)
{
    if (!error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    compose(error, code, format, arguments, "", "");
    va_end(arguments);
    return false;
}

bool error_set_errno(struct error *error, const char *format, ...)
{
    if (!error)
        return false;
    int code = errno;
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    compose(error, code, format, arguments, ": ", strerror_r(code, text, sizeof text));
    va_end(arguments);
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return false;
    struct error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    compose(error, cause.code, format, arguments, "", cause.message);
    va_end(arguments);
    return false;
}

bool error_copy(struct error *error, const struct error *from)
{
    return error_set(error, from->code, "%s", from->message);
}
