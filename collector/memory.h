/* Reading the program's memory at addresses that may be garbage, without ever faulting. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is known to be readable. Starts as {0}, and must not outlive one sample. */
struct memory {
    uint64_t stack, stack_size;
    uint64_t pages[4]; /* each one's last byte */
};

enum { PROBE_STEP = 4096 };

bool memory_page_is_readable(uint64_t address);
bool memory_is_readable(struct memory *memory, uint64_t address, size_t size);
bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size);

static inline bool memory_word(struct memory *memory, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - memory->stack;
    bool on_stack = offset < memory->stack_size && memory->stack_size - offset >= sizeof *word;
    if (__builtin_expect(!on_stack, 0) && !memory_is_readable(memory, address, sizeof *word))
        return false;
    __builtin_memcpy(word, (const void *)address, sizeof *word);
    return true;
}
