#include "pipeline/supervisor/preload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *preload_list(const char *ours, const char *inherited)
{
    static const char OUR_MARK[] = "/libprofile-hpc";
    const char *item = inherited ? inherited : "";
    char *list = malloc((ours ? strlen(ours) : 0) + 1 + strlen(item) + 1);
    if (!list)
        return NULL;
    char *end = stpcpy(list, ours ? ours : "");
    while (*item) {
        size_t length = strcspn(item, ": ");
        if (length && !memmem(item, length, OUR_MARK, strlen(OUR_MARK)))
            end += sprintf(end, "%s%.*s", end > list ? ":" : "", (int)length, item);
        item += length ? length : 1;
    }
    return list;
}
