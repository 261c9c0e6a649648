/* Answers on the standard output. */
#pragma once

#include "common/util/error.h"
#include "view/render/table.h"

enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

/* All tables, or the one named. CSV holds only one, by default the first. */
bool print_answer(const struct answer *answer, enum format format, const char *table_name,
                  struct error *error);
bool print_text(const GString *text, struct error *error);
