/* Our own libraries in LD_PRELOAD. Allocates nothing, since the collector uses it before exec. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool preload_is_our_library(const char *path)
{
    static const char START[] = "/libprofile-hpc";
    const char *name = strrchr(path, '/');
    return name && strncmp(name, START, sizeof START - 1) == 0;
}

/* Appends to `list` the items of `more` that are not unwanted, and returns whether any was. The
 * list needs room for all of them and a colon. */
static inline bool preload_list_append(char *list, const char *more,
                                       bool (*is_unwanted)(const char *path))
{
    bool has_dropped = false;
    for (char *end = list + strlen(list); *more; more += !!*more) {
        char *item = end + (end > list), *item_end = item;
        while (*more && *more != ':' && *more != ' ')
            *item_end++ = *more++;
        *item_end = 0;
        if (is_unwanted(item)) {
            has_dropped = true;
            *end = 0;
        } else if (item_end > item) {
            if (end > list)
                *end = ':';
            end = item_end;
        }
    }
    return has_dropped;
}
