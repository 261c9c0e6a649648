#include "collector/unwind/walk.h"

#include <stddef.h>
#include <stdlib.h>

#include "collector/base/arch.h"
#include "collector/base/libc.h"
#include "collector/base/lock.h"
#include "collector/base/safe_read.h"
#include "collector/core/call_path.h"
#include "collector/unwind/modules.h"
#include "collector/unwind/rule_cache.h"
#include "common/format/arena.h"

enum { KEPT_FRAME_POINTER = 0 }; /* its place in KEPT_REGISTERS */

struct walk {
    struct thread_stack *stack;
    struct call_path *path;
    struct safe_reader memory;
    uint64_t skip_below;
    bool used_frame_pointer;
};

struct position {
    struct registers *registers;
    bool is_exact; /* the program counter is not a return address */
};

void stack_start(struct thread_stack *stack, uint64_t base, bool is_main)
{
    *stack =
        (struct thread_stack){.base = base, .readable = base & -PROBE_STEP, .is_main = is_main};
}

/* The stack is probed once as it grows, so that most reads need no system call. */
static struct safe_reader stack_memory(struct thread_stack *stack, uint64_t sp)
{
    enum { MAX_PROBES = 64 };
    bool is_near = sp < stack->readable && stack->readable - sp < MAX_PROBES * PROBE_STEP;
    while (is_near && !stack->floor && sp < stack->readable) {
        if (safe_read_probe_page(stack->readable - PROBE_STEP))
            stack->readable -= PROBE_STEP;
        else
            stack->floor = stack->readable - PROBE_STEP;
    }
    if (sp < stack->readable || sp > stack->base)
        return (struct safe_reader){0};
    return (struct safe_reader){.stack = sp, .stack_size = stack->base - sp};
}

static inline bool follow(struct safe_reader *memory, const uint64_t *registers,
                          struct register_rule register_rule, uint64_t *result)
{
    *result = registers[register_rule.base] + register_rule.offset;
    if (!register_rule.load)
        return true;
    if (!safe_read_word(memory, *result, result))
        return false;
    *result += register_rule.addend;
    return true;
}

static bool leave_signal_handler(struct walk *walk, struct position *position)
{
    uint64_t *registers = position->registers->value;
    uint64_t context = arch_signal_context(registers[REGISTER_SP]);
    size_t size = offsetof(ucontext_t, uc_mcontext) + 64 * sizeof *registers;
    if (!safe_read_probe(&walk->memory, context, size))
        return false;
    arch_interrupted(registers, (const ucontext_t *)context);
    position->is_exact = true;
    return true;
}

/* The loader's entry code has no unwind information, and runs at the very top of the stack. */
static bool is_at_base(const struct thread_stack *stack, uint64_t sp)
{
    enum { SLACK = 16 };
    return stack->is_main ? sp + SLACK - stack->base <= 2 * SLACK : sp == stack->base;
}

static inline void note_step(struct walk *walk, uint64_t return_slot)
{
    struct call_path *path = walk->path;
    if (!walk->skip_below && path->step_count < 2 * MAX_PATH_DEPTH)
        path->return_slots[path->step_count++] = return_slot;
}

/* Follows the rules while they lead to code. If the path ends as partial, the position is that of
 * the last frame found. */
static enum path_end follow_rules(struct walk *walk, struct position *position)
{
    uint64_t *registers = position->registers->value;
    struct call_path *path = walk->path;
    struct unwind_rule rule;
    rule_find(&walk->memory, registers[REGISTER_PC] - !position->is_exact, position->is_exact,
              &rule);
    for (unsigned steps = 0; rule.kind != RULE_BUSY; steps++) {
        uint64_t sp = registers[REGISTER_SP], pc, caller_sp, kept[KEPT_REGISTER_COUNT];
        if (path->depth == MAX_PATH_DEPTH || steps == 2 * MAX_PATH_DEPTH)
            return PATH_TOO_DEEP;
        if (rule.frame && sp >= walk->skip_below) {
            path->frames[path->depth++] = rule.frame;
            walk->skip_below = 0;
        }
        if (rule.kind == RULE_SIGNAL && leave_signal_handler(walk, position)) {
            note_step(walk, 0);
            rule_find(&walk->memory, registers[REGISTER_PC], false, &rule);
            continue;
        }
        if (rule.kind != RULE_STEP)
            return rule.kind == RULE_OUTERMOST || is_at_base(walk->stack, sp) ? PATH_WHOLE
                                                                              : PATH_PARTIAL;

        __builtin_prefetch((const char *)sp + 512);
        walk->used_frame_pointer |= rule.sp.base == KEPT_REGISTERS[KEPT_FRAME_POINTER];
        if (!follow(&walk->memory, registers, rule.sp, &caller_sp))
            return PATH_PARTIAL;
        if (caller_sp == walk->stack->splice_sp && caller_sp)
            return PATH_SPLICED;
        if (caller_sp == walk->stack->base && !walk->stack->is_main)
            return PATH_WHOLE;
        registers[REGISTER_CALLER_SP] = caller_sp;
        if (!follow(&walk->memory, registers, rule.pc, &pc) ||
            (caller_sp == sp && !position->is_exact))
            return PATH_PARTIAL;
        note_step(walk, rule.pc.load ? registers[rule.pc.base] + rule.pc.offset : 0);
        for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
            follow(&walk->memory, registers, rule.kept[i], &kept[i]);

        pc = arch_strip_signature(pc) & ARENA_ADDRESS_MASK;
        if (position->is_exact || pc != registers[REGISTER_PC])
            rule_find_next(&walk->memory, pc - 1, &rule);
        /* Some start-up code has no rule, and ends the chain with a return address of 0. */
        enum { NEAR_BASE = 512 };
        if (rule.kind == RULE_NOT_CODE)
            return !pc && walk->stack->base - sp < NEAR_BASE ? PATH_WHOLE : PATH_PARTIAL;
        registers[REGISTER_PC] = pc;
        registers[REGISTER_SP] = caller_sp;
        for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
            registers[KEPT_REGISTERS[i]] = kept[i];
        position->is_exact = false;
    }
    return PATH_BUSY;
}

/* Accepts a guessed caller only if the unwind rules lead from it to the start of the thread. */
static enum path_end try_guess(struct walk *walk, const struct registers *from, struct guess guess)
{
    enum { SAVED_WORDS = 8 };
    unsigned depth = walk->path->depth;
    uint64_t frame_pointer = from->value[KEPT_REGISTERS[KEPT_FRAME_POINTER]];
    for (int word = 2; word < 2 + SAVED_WORDS; word++) {
        struct registers registers = *from;
        registers.value[REGISTER_PC] = guess.pc;
        registers.value[REGISTER_SP] = guess.sp;
        registers.value[KEPT_REGISTERS[KEPT_FRAME_POINTER]] = frame_pointer;
        walk->used_frame_pointer = false;
        enum path_end end = follow_rules(walk, &(struct position){.registers = &registers});
        if (end != PATH_PARTIAL)
            return end;
        walk->path->depth = depth;
        /* The code may have saved the frame pointer beside its return address, and reused it. */
        if (!walk->used_frame_pointer ||
            !safe_read_word(&walk->memory, guess.sp - word * sizeof guess.sp, &frame_pointer))
            break;
    }
    return PATH_PARTIAL;
}

/* Advances `number` to the next guess that is the return address of a call. */
static bool next_guess(struct walk *walk, const struct registers *from, unsigned *number,
                       struct guess *guess, uint64_t *call_target)
{
    if (!lock_take(&rule_cache_lock))
        return false;
    bool found = false;
    while (!found && arch_guess_caller(&walk->memory, from->value, *number, guess)) {
        guess->pc = arch_strip_signature(guess->pc) & ARENA_ADDRESS_MASK;
        found =
            modules_contain(guess->pc) && arch_call_target(&walk->memory, guess->pc, call_target);
        *number += !found;
    }
    lock_release(&rule_cache_lock);
    return found;
}

/* The stack is full of stale return addresses. Reject one whose call leads to another module
 * than the callee's. */
static bool may_have_called(struct walk *walk, uint64_t call_target, uint64_t frame)
{
    struct unwind_rule rule;
    if (!call_target)
        return true;
    rule_find(&walk->memory, call_target, false, &rule);
    return rule.frame >> ARENA_ADDRESS_BITS == frame >> ARENA_ADDRESS_BITS;
}

static enum path_end guess_the_rest(struct walk *walk, const struct registers *from)
{
    enum { MAX_TRIES = 256 };
    struct guess guess;
    unsigned number = 0;
    uint64_t call_target;
    uint64_t callee = walk->path->depth ? walk->path->frames[walk->path->depth - 1] : 0;
    for (int tries = 0; tries < MAX_TRIES && next_guess(walk, from, &number, &guess, &call_target);
         tries++, number++) {
        if (!may_have_called(walk, call_target, callee))
            continue;
        enum path_end end = try_guess(walk, from, guess);
        if (end != PATH_PARTIAL)
            return end;
    }
    return PATH_PARTIAL;
}

/* Drops _start and the C library's two frames above main, which every path would share. */
static void drop_start_up_frames(struct walk *walk)
{
    struct call_path *path = walk->path;
    path->depth -= path->depth > 1;
#ifndef STATIC_COLLECTOR
    struct unwind_rule libc;
    rule_find(&walk->memory, libc_address(), true, &libc);
    for (int i = 0; i < 2 && path->depth > 1; i++)
        path->depth -= (path->frames[path->depth - 1] ^ libc.frame) >> ARENA_ADDRESS_BITS == 0;
#endif
}

void stack_walk(struct thread_stack *stack, struct registers *registers, uint64_t skip_below,
                struct call_path *path)
{
    struct walk walk = {.stack = stack,
                        .path = path,
                        .memory = stack_memory(stack, registers->value[REGISTER_SP]),
                        .skip_below = skip_below};
    path->step_count = 0;
    path->end = follow_rules(&walk, &(struct position){.registers = registers, .is_exact = true});
    if (path->end == PATH_PARTIAL)
        path->end = guess_the_rest(&walk, registers);
    if (path->end == PATH_WHOLE && stack->is_main)
        drop_start_up_frames(&walk);
}
