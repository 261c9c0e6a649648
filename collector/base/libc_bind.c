/* Sanitizers, I/O profilers and allocators wrap the functions below, and their wrappers are not
 * safe in a signal handler; and a program may use such a name for something else. Inside the
 * collector these hidden definitions take precedence, and lead straight to the C library's own. No
 * header may declare them here. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/syscall.h>

#include "collector/base/libc.h"
#include "collector/base/linkage.h"

// clang-format off
#define BOUND_FUNCTIONS(X) \
    X(__clone) X(clock_getres) X(clock_gettime) X(fnmatch) X(getenv) X(lseek) X(memchr) X(memcmp) \
    X(memcpy) X(memmove) X(memset) X(on_exit) X(pread) X(strchr) X(strcmp) X(strlen) X(strncmp) \
    X(strrchr) X(strstr) X(strtoull) X(syscall) X(uname)
// clang-format on

#define DECLARE(name) static any_function *own_##name;
BOUND_FUNCTIONS(DECLARE)

/* Not safe in a signal handler, but the first bound call is made before any handler is
 * installed. */
static void bind_all(void)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
#define BIND(name) own_##name = (any_function *)dlsym(libc, #name);
    BOUND_FUNCTIONS(BIND)
}

#define DEFINE(name)                                                                               \
    long bound_##name(long a, long b, long c, long d, long e, long f, long g) __asm__(#name);      \
    long bound_##name(long a, long b, long c, long d, long e, long f, long g)                      \
    {                                                                                              \
        if (!own_##name)                                                                           \
            bind_all();                                                                            \
        return own_##name(a, b, c, d, e, f, g);                                                    \
    }
BOUND_FUNCTIONS(DEFINE)

/* Open MPI and UCX patch libc's code for these, to track memory. So they become system calls. */
#define DEFINE_RAW(name)                                                                           \
    long bound_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);              \
    long bound_##name(long a, long b, long c, long d, long e, long f)                              \
    {                                                                                              \
        return bound_syscall(SYS_##name, a, b, c, d, e, f);                                        \
    }
DEFINE_RAW(madvise)
DEFINE_RAW(mmap)
DEFINE_RAW(mremap)

uint64_t libc_address(void)
{
    return (uint64_t)own_syscall;
}
