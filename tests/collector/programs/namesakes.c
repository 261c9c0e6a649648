/* A library whose variables, or with -DFUNCTIONS whose functions, have every name in names.h.
 * With -DMAIN, the program that uses them. */
#ifdef FUNCTIONS
#define PARAMETERS (double x, long a, long b, long c, long d, long e, long f, long g, double y)
#define DECLARE(name) double own_##name PARAMETERS __asm__(#name);
#define DEFINE(name)                                                                               \
    double own_##name PARAMETERS                                                                   \
    {                                                                                              \
        return x * y + a + b + c + d + e + f + g;                                                  \
    }
#define IS_OWN(name) (own_##name(0.5, 1, 2, 3, 4, 5, 6, 7, 28) == 42)
#else
#define DECLARE(name) extern volatile double own_##name __asm__(#name);
#define DEFINE(name) volatile double own_##name = 42;
#define IS_OWN(name) (own_##name == 42 && (own_##name = 42))
#endif

#define NAME DECLARE
#include "names.h"
#undef NAME

int library_has_its_own(void);

#ifdef MAIN

int main(void)
{
#define NAME(name) &&IS_OWN(name)
    return !(library_has_its_own()
#include "names.h"
    );
}

#else

#define NAME DEFINE
#include "names.h"
#undef NAME

#define NAME(name) &&IS_OWN(name)
static int check(void)
{
    return 1
#include "names.h"
        ;
}

static int had_them_at_start = 1;

#ifndef AFTER_START
__attribute__((constructor)) static void start(void)
{
    had_them_at_start = check();
}
#endif

int library_has_its_own(void)
{
    return had_them_at_start && check();
}

#endif
