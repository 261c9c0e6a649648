/* A tool that wraps every function in names.h, to see what reaches it through our wrappers. With
 * -DMAIN, a program that calls each, and names those whose call or result was changed on the way.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

typedef long function(long, long, long, long, long, long);
enum { RESULT = 0, ERRNO = 77 };

struct spy {
    const char *awaited;
    long arguments[6];
};

#ifndef MAIN

struct spy spy;

#define NAME(name)                                                                                 \
    function spy_##name __asm__(#name);                                                            \
    long spy_##name(long a, long b, long c, long d, long e, long f)                                \
    {                                                                                              \
        if (!spy.awaited || strcmp(spy.awaited, #name) != 0)                                       \
            return ((function *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f);                        \
        spy = (struct spy){NULL, {a, b, c, d, e, f}};                                              \
        errno = ERRNO;                                                                             \
        return RESULT;                                                                             \
    }
#include "names.h"

#else

#include <stdio.h>

#define NAME(name) function call_##name __asm__(#name) __attribute__((weak));
#include "names.h"
#undef NAME

/* Each points to zeros, of which a wrapper may read a little. Without PIE, its address
 * also fits in an int. */
static long zeros[6][512];

static void check(const char *name, function *call)
{
    struct spy *spy = dlsym(RTLD_DEFAULT, "spy");
    long *given[] = {zeros[0], zeros[1], zeros[2], zeros[3], zeros[4], zeros[5]};
    spy->awaited = name;
    long result = call((long)given[0], (long)given[1], (long)given[2], (long)given[3],
                       (long)given[4], (long)given[5]);
    int same = 0, cause = errno;
    while (same < 6 && spy->arguments[same] == (long)given[same])
        same++;
    if (spy->awaited || result != RESULT || cause != ERRNO)
        same = -1;
    spy->awaited = NULL;
    printf("%s %d\n", name, same);
}

int main(void)
{
#define NAME(name) check(#name, call_##name);
#include "names.h"
    return 0;
}

#endif
