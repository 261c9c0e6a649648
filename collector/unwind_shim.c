/* Stands between libunwind and the C library.
 *
 * libunwind changes the signal mask around its locks, which here would let the sampling signal in
 * on top of a sample; all signals are blocked already. And it opens a pipe that it needs only for
 * its own way of reading memory, and that the program must not find among its descriptors.
 *
 * This is a library that comes first in libunwind's own namespace; or, in a static executable,
 * wrappers that are alert only while libunwind runs. */
#include <libunwind.h>
#include <stdbool.h>

#include "collector/wrap.h"

#ifdef STATIC_COLLECTOR
extern __thread bool in_libunwind;
#define ANSWER(name, result)                                                                       \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        return in_libunwind ? (result) : CALL_WITH_ANY(REAL(name));                                \
    }
#else
/* Makes the linker record that this library needs libunwind. */
EXPORTED __typeof__(unw_step) *const libunwind_is_needed = unw_step;

#define ANSWER(name, result)                                                                       \
    EXPORTED long answer_##name(void) __asm__(#name);                                              \
    long answer_##name(void)                                                                       \
    {                                                                                              \
        return result;                                                                             \
    }
#endif

ANSWER(sigprocmask, 0)
ANSWER(pthread_sigmask, 0)
ANSWER(pipe2, -1)
