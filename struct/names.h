/* From the names that compilers make to those that programmers wrote. */
#pragma once

#include <stdbool.h>

#define OPENMP_REGION "OpenMP region"

/* Without parameters, version or a compiler's suffix. The caller frees it. `uses_fortran` says
 * that a trailing underscore is a Fortran compiler's. */
char *name_of_symbol(const char *symbol, bool uses_fortran);

/* Whether it is the body of an OpenMP construct, which the compiler made a function of. */
bool symbol_is_openmp_region(const char *symbol);
/* `host` is the function that the construct was written in, or NULL. The caller frees it. */
char *name_of_openmp_region(const char *host);
