/* Reading the program's memory at addresses that may be garbage, without ever faulting. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is known to be readable. Starts as {0}, and must not outlive one sample. */
struct safe_reader {
    uint64_t stack, stack_size;
    uint64_t pages[4]; /* the last address of each page that has been probed */
};

enum { PROBE_STEP = 4096 };

bool safe_read_probe_page(uint64_t address);
bool safe_read_probe(struct safe_reader *memory, uint64_t address, size_t size);
bool safe_read(struct safe_reader *memory, uint64_t address, void *out, size_t size);

static inline bool safe_read_word(struct safe_reader *memory, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - memory->stack;
    bool on_stack = offset < memory->stack_size && memory->stack_size - offset >= sizeof *word;
    if (__builtin_expect(!on_stack, 0) && !safe_read_probe(memory, address, sizeof *word))
        return false;
    __builtin_memcpy(word, (const void *)address, sizeof *word);
    return true;
}
