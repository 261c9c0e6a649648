/* Unwind rules: how to get from a frame to its caller, cached by address for all threads. */
#pragma once

#include <stdatomic.h>

#include "collector/arch.h"
#include "collector/lock.h"

/* register + offset; or, with `load`, the word at that address plus `addend`. */
struct recipe {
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

struct rule {
    uint64_t frame; /* as the tree stores it; 0 for the collector's own code, which is left out */
    struct recipe sp, pc, kept[KEPT_REGISTER_COUNT];
    enum rule_kind kind;
};

/* Guards the cache's writers, the modules and libunwind. */
extern struct lock rules_lock;

bool rules_start(void);
/* After a library may have been unloaded. Safe without the lock. */
void rules_forget(void);

enum { RULE_CACHE_BITS = 13, RULE_CACHE_WAYS = 2, GENERATION_SHIFT = 48 };
struct cached_rule {
    _Alignas(64) _Atomic uint64_t key; /* 0 while the rule is being replaced */
    struct rule rule;
};
extern struct cached_rule *rule_cache;
extern _Atomic uint64_t rule_generation;

static inline struct cached_rule *rule_cache_set(uint64_t address)
{
    uint64_t hash = address * 0x9e3779b97f4a7c15 >> (64 - RULE_CACHE_BITS);
    return &rule_cache[hash & -(uint64_t)RULE_CACHE_WAYS];
}

void rule_work_out(struct memory *memory, uint64_t address, bool is_certain, struct rule *rule);

/* `is_certain`: the processor was at this address, which is so more than a word from the stack. */
static inline void rule_find(struct memory *memory, uint64_t address, bool is_certain,
                             struct rule *rule)
{
    uint64_t key = address ^ atomic_load_explicit(&rule_generation, memory_order_relaxed);
    struct cached_rule *set = rule_cache_set(address);
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        if (atomic_load_explicit(&set[way].key, memory_order_acquire) != key)
            continue;
        *rule = set[way].rule;
        atomic_thread_fence(memory_order_acquire);
        if (atomic_load_explicit(&set[way].key, memory_order_relaxed) == key && key)
            return;
    }
    rule_work_out(memory, address, is_certain, rule);
}
