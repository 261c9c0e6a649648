/* The `write` of each struct export_format. */
#pragma once

#include "common/util/error.h"
#include "exchange/common/export.h"

typedef bool export_writer(struct database *db, const struct export_options *options,
                           const char *path, struct error *error);

export_writer export_write_hpctoolkit, export_write_otf2, export_write_pprof, export_write_folded,
    export_write_perfetto;
