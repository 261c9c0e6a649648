/* Wrapping a function of the C library, by preloading or, in a static executable, by ld's --wrap.
 *
 *   WRAPPER(int, close, (int file)) { return REAL(close)(file); }
 *
 * The wrapped functions are looked up when the library starts, since dlsym is not safe in every
 * place where they are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))

/* For wrappers that do not look at the arguments, where all travel in integer registers. */
#define ANY_PARAMETERS (long a, long b, long c, long d, long e, long f)
#define CALL_WITH_ANY(function) as_any_function(function)(a, b, c, d, e, f)

typedef long any_function(long, ...);

static inline any_function *as_any_function(void *function)
{
    __asm__("" : "+r"(function)); /* hides its declared type from the compiler */
    return (any_function *)function;
}

#ifdef STATIC_COLLECTOR

#define WRAPPER(result, name, parameters)                                                          \
    result real_##name parameters __asm__("__real_" #name);                                        \
    EXPORTED result wrapper_##name parameters __asm__("__wrap_" #name);                            \
    result wrapper_##name parameters
#define VERSIONED_WRAPPER WRAPPER
#define REAL(name) real_##name

static inline void wrapped_find_all(void)
{
}

#else

#include "collector/versions.h"

struct wrapped {
    const char *name;
    void *function;
};

/* Those of this library, which the linker gathers. */
extern HIDDEN struct wrapped wrapped_begin[] __asm__("__start_wrapped");
extern HIDDEN struct wrapped wrapped_end[] __asm__("__stop_wrapped");

#define WRAPPER_CALLED(symbol, result, name, parameters)                                           \
    __attribute__((section("wrapped"), used)) static struct wrapped wrapped_##name = {#name, 0};   \
    EXPORTED result wrapper_##name parameters __asm__(symbol);                                     \
    result wrapper_##name parameters
#define WRAPPER(result, name, parameters) WRAPPER_CALLED(#name, result, name, parameters)
/* Takes only what was linked to glibc's function, and so leaves alone a variable that one of the
 * program's libraries has under that name. Needs collector/versions.map. */
#define VERSIONED_WRAPPER(result, name, parameters)                                                \
    __asm__(".symver versioned_" #name ", " #name "@" OLDEST_GLIBC);                               \
    WRAPPER_CALLED("versioned_" #name, result, name, parameters)
#define REAL(name)                                                                                 \
    ((__typeof__(&wrapper_##name))(wrapped_##name.function ?: wrapped_find(&wrapped_##name)))

void *wrapped_find(struct wrapped *wrapped);
void wrapped_find_all(void);

#endif
