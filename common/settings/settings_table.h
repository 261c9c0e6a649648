/* The table of settings, for the code that reads, shows or documents them. */
#pragma once

#include <stddef.h>

#include "common/settings/settings.h"
#include "common/util/error.h"

enum setting_type {
    SETTING_FLAG,
    SETTING_CHOICE, /* an enum, whose words stand in `operand` between bars */
    SETTING_RATE,
    SETTING_TIME,
    SETTING_SIZE,
    SETTING_BYTES,
    SETTING_PATH,
    SETTING_LIST,
};

enum setting_scope {
    SETTING_ANYWHERE,
    SETTING_ONE_RUN,   /* means nothing as a default, so not in a configuration file */
    SETTING_SITE_ONLY, /* only in the site's file */
};

/* Ends with a NULL name. */
extern const struct setting {
    const char *name;
    const char *alias; /* or NULL */
    char letter;       /* the short option, or 0 */
    enum setting_type type;
    enum setting_scope scope;
    size_t offset;       /* in struct settings */
    const char *operand; /* as help shows it; NULL for a flag */
    const char *initial;
    const char *help;
} setting_table[];
#define EVENTS_SETTING (&setting_table[0])

/* By its name or alias, or NULL. */
const struct setting *setting_find(const char *name);

/* The setting that `name` means. "no-FLAG" without a value means FLAG, and sets `*value`. */
const struct setting *setting_resolve(const char *name, const char **value);

/* Sets a value in the current layer, within the site's limits. A list gets one more item. */
bool settings_assign(struct settings *settings, const struct setting *setting, const char *value,
                     unsigned line, struct error *error);

/* The configuration file of a layer, whether it exists or not. False if the layer has none. */
bool settings_file_path(enum setting_layer layer, char path[PATH_MAX]);

/* Applies the current layer's file, if there is one. */
bool settings_read_file(struct settings *settings, struct error *error);

/* Checks `value`, which is NULL for a bare flag, and stores it. */
bool setting_parse(const struct setting *setting, struct settings *settings, const char *value,
                   struct error *error);

/* The value as people write it, in `buffer` or in `settings`. A list comes as it is stored. */
enum { SETTING_NUMBER_SIZE = 32 };
const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char buffer[SETTING_NUMBER_SIZE]);
