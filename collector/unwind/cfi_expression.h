/* Evaluates DWARF expressions without the values of the registers or of the stack, so that the
 * result holds for every sample at an address and can be cached. */
#pragma once

#include "collector/base/arch.h"
#include "collector/unwind/cfi_reader.h"

struct cfi_value {
    enum {
        CFI_UNKNOWN,  /* none of the forms below can express it */
        CFI_CONSTANT, /* addend */
        CFI_REGISTER, /* base + addend */
        CFI_LOADED,   /* the word at base + offset, plus addend */
    } kind;
    int base; /* a position in struct registers */
    uint64_t offset, addend;
};

/* What is known of the frame for which values are worked out. */
struct cfi_frame {
    uint64_t pc;
    struct cfi_value cfa;       /* the canonical frame address; unknown while it is worked out */
    struct cfi_value caller_sp; /* likewise */
};

/* The value of the register that DWARF gives this number. */
struct cfi_value cfi_value_of_register(const struct cfi_frame *frame, uint64_t number);
/* The word at an address. */
struct cfi_value cfi_value_at(const struct cfi_frame *frame, struct cfi_value address);

static inline struct cfi_value cfi_value_plus(struct cfi_value value, uint64_t addend)
{
    value.addend += addend;
    return value;
}

/* The stack starts with the frame's CFA on it, as it must for the rule of a register. */
struct cfi_value cfi_expression_evaluate(const struct cfi_frame *frame, struct cfi_reader code);
