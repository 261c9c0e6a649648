#include "collector/unwind/rule_cache.h"

#include "collector/base/lock.h"
#include "collector/base/pages.h"
#include "collector/base/safe_read.h"
#include "collector/unwind/cfi.h"
#include "collector/unwind/modules.h"
#include "common/format/arena.h"

struct lock rule_cache_lock;
struct rule_cache *rule_cache;
_Atomic uint64_t rule_generation;

bool rule_cache_start(void)
{
    rule_cache = profile_hpc_pages_map(sizeof *rule_cache);
    return rule_cache && modules_scan();
}

void rule_cache_forget(void)
{
    modules_invalidate();
    rule_generation += 1ULL << GENERATION_SHIFT;
}

/* Replaces the oldest rule. */
static void cache_rule(uint64_t address, uint64_t generation, struct unwind_rule *rule)
{
    static unsigned rules_made;
    rule->place = rules_made++ % CACHED_RULES;
    struct cached_rule *cached = &rule_cache->rules[rule->place];
    atomic_store_explicit(&cached->key, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    cached->rule = *rule;
    atomic_store_explicit(&cached->key, address ^ generation, memory_order_release);

    uint16_t *places = rule_places(address);
    for (int way = RULE_WAYS - 1; way >= 0; way--)
        __atomic_store_n(&places[way], way ? places[way - 1] : rule->place, __ATOMIC_RELAXED);
}

static void derive(struct safe_reader *memory, const struct loaded_module *module, uint64_t address,
                   struct unwind_rule *rule)
{
    /* `address` is a return address less one, or else exact; try both. */
    if (arch_is_sigreturn(memory, address + 1) || arch_is_sigreturn(memory, address)) {
        rule->kind = RULE_SIGNAL;
        return;
    }
    cfi_derive(memory, module, address, rule);
    rule->frame = module->is_ours ? 0 : modules_frame(module, address);
}

static void derive_and_cache(struct safe_reader *memory, uint64_t address, bool is_certain,
                             struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){.kind = RULE_BUSY};
    if (!lock_take(&rule_cache_lock))
        return;
    uint64_t generation = rule_generation;
    const struct loaded_module *module = modules_find(memory, address, is_certain);
    if (module)
        derive(memory, module, address, rule);
    else if (is_certain)
        *rule = (struct unwind_rule){arena_frame(NAMED_MODULE, FRAME_UNKNOWN_CODE),
                                     .kind = RULE_MISSING};
    else
        rule->kind = RULE_NOT_CODE;
    if (module)
        cache_rule(address, generation, rule);
    lock_release(&rule_cache_lock);
}

void rule_find(struct safe_reader *memory, uint64_t address, bool is_certain,
               struct unwind_rule *rule)
{
    const uint16_t *places = rule_places(address);
    for (int way = 0; way < RULE_WAYS; way++)
        if (rule_read(__atomic_load_n(&places[way], __ATOMIC_RELAXED), address, rule))
            return;
    derive_and_cache(memory, address, is_certain, rule);
}
