/* Finds the OpenMP library that a piece of code would have called without the collector. */
#pragma once

#include "collector/wrap.h"

/* The function that `wrapped` stands for, as the code at `caller` sees it. */
void *openmp_function(struct wrapped *wrapped, const void *caller);
