#include "collector/unwind/cfi_expression.h"

#include <dwarf.h>

/* MAX_OPERATIONS ends an expression that jumps in a circle. */
enum { MAX_STACK_DEPTH = 16, MAX_OPERATIONS = 256 };

static const struct cfi_value UNKNOWN = {.kind = CFI_UNKNOWN};

struct evaluation {
    const struct cfi_frame *frame;
    struct cfi_reader code; /* its `failed` also stands for a fault of the stack */
    uint64_t code_start;
    struct cfi_value stack[MAX_STACK_DEPTH];
    unsigned depth;
};

static struct cfi_value constant(uint64_t value)
{
    return (struct cfi_value){.kind = CFI_CONSTANT, .addend = value};
}

struct cfi_value cfi_value_of_register(const struct cfi_frame *frame, uint64_t number)
{
    uint64_t value;
    if (arch_constant_register(number, &value))
        return constant(value);
    int position = arch_register(number);
    if (position == REGISTER_PC)
        return constant(frame->pc);
    return position < 0 ? UNKNOWN : (struct cfi_value){.kind = CFI_REGISTER, .base = position};
}

struct cfi_value cfi_value_at(const struct cfi_frame *frame, struct cfi_value address)
{
    if (address.kind == CFI_REGISTER)
        return (struct cfi_value){CFI_LOADED, address.base, .offset = address.addend};

    /* A function that realigns its stack saves its caller's stack pointer, so that whatever lies
     * relative to that takes two loads. The walk keeps the result of the first in a register. */
    const struct cfi_value *sp = &frame->caller_sp;
    if (address.kind == CFI_LOADED && sp->kind == CFI_LOADED && address.base == sp->base &&
        address.offset == sp->offset)
        return (struct cfi_value){CFI_LOADED, REGISTER_CALLER_SP,
                                  .offset = address.addend - sp->addend};
    return UNKNOWN;
}

static void push(struct evaluation *evaluation, struct cfi_value value)
{
    if (evaluation->depth == MAX_STACK_DEPTH)
        evaluation->code.failed = true;
    else
        evaluation->stack[evaluation->depth++] = value;
}

/* The value that lies `index` places below the top. */
static struct cfi_value peek(struct evaluation *evaluation, unsigned index)
{
    if (index < evaluation->depth)
        return evaluation->stack[evaluation->depth - 1 - index];
    evaluation->code.failed = true;
    return UNKNOWN;
}

static struct cfi_value pop(struct evaluation *evaluation)
{
    struct cfi_value top = peek(evaluation, 0);
    evaluation->depth -= evaluation->depth > 0;
    return top;
}

/* Moves the top value below the `count` values under it. */
static void sink_top(struct evaluation *evaluation, unsigned count)
{
    struct cfi_value top = peek(evaluation, 0);
    evaluation->code.failed |= count >= evaluation->depth;
    if (evaluation->code.failed)
        return;
    struct cfi_value *slot = &evaluation->stack[evaluation->depth - 1];
    for (; count > 0; count--, slot--)
        slot[0] = slot[-1];
    *slot = top;
}

static void jump_if(struct evaluation *evaluation, struct cfi_value condition)
{
    struct cfi_reader *code = &evaluation->code;
    uint64_t distance = cfi_read_signed(code, 2);
    if (condition.addend)
        code->at += distance;
    code->failed |=
        condition.kind != CFI_CONSTANT || code->at < evaluation->code_start || code->at > code->end;
}

static struct cfi_value combine_constants(uint8_t operation, uint64_t left, uint64_t right)
{
    int64_t signed_left = (int64_t)left, signed_right = (int64_t)right;
    switch (operation) {
    case DW_OP_and:
        return constant(left & right);
    case DW_OP_or:
        return constant(left | right);
    case DW_OP_xor:
        return constant(left ^ right);
    case DW_OP_mul:
        return constant(left * right);
    case DW_OP_div:
        if (signed_right == -1) /* dividing the least integer by it would trap */
            return constant(-left);
        return right ? constant(signed_left / signed_right) : UNKNOWN;
    case DW_OP_mod:
        return right ? constant(left % right) : UNKNOWN;
    case DW_OP_shl:
        return constant(right < 64 ? left << right : 0);
    case DW_OP_shr:
        return constant(right < 64 ? left >> right : 0);
    case DW_OP_shra:
        return constant(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return constant(left == right);
    case DW_OP_ne:
        return constant(left != right);
    case DW_OP_lt:
        return constant(signed_left < signed_right);
    case DW_OP_le:
        return constant(signed_left <= signed_right);
    case DW_OP_gt:
        return constant(signed_left > signed_right);
    case DW_OP_ge:
        return constant(signed_left >= signed_right);
    default:
        return UNKNOWN;
    }
}

static struct cfi_value combine(uint8_t operation, struct cfi_value left, struct cfi_value right)
{
    if (operation == DW_OP_plus && left.kind == CFI_CONSTANT)
        return cfi_value_plus(right, left.addend);
    if (right.kind != CFI_CONSTANT)
        return UNKNOWN;
    if (operation == DW_OP_plus || operation == DW_OP_minus)
        return cfi_value_plus(left, operation == DW_OP_plus ? right.addend : -right.addend);
    return left.kind == CFI_CONSTANT ? combine_constants(operation, left.addend, right.addend)
                                     : UNKNOWN;
}

/* Runs an operation that leaves one new value on the stack, and returns that value. */
static struct cfi_value compute(struct evaluation *evaluation, uint8_t operation)
{
    struct cfi_reader *code = &evaluation->code;
    struct cfi_value value;
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return constant(operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s: { /* unsigned and signed in turn, of 1, 2, 4, 8 bytes */
        unsigned index = operation - DW_OP_const1u, size = 1U << index / 2;
        return constant(index % 2 ? cfi_read_signed(code, size) : cfi_read_unsigned(code, size));
    }
    case DW_OP_constu:
        return constant(cfi_read_uleb128(code));
    case DW_OP_consts:
        return constant(cfi_read_sleb128(code));
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx:
        value = cfi_value_of_register(evaluation->frame, operation == DW_OP_bregx
                                                             ? cfi_read_uleb128(code)
                                                             : (uint64_t)operation - DW_OP_breg0);
        return cfi_value_plus(value, cfi_read_sleb128(code));
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_pick:
        return peek(evaluation, cfi_read_unsigned(code, 1));
    case DW_OP_deref:
        return cfi_value_at(evaluation->frame, pop(evaluation));
    case DW_OP_plus_uconst:
        return cfi_value_plus(pop(evaluation), cfi_read_uleb128(code));
    case DW_OP_abs:
        value = pop(evaluation);
        return combine(DW_OP_mul, value, constant((int64_t)value.addend < 0 ? UINT64_MAX : 1));
    case DW_OP_neg:
        return combine(DW_OP_mul, pop(evaluation), constant(UINT64_MAX));
    case DW_OP_not:
        return combine(DW_OP_xor, pop(evaluation), constant(UINT64_MAX));
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        value = pop(evaluation);
        return combine(operation, pop(evaluation), value);
    default:
        code->failed = true;
        return UNKNOWN;
    }
}

struct cfi_value cfi_expression_evaluate(const struct cfi_frame *frame, struct cfi_reader code)
{
    struct evaluation evaluation = {.frame = frame, .code = code, .code_start = code.at};
    push(&evaluation, frame->cfa);
    for (int count = 0; cfi_has_more(&evaluation.code); count++) {
        if (count == MAX_OPERATIONS)
            return UNKNOWN;
        uint8_t operation = cfi_read_unsigned(&evaluation.code, 1);
        if (operation == DW_OP_drop)
            pop(&evaluation);
        else if (operation == DW_OP_swap || operation == DW_OP_rot)
            sink_top(&evaluation, operation == DW_OP_swap ? 1 : 2);
        else if (operation == DW_OP_skip || operation == DW_OP_bra)
            jump_if(&evaluation, operation == DW_OP_skip ? constant(1) : pop(&evaluation));
        else if (operation != DW_OP_nop)
            push(&evaluation, compute(&evaluation, operation));
    }
    struct cfi_value result = pop(&evaluation);
    return evaluation.code.failed ? UNKNOWN : result;
}
