/* Multiplicative hashing of integers. Safe in a signal handler. */
#pragma once

#include <stdint.h>

/* 2^64 divided by the golden ratio. The high bits of a product with it are well mixed. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Adds a word to a hash. Index a table with the high bits of the result. */
static inline uint64_t hash_combine(uint64_t hash, uint64_t word)
{
    return ((hash ^ hash >> 29) + word) * HASH_MULTIPLIER;
}
