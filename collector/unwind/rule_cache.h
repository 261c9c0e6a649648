/* Unwind rules: how to get from a frame to its caller, cached by address for all threads. */
#pragma once

#include <stdatomic.h>

#include "collector/base/arch.h"
#include "collector/base/lock.h"
#include "collector/base/safe_read.h"
#include "common/util/hash.h"

/* register + offset; or, with `load`, the word at that address plus `addend`. */
struct register_rule {
    int32_t offset;
    int16_t addend;
    uint8_t base;
    bool load;
};

enum rule_kind {
    RULE_STEP,
    RULE_SIGNAL,    /* the caller is the code that a signal interrupted */
    RULE_OUTERMOST, /* there is no caller */
    RULE_MISSING,   /* code without unwind information */
    RULE_NOT_CODE,
    RULE_BUSY, /* cannot be worked out just now */
};

struct unwind_rule {
    uint64_t frame; /* as the tree stores it; 0 for the collector's own code, which is left out */
    struct register_rule sp, pc, kept[KEPT_REGISTER_COUNT];
    enum rule_kind kind;
    uint16_t place; /* in the cache */
};

/* Guards the cache's writers and the modules. */
extern struct lock rule_cache_lock;

bool rule_cache_start(void);
/* After a library may have been unloaded. Safe without the lock. */
void rule_cache_forget(void);

/* Rules are stored in the order in which they were derived, so a caller's usually follows its
 * callee's. Trying that place first avoids most of a hash table's cache misses. */
enum { CACHED_RULES = 1 << 14, RULE_SET_BITS = 13, RULE_WAYS = 4, GENERATION_SHIFT = 48 };
extern struct rule_cache {
    uint16_t places[1 << RULE_SET_BITS][RULE_WAYS];
    struct cached_rule {
        _Alignas(64) _Atomic uint64_t key; /* 0 while the rule is being replaced */
        struct unwind_rule rule;
    } rules[CACHED_RULES];
} * rule_cache;
extern _Atomic uint64_t rule_generation;

static inline uint16_t *rule_places(uint64_t address)
{
    return rule_cache->places[address * HASH_MULTIPLIER >> (64 - RULE_SET_BITS)];
}

static inline bool rule_read(unsigned place, uint64_t address, struct unwind_rule *rule)
{
    uint64_t key = address ^ atomic_load_explicit(&rule_generation, memory_order_relaxed);
    const struct cached_rule *cached = &rule_cache->rules[place % CACHED_RULES];
    if (atomic_load_explicit(&cached->key, memory_order_acquire) != key)
        return false;
    *rule = cached->rule;
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&cached->key, memory_order_relaxed) == key && key;
}

/* `is_certain`: the processor was at this address, so it is no mere word from the stack. */
void rule_find(struct safe_reader *memory, uint64_t address, bool is_certain,
               struct unwind_rule *rule);

/* Replaces a callee's rule by that of its caller. */
static inline void rule_find_next(struct safe_reader *memory, uint64_t address,
                                  struct unwind_rule *rule)
{
    __builtin_prefetch(&rule_cache->rules[(rule->place + 4) % CACHED_RULES]);
    if (!rule_read(rule->place + 1, address, rule))
        rule_find(memory, address, false, rule);
}
