/* The file `frames`, which is a library's .eh_frame_hdr and .eh_frame as they lie in memory,
 * through the collector's way to a rule. The library's code is taken to lie before them. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/mman.h>

/* It reads wherever the kernel allows, which ASan would take for a fault. */
struct safe_reader;
__attribute__((no_sanitize_address)) static inline bool
safe_read_word(struct safe_reader *memory, uint64_t address, uint64_t *word);

#include "collector/unwind/cfi.h"
#include "collector/unwind/cfi_reader.c" // NOLINT(bugprone-suspicious-include)

enum { CODE_SIZE = 2048, CODE_STEP = 8, ROOM = 1 << 16, GUARD = 1 << 24 };

bool fuzz_cfi(void)
{
    static char *frames;
    if (!frames) {
        frames =
            (char *)mmap(NULL, 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + GUARD;
        g_assert(mprotect(frames, ROOM, PROT_READ | PROT_WRITE) == 0);
    }
    size_t size = 0, steps = 0;
    g_autofree char *content = case_read("frames", &size);
    memcpy(memset(frames, 0, ROOM), content, MIN(size, ROOM));
    uint64_t header = (uintptr_t)frames;
    struct loaded_module module = {
        .start = header - CODE_SIZE, .end = header, .unwind_header = header};
    for (uint64_t address = module.start; address < module.end; address += CODE_STEP) {
        struct unwind_rule rule = {0};
        cfi_derive(&(struct safe_reader){0}, &module, address, &rule);
        if (rule.kind != RULE_STEP)
            continue;
        steps++;
        g_assert(rule.sp.base < REGISTER_COUNT && rule.pc.base <= REGISTER_CALLER_SP);
        for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
            g_assert(rule.kept[i].base <= REGISTER_CALLER_SP);
    }
    return steps;
}
