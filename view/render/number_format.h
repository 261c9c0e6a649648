/* Numbers and names as people read them. */
#pragma once

#include <stdint.h>

#include "view/render/table.h"

/* Returned by value, so that it can stand in a call of printf: in_words(...).text. */
struct words {
    char text[48];
};

/* To three digits: "41.2 s", "1.20 G", "73.5 MiB", "38.1%". "" for NAN. */
struct words in_words(double number, enum cell_type type);

/* "1 rank", "1,024 ranks". */
struct words count_of(uint64_t count, const char *noun);

/* A long C++ name without its template arguments and parameters, or NULL if it is fine as it is. */
char *shortened_name(const char *name);
