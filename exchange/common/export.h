/* Writes a result in the formats of other tools. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

struct export_options {
    uint32_t metric;       /* for a format that holds only one */
    const GArray *streams; /* their indexes, as uint32_t in order; NULL for all */
    bool thinned;          /* takes the thinned timelines even where there is a trace */
    bool no_sources;
};

struct export_format {
    const char *name;
    const char *suffix; /* makes a name for the output from the result's */
    bool is_directory;
    /* Fills an empty directory, or writes a file. */
    bool (*write)(struct database *db, const struct export_options *options, const char *path,
                  struct error *error);
};

const struct export_format *export_format_find(const char *name, struct error *error);

/* `out` appears only when it is whole, and never replaces anything but an empty directory. A single
 * file may also go to a pipe or a device, or with "-" to the standard output. */
bool export_result(struct database *db, const struct export_format *format,
                   const struct export_options *options, const char *out, struct error *error);

/* For the `export` setting. */
bool export_hpctoolkit(struct database *db, const char *out, struct error *error);
