#include <Zydis/Zydis.h>
#include <elf.h>
#include <glib.h>
#include <string.h>

#include "struct/isa/isa.h"

/* What a mnemonic's spelling tells. */
struct operation {
    uint8_t flop;         /* for each lane */
    uint8_t element_bits; /* 0 if it works on one value only */
    bool divides;
    bool fills_vector; /* even from a narrow operand in memory */
};

static ZydisDecoder quick_decoder, full_decoder;
static struct operation operations[ZYDIS_MNEMONIC_MAX_VALUE + 1];

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(name, *prefixes))
            return true;
    return false;
}
#define STARTS_WITH(name, ...) starts_with_any(name, (const char *const[]){__VA_ARGS__, NULL})

static struct operation classify(const char *name)
{
    if (STARTS_WITH(name, "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fiadd", "fisub", "fimul",
                    "fidiv"))
        return (struct operation){.flop = 1,
                                  .divides = strstr(name, "div") || strstr(name, "sqrt")};

    name += name[0] == 'v';
    struct operation operation = {
        .divides = STARTS_WITH(name, "div", "idiv", "sqrt"),
        .fills_vector = STARTS_WITH(name, "broadcast", "pbroadcast", "pmovsx", "pmovzx", "padd",
                                    "psub", "pmul", "pcmpeq", "pcmpgt", "cvtp", "cvtdq"),
    };
    const char *type = name + MAX(strlen(name), 2) - 2;
    if ((type[0] != 'p' && type[0] != 's') || !strchr("hsd", type[1]))
        return operation;
    if (STARTS_WITH(name, "fmadd", "fmsub", "fnmadd", "fnmsub", "dp"))
        operation.flop = 2;
    else if (STARTS_WITH(name, "add", "sub", "mul", "div", "sqrt", "min", "max", "hadd", "hsub",
                         "rcp", "rsqrt"))
        operation.flop = 1;
    if (operation.flop && type[0] == 'p')
        operation.element_bits = type[1] == 'd' ? 64 : type[1] == 's' ? 32 : 16;
    return operation;
}

static void prepare(void)
{
    static gsize prepared;
    if (!g_once_init_enter(&prepared))
        return;
    ZydisDecoderInit(&full_decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    quick_decoder = full_decoder;
    ZydisDecoderEnableMode(&quick_decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (unsigned mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
        operations[mnemonic] = classify(ZydisMnemonicGetString(mnemonic));
    g_once_init_leave(&prepared, 1);
}

static bool adds_to_stack_pointer(const ZydisDecodedInstruction *code)
{
    enum { DIRECT = 3, RSP = 4 };
    return code->raw.imm[0].size && code->raw.modrm.mod == DIRECT && code->raw.modrm.rm == RSP &&
           !code->raw.rex.B;
}

static enum control_flow flow_of(const ZydisDecodedInstruction *code)
{
    switch (code->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return code->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_LEAVE:
        return FLOW_EPILOGUE;
    case ZYDIS_MNEMONIC_ADD:
        return adds_to_stack_pointer(code) ? FLOW_EPILOGUE : FLOW_NEXT;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_TRAP;
    default:
        return code->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static void decode(struct cursor bytes, struct instruction *instruction)
{
    enum { RIP_RELATIVE = 5 };
    prepare();
    ZydisDecoderContext context;
    ZydisDecodedInstruction code;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&quick_decoder, &context, bytes.at,
                                                  cursor_left(&bytes), &code))) {
        instruction->size = 1;
        instruction->flow = FLOW_TRAP;
        return;
    }
    instruction->size = code.length;
    instruction->flow = flow_of(&code);
    uint64_t next = instruction->address + code.length;
    if (code.raw.imm[0].is_relative)
        instruction->target = next + code.raw.imm[0].value.s;
    else if (instruction->flow == FLOW_CALL && code.raw.modrm.mod == 0 &&
             code.raw.modrm.rm == RIP_RELATIVE)
        instruction->target = next + code.raw.disp.value;
}

struct decoded {
    ZydisDecodedInstruction code;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_operands(struct cursor bytes, struct decoded *decoded)
{
    prepare();
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&full_decoder, bytes.at, cursor_left(&bytes),
                                               &decoded->code, decoded->operands));
}

static uint8_t number_of(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
                                                                : NO_REGISTER;
}

static struct step copy_step(uint8_t result, const ZydisDecodedOperand *source, uint64_t next)
{
    if (source->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct step){STEP_SUM, result, .base = number_of(source->reg.value),
                             .index = NO_REGISTER};
    if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct step){STEP_OPAQUE, .result = result};
    return (struct step){
        .kind = source->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? STEP_SUM : STEP_LOAD,
        .result = result,
        .base = number_of(source->mem.base),
        .index = number_of(source->mem.index),
        .shift = source->mem.scale ? __builtin_ctz(source->mem.scale) : 0,
        .size = source->size / 8,
        .offset = source->mem.disp.value + (source->mem.base == ZYDIS_REGISTER_RIP ? next : 0),
    };
}

static struct step step(struct cursor bytes, uint64_t address, uint64_t toc)
{
    (void)toc;
    struct decoded decoded;
    if (!decode_operands(bytes, &decoded) || decoded.code.operand_count_visible == 0)
        return (struct step){.kind = STEP_NOTHING};
    const ZydisDecodedOperand *first = &decoded.operands[0], *second = &decoded.operands[1];
    ZydisMnemonic mnemonic = decoded.code.mnemonic;
    uint64_t next = address + decoded.code.length;

    if (mnemonic == ZYDIS_MNEMONIC_JMP)
        return copy_step(JUMP_TARGET, first, next);
    if (mnemonic == ZYDIS_MNEMONIC_CMP && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct step){STEP_COMPARE, NO_REGISTER,
                             .offset =
                                 second->imm.value.u & (first->size == 8 ? UINT8_MAX : UINT32_MAX)};
    if (first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        !(first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return (struct step){.kind = STEP_NOTHING};

    uint8_t result = number_of(first->reg.value);
    if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
        mnemonic == ZYDIS_MNEMONIC_LEA)
        return copy_step(result, second, next);
    if (mnemonic == ZYDIS_MNEMONIC_ADD && second->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct step){STEP_SUM, result, .base = result,
                             .index = number_of(second->reg.value)};
    return (struct step){STEP_OPAQUE, .result = result};
}

static unsigned widest_vector(const struct decoded *decoded)
{
    unsigned widest = 0;
    for (unsigned i = 0; i < decoded->code.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        unsigned bits = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (bits >= 128)
            widest = MAX(widest, bits);
    }
    return widest;
}

/* A gather or scatter moves as much as its data register holds. */
static unsigned bytes_moved(const struct decoded *decoded, const ZydisDecodedOperand *memory)
{
    if (memory->mem.type != ZYDIS_MEMOP_TYPE_VSIB)
        return memory->size / 8;
    bool gathers = memory != &decoded->operands[0];
    return decoded->operands[gathers ? 0 : decoded->code.operand_count_visible - 1].size / 8;
}

static void count_memory(const struct decoded *decoded, struct loop_facts *facts)
{
    ZydisInstructionCategory category = decoded->code.meta.category;
    if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
        category == ZYDIS_CATEGORY_PREFETCH)
        return;
    for (unsigned i = 0; i < decoded->code.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
            facts->loads++;
            facts->bytes_loaded += bytes_moved(decoded, operand);
        }
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
            facts->stores++;
            facts->bytes_stored += bytes_moved(decoded, operand);
        }
    }
}

static struct loop_facts facts(struct cursor bytes)
{
    struct decoded decoded;
    if (!decode_operands(bytes, &decoded))
        return (struct loop_facts){0};
    const struct operation *operation = &operations[decoded.code.mnemonic];
    struct loop_facts facts = {
        .instructions = 1, .flop = operation->flop, .divisions = operation->divides};
    count_memory(&decoded, &facts);
    if (operation->element_bits || operation->fills_vector ||
        MAX(facts.bytes_loaded, facts.bytes_stored) >= 16)
        facts.vector_bits = widest_vector(&decoded);
    if (operation->element_bits)
        facts.flop *= facts.vector_bits / operation->element_bits;
    return facts;
}

const struct isa isa_x86_64 = {
    .decode = decode,
    .step = step,
    .facts = facts,
    .call_relocation = R_X86_64_JUMP_SLOT,
    .address_relocation = R_X86_64_GLOB_DAT,
    .resolver_relocation = R_X86_64_IRELATIVE,
};
