/* How the collector's libraries export functions, and call those whose type they do not know. */
#pragma once

#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))

/* For a function whose last call must be a jump, even in a build without optimisation. */
#ifdef __clang__
#define TAIL_CALLS
#else
#define TAIL_CALLS __attribute__((optimize("O2")))
#endif

/* For wrappers that do not look at the arguments, where all travel in integer registers. */
#define ANY_PARAMETERS (long a, long b, long c, long d, long e, long f)
#define CALL_WITH_ANY(function) as_any_function(function)(a, b, c, d, e, f)

typedef long any_function(long, ...);

static inline any_function *as_any_function(void *function)
{
    __asm__("" : "+r"(function)); /* hides its declared type from the compiler */
    return (any_function *)function;
}

/* The loader rounds the sum of all thread-local storage up to 64 bytes, and leaves the rest for the
 * libraries that the program opens later. A library of ours that has `size` bytes says this once,
 * so that just as much is left. */
#define PAD_THREAD_LOCAL_STORAGE(size)                                                             \
    __attribute__((used)) static __thread char tls_padding[64 - (size)] __attribute__((aligned(8)))
