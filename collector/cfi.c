/* libunwind does not hand out its rules, and its own way of reading a process is not safe in a
 * signal handler. So it is made to step through an imaginary frame, in which each register and each
 * stack word holds a tag that no real address can equal. The result's tags spell out the rule. */
#include "collector/cfi.h"

#include <dlfcn.h>

#include "collector/signals.h"

/* Exported for libunwind's own ptrace and coredump libraries, but in no public header. */
#define unw_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                            void *);

#define LIBUNWIND_FUNCTIONS(X)                                                                     \
    X(create_addr_space, unw_create_addr_space)                                                    \
    X(set_caching_policy, unw_set_caching_policy)                                                  \
    X(init_remote, unw_init_remote)                                                                \
    X(step, unw_step) X(get_reg, unw_get_reg) X(search_table, unw_search_unwind_table)

static struct {
#define DECLARE(field, function) __typeof__(function) *field; // NOLINT(bugprone-macro-parentheses)
    LIBUNWIND_FUNCTIONS(DECLARE)
    unw_addr_space_t space;
} libunwind;

/* For unwind_shim.c. */
__thread bool in_libunwind;

enum { MOST_LOADS = 32, TAG_SHIFT = 40, TAG_COUNT = REGISTER_COUNT + MOST_LOADS };
/* libunwind reads a rule byte by byte, and would follow a jump in a damaged one for ever. */
enum { MOST_READS = 1 << 22 };
static const uint64_t FIRST_TAG = 0x7000000000000000;

struct imaginary_frame {
    struct memory *memory;
    const struct module *module;
    uint64_t pc;
    bool has_information;
    uint64_t loaded_from[MOST_LOADS];
    int load_count, read_count;
};

static uint64_t tag(int number)
{
    return FIRST_TAG + ((uint64_t)number << TAG_SHIFT);
}

/* The number of the tag that this value is near to, or -1. */
static int tag_near(uint64_t value)
{
    uint64_t number = (value - FIRST_TAG + (1ULL << (TAG_SHIFT - 1))) >> TAG_SHIFT;
    if (number >= TAG_COUNT)
        return -1;
    int64_t distance = (int64_t)(value - tag((int)number));
    return distance == (int32_t)distance ? (int)number : -1;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *data)
{
    (void)space;
    struct imaginary_frame *frame = data;
    if (write || ++frame->read_count > MOST_READS)
        return -UNW_EINVAL;
    if (tag_near(address) < 0)
        return memory_word(frame->memory, address, value) ? 0 : -UNW_EINVAL;
    if (frame->load_count == MOST_LOADS)
        return -UNW_EINVAL;
    frame->loaded_from[frame->load_count] = address;
    *value = tag(REGISTER_COUNT + frame->load_count++);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *data)
{
    (void)space;
    const struct imaginary_frame *frame = data;
    int position = arch_register(number);
    if (write || position < 0)
        return -UNW_EBADREG;
    *value = position == REGISTER_PC ? frame->pc : tag(position);
    return 0;
}

static int find_information(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *information,
                            int need_rules, void *data)
{
    /* Version 1, and 4 bytes each for the pointer, the count and the offsets in the table. */
    enum { USUAL_ENCODINGS = 0x3b031b01 };
    struct imaginary_frame *frame = data;
    const struct module *module = frame->module;
    struct {
        uint32_t encodings, frames, count;
    } header;
    if (!memory_read(frame->memory, module->unwind_header, &header, sizeof header) ||
        header.encodings != USUAL_ENCODINGS)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = module->unwind_header,
                  .table_data = module->unwind_header + sizeof header,
                  .table_len = header.count},
    };
    int status = libunwind.search_table(space, pc, &table, information, need_rules, data);
    frame->has_information |= status >= 0;
    return status;
}

static void release_information(unw_addr_space_t space, unw_proc_info_t *information, void *data)
{
    (void)space, (void)information, (void)data;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind's signature
static int find_dynamic_information(unw_addr_space_t space, unw_word_t *address, void *data)
{
    (void)space, (void)address, (void)data;
    return -UNW_ENOINFO;
}

/* The recipe for a value that libunwind worked out. `caller_sp` is 0 while it is not known. */
static bool decode(const struct imaginary_frame *frame, uint64_t value, uint64_t caller_sp,
                   struct recipe *recipe)
{
    *recipe = (struct recipe){0};
    int number = tag_near(value);
    if (number >= REGISTER_COUNT) {
        int64_t addend = (int64_t)(value - tag(number));
        if (addend != (int16_t)addend)
            return false;
        *recipe = (struct recipe){.load = true, .addend = (int16_t)addend};
        value = frame->loaded_from[number - REGISTER_COUNT];
        number = tag_near(value);
    }
    if (number < 0 || (number >= REGISTER_COUNT && number != tag_near(caller_sp)))
        return false;
    recipe->base = number < REGISTER_COUNT ? number : REGISTER_CALLER_SP;
    recipe->offset = (int32_t)(value - (number < REGISTER_COUNT ? tag(number) : caller_sp));
    return true;
}

void cfi_derive(struct memory *memory, const struct module *module, uint64_t address,
                struct rule *rule)
{
    static unw_cursor_t cursor;
    struct imaginary_frame frame = {.memory = memory, .module = module, .pc = address};
    rule->kind = RULE_MISSING;
    if (!libunwind.space || !module->unwind_header ||
        libunwind.init_remote(&cursor, libunwind.space, &frame) < 0)
        return;
    in_libunwind = true;
    int stepped = libunwind.step(&cursor);
    in_libunwind = false;
    if (stepped < 0 || !frame.has_information)
        return;
    unw_word_t sp, pc, kept;
    if (stepped == 0) {
        rule->kind = RULE_OUTERMOST;
        return;
    }
    if (libunwind.get_reg(&cursor, UNW_REG_SP, &sp) < 0 || !decode(&frame, sp, 0, &rule->sp) ||
        libunwind.get_reg(&cursor, UNW_REG_IP, &pc) < 0 || !decode(&frame, pc, sp, &rule->pc))
        return;
    for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
        if (libunwind.get_reg(&cursor, KEPT_REGISTERS[i], &kept) < 0 ||
            !decode(&frame, kept, sp, &rule->kept[i]))
            rule->kept[i] = (struct recipe){.base = KEPT_REGISTERS[i]};
    rule->kind = RULE_STEP;
}

#ifdef STATIC_COLLECTOR

/* libunwind's way of reading its own process, which we never use, refers to these. They spare
 * linking libunwind.a, which would take over the program's exceptions. */
__attribute__((weak)) void _U_dyn_info_list_addr(void), UNW_ARCH_OBJ(setcontext)(void);
void _U_dyn_info_list_addr(void)
{
}
void UNW_ARCH_OBJ(setcontext)(void)
{
}

static bool load(void)
{
#define BIND(field, function) libunwind.field = function;
    LIBUNWIND_FUNCTIONS(BIND)
    return true;
}

#else

#define QUOTE(word) #word
#define QUOTE_VALUE(macro) QUOTE(macro)

/* In a namespace of its own, libunwind cannot take over the program's exceptions, and neither it
 * nor its liblzma can stand in for another version that the program loads later. */
static bool load(void)
{
    /* Before glibc 2.34, a second libpthread installs its handlers over the first one's. */
    struct kernel_sigaction cancel = signal_action(CANCEL_SIGNAL);
    struct kernel_sigaction set_id = signal_action(SAMPLING_SIGNAL);
    void *library = dlmopen(LM_ID_NEWLM, "$ORIGIN/libprofile-hpc-unwind.so", RTLD_NOW);
    signal_set_action(CANCEL_SIGNAL, &cancel);
    signal_set_action(SAMPLING_SIGNAL, &set_id);

    bool loaded = library;
#define BIND(field, function)                                                                      \
    loaded = loaded && (libunwind.field = dlsym(library, QUOTE_VALUE(function)));
    LIBUNWIND_FUNCTIONS(BIND)
    dlerror();
    return loaded;
}

#endif

bool cfi_start(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_information,
        .put_unwind_info = release_information,
        .get_dyn_info_list_addr = find_dynamic_information,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    if (!load() || !(libunwind.space = libunwind.create_addr_space(&accessors, 0)))
        return false;

    in_libunwind = true;
    libunwind.set_caching_policy(libunwind.space, UNW_CACHE_NONE);
    in_libunwind = false;
    return true;
}
