/* Reading the environment variables that launchers set. The name may be NULL. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* "" if the variable is not set. */
static inline const char *variable_text(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value ? value : "";
}

/* 0 if the variable is not set or is out of range, as -1 is. Adding 1 to the result is safe. */
static inline uint32_t variable_number(const char *name)
{
    uint64_t number = strtoul(variable_text(name), NULL, 10);
    return number < UINT32_MAX - 1 ? number : 0;
}
