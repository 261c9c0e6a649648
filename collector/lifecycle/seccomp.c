#include "collector/lifecycle/seccomp.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "collector/base/linkage.h"
#include "collector/base/safe_read.h"
#include "collector/core/process.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/process_start.h"
#include "collector/lifecycle/process_stop.h"
#include "common/events/perf_event.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_PPC64LE
#endif

static bool jump_is_taken(const struct sock_filter *instruction, uint32_t value)
{
    switch (BPF_OP(instruction->code)) {
    case BPF_JEQ:
        return value == instruction->k;
    case BPF_JGT:
        return value > instruction->k;
    case BPF_JGE:
        return value >= instruction->k;
    default:
        return value & instruction->k;
    }
}

/* Runs the filter, as far as it looks only at the call's number. One that looks at the arguments,
 * or computes in other ways, is taken to refuse. Jumps lead only forward, so this ends. */
static bool filter_allows(const struct sock_fprog *filter, uint32_t number)
{
    uint32_t value = 0;
    for (uint64_t at = 0; at < filter->len; at++) {
        const struct sock_filter *instruction = &filter->filter[at];
        switch (instruction->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (instruction->k > offsetof(struct seccomp_data, arch))
                return false;
            value = instruction->k == offsetof(struct seccomp_data, nr) ? number : OWN_ARCHITECTURE;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            value &= instruction->k;
            break;
        case BPF_JMP | BPF_JA:
            at += instruction->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
        case BPF_JMP | BPF_JGT | BPF_K:
        case BPF_JMP | BPF_JGE | BPF_K:
        case BPF_JMP | BPF_JSET | BPF_K:
            at += jump_is_taken(instruction, value) ? instruction->jt : instruction->jf;
            break;
        case BPF_RET | BPF_K:
            return (instruction->k & ~SECCOMP_RET_DATA) == SECCOMP_RET_ALLOW;
        default:
            return false;
        }
    }
    return false;
}

static bool allows_our_calls(const struct sock_fprog *filter)
{
    bool allows = true;
#define CHECK(name) allows = allows && filter_allows(filter, SYS_##name);
    COLLECTOR_SYSTEM_CALLS(CHECK)
    for (uint32_t i = 0; i < process.plan.event_count; i++) {
        const struct event *event = &process.plan.events[i];
        if (event->source == SOURCE_PERF || cpu_clock_needs_auxiliary(event)) {
            PERF_EVENT_SYSTEM_CALLS(CHECK)
        }
    }
    return allows;
}

/* libseccomp asks what the kernel can do by calls that are bound to fail: they name no filter. */
static void before_filter(bool is_strict, long address)
{
    if (!process_start())
        return;
    int saved_errno = errno;
    struct safe_reader memory = {0};
    struct sock_fprog filter;
    if (is_strict ? !address
                  : safe_read(&memory, address, &filter, sizeof filter) && filter.len &&
                        safe_read_probe(&memory, (uint64_t)filter.filter,
                                        filter.len * sizeof *filter.filter) &&
                        !allows_our_calls(&filter))
        process_step_aside_for_filter();
    errno = saved_errno;
}

void seccomp_before_prctl(long option, long mode, long filter)
{
    if ((int)option == PR_SET_SECCOMP && (int)mode == SECCOMP_MODE_STRICT)
        before_filter(true, 0);
    else if ((int)option == PR_SET_SECCOMP && (int)mode == SECCOMP_MODE_FILTER)
        before_filter(false, filter);
}

void seccomp_before_call(long operation, long flags, long filter)
{
    if ((int)operation == SECCOMP_SET_MODE_FILTER ||
        ((int)operation == SECCOMP_SET_MODE_STRICT && !(int)flags))
        before_filter((int)operation == SECCOMP_SET_MODE_STRICT, filter);
}

WRAPPER(long, prctl, ANY_PARAMETERS)
{
    seccomp_before_prctl(a, b, c);
    return CALL_WITH_ANY(REAL(prctl));
}
