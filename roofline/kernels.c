#include "roofline/kernels.h"

/* The roofs must not depend on how profile-hpc was built. */
#ifndef __clang__
#pragma GCC optimize("O2", "fp-contract=fast")
#endif

#if defined(__x86_64__)
#define FLOAT_REGISTER "+v"
#elif defined(__aarch64__)
#define FLOAT_REGISTER "+w"
#elif defined(__powerpc64__)
#define FLOAT_REGISTER "+wa"
#else
#define FLOAT_REGISTER "+m"
#endif

/* The compiler then neither folds the value nor packs it into a vector with others. */
#define HIDE(value) __asm__ volatile("" : FLOAT_REGISTER(value))

/* Enough independent sums to hide the latency of every unit, and few enough for 16 registers. */
#define EACH_SUM(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
enum { SUMS = 14 };
#define DECLARE_SUM(n) __typeof__(zero) sum##n = zero;
#define ADVANCE_SUM(n)                                                                             \
    sum##n += factor * other;                                                                      \
    HIDE(sum##n);                                                                                  \
    HIDE(factor);

#define KERNEL(name, TARGET)                                                                       \
    TARGET __attribute__((no_sanitize("address", "undefined"))) static double name(                \
        void *data, size_t size, size_t rounds)

#define PEAK(name, TARGET, type, element)                                                          \
    KERNEL(name, TARGET)                                                                           \
    {                                                                                              \
        (void)data, (void)size;                                                                    \
        type zero = {0}, factor = zero + 1, other = factor;                                        \
        EACH_SUM(DECLARE_SUM)                                                                      \
        HIDE(other);                                                                               \
        for (size_t round = 0; round < rounds; round++) {                                          \
            EACH_SUM(ADVANCE_SUM)                                                                  \
        }                                                                                          \
        return 2.0 * SUMS * sizeof(type) / sizeof(element) * (double)rounds;                       \
    }

#define EACH_PART(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
enum { PARTS = 8 };
#define LOAD_PART(n) (void)at[n];
#define REWRITE_PART(n) at[n] = -at[n];
#define ADD_PART(n) at[n] += at[length + (n)];

/* Goes through the first of `arrays` equal arrays, and touches memory `accesses` times a step. */
#define SWEEP(name, TARGET, type, PART, arrays, accesses)                                          \
    KERNEL(name, TARGET)                                                                           \
    {                                                                                              \
        size_t length = size / (arrays) / sizeof(type);                                            \
        for (size_t round = 0; round < rounds; round++)                                            \
            for (volatile __typeof__(type) *at = data, *end = at + length; at < end;               \
                 at += PARTS) {                                                                    \
                EACH_PART(PART)                                                                    \
            }                                                                                      \
        return (double)((accesses)*length * sizeof(type)) * (double)rounds;                        \
    }

#define KERNELS(name, TARGET, bytes)                                                               \
    typedef double name##_doubles __attribute__((vector_size(bytes)));                             \
    typedef float name##_singles __attribute__((vector_size(bytes)));                              \
    PEAK(name##_scalar, TARGET, double, double)                                                    \
    PEAK(name##_double, TARGET, name##_doubles, double)                                            \
    PEAK(name##_single, TARGET, name##_singles, float)                                             \
    SWEEP(name##_load, TARGET, name##_doubles, LOAD_PART, 1, 1)                                    \
    SWEEP(name##_rewrite, TARGET, name##_doubles, REWRITE_PART, 1, 2)                              \
    SWEEP(name##_add, TARGET, name##_doubles, ADD_PART, 2, 3)                                      \
    static const struct kernels name = {                                                           \
        name##_scalar, name##_double, name##_single, {name##_load, name##_rewrite, name##_add}};

KERNELS(plain, , 16)
#ifdef __x86_64__
KERNELS(avx, __attribute__((target("avx"))), 32)
KERNELS(avx_fma, __attribute__((target("avx,fma"))), 32)
KERNELS(avx512, __attribute__((target("avx512f,fma"))), 64)
#endif

struct kernels kernels_for_this_processor(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return avx512;
    if (__builtin_cpu_supports("avx"))
        return __builtin_cpu_supports("fma") ? avx_fma : avx;
#endif
    return plain;
}
