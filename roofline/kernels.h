/* Loops that run as fast as a processor can, in the widest vectors that it has. */
#pragma once

#include <stddef.h>

enum { KERNEL_BLOCK = 1024 }; /* `data` is aligned to this, and `size` is a multiple of it */

/* Returns the operations that it did, or the bytes that it moved. The peaks ignore the data. */
typedef double kernel_function(void *data, size_t size, size_t rounds);

struct kernels {
    kernel_function *scalar_peak, *double_peak, *single_peak;
    kernel_function *sweeps[3]; /* mixes of loads and stores; each level is best at another */
};

struct kernels kernels_for_this_processor(void);
