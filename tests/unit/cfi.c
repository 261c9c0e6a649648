/* The collector's reading of .eh_frame, against libdw's, for all the libraries of this program. */
#include "tests/unit/scratch.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <unistd.h>

#include "collector/unwind/cfi.h"
#include "collector/unwind/cfi_expression.h"

/* Instructions that compilers seldom or never write. The registers exist on every processor. */
void rare_instructions(void), rare_instructions_end(void);
#define THEN "; nop; nop\n"
__asm__(".pushsection .text; .p2align 4; rare_instructions: .cfi_startproc\n"
        ".cfi_signal_frame; .cfi_return_column 13; .cfi_def_cfa 6, 32; .cfi_offset 13, -8" THEN
        ".cfi_remember_state; .cfi_def_cfa 3, 64; .cfi_register 13, 12" THEN
        ".cfi_remember_state; .cfi_val_offset 13, -16; .cfi_offset 6, 16" THEN
        ".cfi_restore_state; .skip 400" THEN ".cfi_restore_state; .skip 300000" THEN
        ".cfi_escape 0x12, 3, 0x7c" THEN                       /* def_cfa_sf */
        ".cfi_escape 0x13, 0x78" THEN                          /* def_cfa_offset_sf */
        ".cfi_escape 0x15, 3, 0x7e" THEN                       /* val_offset_sf */
        ".cfi_escape 0x05, 3, 4, 0x2e, 8" THEN                 /* offset_extended, GNU_args_size */
        ".cfi_escape 0x06, 3" THEN                             /* restore_extended */
        ".cfi_escape 0x16, 13, 5, 0x76, 8, 0x06, 0x23, 4" THEN /* val_expression */
        ".cfi_escape 0x0f, 3, 0x76, 0x78, 0x06; .cfi_offset 13, -8" THEN /* a realigned stack */
        ".cfi_def_cfa 6, 16; .cfi_same_value 6; .cfi_undefined 3" THEN ".cfi_undefined 13" THEN
        "rare_instructions_end: .cfi_endproc; .popsection");

/* Both readers' rules are applied to the same invented registers and stack. */
static uint64_t word_at(uint64_t address)
{
    return (address ^ address >> 29) * 0x9e3779b97f4a7c15;
}

static uint64_t register_value(int position, uint64_t pc)
{
    return position == REGISTER_PC ? pc : word_at(position + 1000);
}

static uint64_t apply_recipe(struct register_rule register_rule, uint64_t caller_sp, uint64_t pc)
{
    uint64_t base = register_rule.base == REGISTER_CALLER_SP
                        ? caller_sp
                        : register_value(register_rule.base, pc);
    return register_rule.load ? word_at(base + register_rule.offset) + register_rule.addend
                              : base + register_rule.offset;
}

/* libdw gives every rule as an expression. Returns false if it has an operation that is not known
 * here, which leaves that address out of the comparison. */
static bool apply_operations(const Dwarf_Op *operations, size_t count, uint64_t cfa, uint64_t pc,
                             uint64_t *result, bool *is_value)
{
    uint64_t stack[32] = {0}, *top = stack + 8;
    *is_value = false;
    if (count > 16)
        return false;
    for (const Dwarf_Op *at = operations; at < operations + count; at++) {
        if (at->atom >= DW_OP_lit0 && at->atom <= DW_OP_lit31) {
            *++top = at->atom - DW_OP_lit0;
        } else if (at->atom >= DW_OP_breg0 && at->atom <= DW_OP_breg31) {
            *++top = register_value(arch_register(at->atom - DW_OP_breg0), pc) + at->number;
        } else if (at->atom == DW_OP_bregx || at->atom == DW_OP_regx) {
            *is_value = at->atom == DW_OP_regx;
            *++top = register_value(arch_register(at->number), pc) + (*is_value ? 0 : at->number2);
        } else if (at->atom == DW_OP_call_frame_cfa) {
            *++top = cfa;
        } else if (at->atom == DW_OP_stack_value) {
            *is_value = true;
        } else if (at->atom == DW_OP_plus_uconst) {
            *top += at->number;
        } else if (at->atom == DW_OP_deref) {
            *top = word_at(*top);
        } else if (at->atom == DW_OP_plus && count == 9) { /* these four make up a PLT's rule */
            top--, top[0] += top[1];
        } else if (at->atom == DW_OP_and && count == 9) {
            top--, top[0] &= top[1];
        } else if (at->atom == DW_OP_ge) {
            top--, top[0] = top[0] >= top[1];
        } else if (at->atom == DW_OP_shl) {
            top--, top[0] <<= top[1];
        } else {
            return false;
        }
    }
    *result = *top;
    return true;
}

static bool caller_value(Dwarf_Frame *frame, int number, uint64_t cfa, uint64_t pc, uint64_t *value)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    bool is_value = true;
    assert_int_equal(dwarf_frame_register(frame, number, room, &operations, &count), 0);
    if (count == 0)
        *value = number == REGISTER_SP ? cfa : register_value(arch_register(number), pc);
    else if (!apply_operations(operations, count, cfa, pc, value, &is_value))
        return false;
    if (!is_value)
        *value = word_at(*value);
    return true;
}

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s at %#" PRIx64 " of %s", #condition, pc - library->bias, library->path);   \
    } while (0)

/* Returns whether there was a rule to compare. */
static bool compare_at(const struct loaded_module *library, Dwarf_CFI *reference, uint64_t pc)
{
    static struct safe_reader memory;
    struct unwind_rule rule;
    cfi_derive(&memory, library, pc, &rule);
    g_autofree Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(reference, pc - library->bias, &frame) != 0) {
        EXPECT(rule.kind == RULE_MISSING);
        return false;
    }

    Dwarf_Op room[3], *operations;
    size_t count;
    int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
    assert_int_equal(dwarf_frame_register(frame, return_column, room, &operations, &count), 0);
    if (count == 0 && operations) {
        EXPECT(rule.kind == RULE_OUTERMOST);
        return true;
    }
    uint64_t cfa, sp, value;
    bool is_value;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !apply_operations(operations, count, 0, pc, &cfa, &is_value) ||
        !caller_value(frame, REGISTER_SP, cfa, pc, &sp) ||
        !caller_value(frame, return_column, cfa, pc, &value))
        return false;
    EXPECT(rule.kind == RULE_STEP);
    EXPECT(apply_recipe(rule.sp, 0, pc) == sp);
    EXPECT(apply_recipe(rule.pc, sp, pc) == value);
    for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
        if (caller_value(frame, KEPT_REGISTERS[i], cfa, pc, &value))
            EXPECT(apply_recipe(rule.kept[i], sp, pc) == value);
    return true;
}

/* Returns at how many addresses there was a rule to compare. */
static size_t compare_range(const struct loaded_module *library, uint64_t start, uint64_t end,
                            size_t step)
{
    int fd = open(library->path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
    assert_non_null(reference);
    size_t compared = 0;
    for (uint64_t pc = start; pc < end; pc += step)
        compared += compare_at(library, reference, pc);
    dwarf_cfi_end(reference);
    elf_end(elf);
    close(fd);
    return compared;
}

static int add_library(struct dl_phdr_info *info, size_t size, void *libraries)
{
    (void)size;
    struct loaded_module library = {.path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe",
                                    .bias = info->dlpi_addr};
    for (const Elf64_Phdr *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        if (at->p_type == PT_GNU_EH_FRAME)
            library.unwind_header = library.bias + at->p_vaddr;
        if (at->p_type == PT_LOAD && at->p_flags & PF_X) {
            library.start = library.bias + at->p_vaddr;
            library.end = library.start + at->p_memsz;
        }
    }
    if (library.unwind_header && library.path[0] == '/') /* the vDSO has no file */
        g_array_append_val(libraries, library);
    return 0;
}

/* The program itself comes first. */
static GArray *list_libraries(void)
{
    GArray *libraries = g_array_new(false, false, sizeof(struct loaded_module));
    dl_iterate_phdr(add_library, libraries);
    return libraries;
}

static void real_libraries_give_the_rules_that_libdw_gives(void **state)
{
    (void)state;
    enum { PLT_SIZE = 1024, STEP = 11 };
    g_autoptr(GArray) libraries = list_libraries();
    size_t compared = 0;
    for (unsigned i = 0; i < libraries->len; i++) {
        const struct loaded_module *library = &g_array_index(libraries, struct loaded_module, i);
        compared += compare_range(library, library->start, library->start + PLT_SIZE, 1);
        compared += compare_range(library, library->start, library->end, STEP);
    }
    assert_in_range(compared, 100000, SIZE_MAX);
}

static void rare_instructions_give_the_rules_that_libdw_gives(void **state)
{
    (void)state;
    g_autoptr(GArray) libraries = list_libraries();
    uint64_t start = (uintptr_t)rare_instructions, end = (uintptr_t)rare_instructions_end;
    assert_int_equal(compare_range((struct loaded_module *)libraries->data, start, end, 1),
                     end - start);
}

static struct cfi_value evaluate(const uint8_t *code, size_t size)
{
    uint64_t words[8] = {0}; /* the reader loads whole words */
    memcpy(words, code, size);
    struct cfi_reader reader = {&(struct safe_reader){0}, (uintptr_t)words, (uintptr_t)words + size,
                                false};
    return cfi_expression_evaluate(&(struct cfi_frame){0}, reader);
}

#define EVALUATE(...) evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
#define ASSERT_GIVES(expected, ...)                                                                \
    (assert_int_equal(EVALUATE(__VA_ARGS__).kind, CFI_CONSTANT),                                   \
     assert_int_equal(EVALUATE(__VA_ARGS__).addend, (int64_t)(expected)))
#define ASSERT_UNKNOWN(...) assert_int_equal(EVALUATE(__VA_ARGS__).kind, CFI_UNKNOWN)

static void expressions_compute_what_dwarf_defines(void **state)
{
    (void)state;
    ASSERT_GIVES(254, DW_OP_const1u, 0xfe);
    ASSERT_GIVES(-2, DW_OP_const2s, 0xfe, 0xff);
    ASSERT_GIVES(0xfffffffe, DW_OP_const4u, 0xfe, 0xff, 0xff, 0xff);
    ASSERT_GIVES(INT64_MIN, DW_OP_const8s, 0, 0, 0, 0, 0, 0, 0, 0x80, DW_OP_const1s, 0xff,
                 DW_OP_div);
    ASSERT_GIVES(12857, DW_OP_constu, 0xb9, 0x64);
    ASSERT_GIVES(-129, DW_OP_consts, 0xff, 0x7e);
    ASSERT_GIVES(-3, DW_OP_lit7, DW_OP_neg, DW_OP_lit2, DW_OP_div);
    ASSERT_GIVES(-4, DW_OP_lit6, DW_OP_not, DW_OP_lit1, DW_OP_shra);
    ASSERT_GIVES(3, DW_OP_lit7, DW_OP_neg, DW_OP_abs, DW_OP_lit4, DW_OP_mod);
    ASSERT_GIVES(1, DW_OP_lit1, DW_OP_neg, DW_OP_lit1, DW_OP_lt);
    ASSERT_GIVES(2, DW_OP_lit5, DW_OP_lit7, DW_OP_swap, DW_OP_minus);
    ASSERT_GIVES(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
    ASSERT_GIVES(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2);
    ASSERT_GIVES(9, DW_OP_lit3, DW_OP_lit4, DW_OP_over, DW_OP_dup, DW_OP_mul, DW_OP_nop);
    ASSERT_GIVES(5, DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit6);
    ASSERT_GIVES(6, DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit6);
}

static void damaged_expressions_give_no_value(void **state)
{
    (void)state;
    ASSERT_UNKNOWN(DW_OP_lit1, DW_OP_lit0, DW_OP_div);
    ASSERT_UNKNOWN(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff);
    ASSERT_UNKNOWN(DW_OP_lit1, DW_OP_skip, 1, 0);
    ASSERT_UNKNOWN(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff);
    ASSERT_UNKNOWN(DW_OP_drop, DW_OP_drop, DW_OP_lit1);
    ASSERT_UNKNOWN(DW_OP_lit1, DW_OP_rot);
    ASSERT_UNKNOWN(DW_OP_const2u, 1);
    ASSERT_UNKNOWN(DW_OP_breg3, 0, DW_OP_breg6, 0, DW_OP_plus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_libraries_give_the_rules_that_libdw_gives),
        cmocka_unit_test(rare_instructions_give_the_rules_that_libdw_gives),
        cmocka_unit_test(expressions_compute_what_dwarf_defines),
        cmocka_unit_test(damaged_expressions_give_no_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
