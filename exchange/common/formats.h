/* The `write` of each struct export_format. */
#pragma once

#include "common/util/error.h"
#include "exchange/common/export.h"

typedef bool export_writer(struct database *db, const struct export_options *options,
                           const char *path, struct error *error);

export_writer write_hpctoolkit, write_otf2, write_pprof, write_folded, write_perfetto;
