/* Numbers and names as people read them. */
#pragma once

#include <stdint.h>

#include "view/render/table.h"

/* Returned by value, so that format_number(...).text can be an argument of printf(). */
struct short_text {
    char text[48];
};

/* To three digits: "41.2 s", "1.20 G", "73.5 MiB", "38.1%". "" for NAN. */
struct short_text format_number(double number, enum cell_type type);

/* "1 rank", "1,024 ranks". */
struct short_text format_count(uint64_t count, const char *noun);

/* A long C++ name without its template arguments and parameters, or NULL if it is fine as it is. */
char *format_short_name(const char *name);
