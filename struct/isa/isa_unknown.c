#include "struct/isa/isa.h"

static void decode(struct cursor bytes, struct instruction *instruction)
{
    (void)bytes;
    instruction->size = 1;
}

static struct step step(struct cursor bytes, uint64_t address, uint64_t toc)
{
    (void)bytes, (void)address, (void)toc;
    return (struct step){.kind = STEP_NOTHING};
}

static struct loop_facts facts(struct cursor bytes)
{
    (void)bytes;
    return (struct loop_facts){0};
}

const struct isa isa_unknown = {.decode = decode, .step = step, .facts = facts};
