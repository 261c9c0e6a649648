/* AArch64: a frame that holds SVE vectors, so that its size depends on the processor's. */
#include "cases.h"

#include <arm_sve.h>

/* GCC's unwind rule for it is an expression in the length of a vector. Claiming x30 makes it save
 * its return address in the frame. */
FRAME void with_vectors(long count)
{
    svint64_t vectors = svindex_s64(1, 1);
    for (long i = 0; i < count; i++)
        __asm__ volatile("" : "+m"(vectors) : : "x30");
}

CASE(vector_frames)
{
    FOR_SECONDS(0.1)
    with_vectors(1000000);
    AFTER_CALL();
}
