/* The table of settings, for the code that reads, shows or documents them. */
#pragma once

#include <stddef.h>

#include "common/settings.h"

enum setting_type {
    SETTING_FLAG,
    SETTING_CHOICE, /* an enum, whose words stand in `operand` between bars */
    SETTING_RATE,
    SETTING_TIME,
    SETTING_SIZE,
    SETTING_PATH,
    SETTING_LIST,
};

enum setting_reach {
    REACH_ANYWHERE,
    REACH_ONE_RUN, /* means nothing as a default, so not in a configuration file */
    REACH_SITE,    /* only in the site's file */
};

/* Ends with a NULL name. */
extern const struct setting {
    const char *name;
    const char *alias; /* or NULL */
    char letter;       /* the short option, or 0 */
    enum setting_type type;
    enum setting_reach reach;
    size_t offset;       /* in struct settings */
    const char *operand; /* as help shows it; NULL for a flag */
    const char *initial;
    const char *help;
} setting_table[];

/* By its name or alias, or NULL. */
const struct setting *setting_find(const char *name);

/* Checks `value`, which is NULL for a bare flag, and stores it. */
bool setting_parse(const struct setting *setting, struct settings *settings, const char *value,
                   struct failure *failure);

/* The value as people write it, in `buffer` or in `settings`. A list comes as it is stored. */
enum { SETTING_NUMBER_SIZE = 32 };
const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char buffer[SETTING_NUMBER_SIZE]);
