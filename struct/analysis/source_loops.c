#include "struct/analysis/source_loops.h"

#include "struct/cfg/loops.h"
#include "struct/key_table.h"

enum { WIDTHS = 6 }; /* scalar, then 64 to 1024 bits */

/* What is gathered about a machine loop, from the instructions that are in no loop inside it. */
struct loop_version {
    struct source_position head;
    uint64_t head_rank;
    const struct loop_version *first_inner, *next;
    uint32_t source_loop;
    uint32_t first, end; /* its instructions in loop_finder.members */
    struct loop_facts facts;
    bool is_kernel; /* it holds neither calls nor loops */
    bool head_is_in_body;
};

struct loop_finder {
    const struct code *code;
    const struct origins *origins;
    const struct machine_loops *machine;
    struct loop_version *versions;
    uint32_t *members;
    bool *does_work; /* for each instruction in a loop: it computes, or touches memory */
    /* Of the kernels that work on a line, the one with the topmost head. */
    struct key_table kernel_of_line;
};

static void group_instructions(struct loop_finder *finder)
{
    const uint32_t *innermost = finder->machine->innermost;
    for (uint32_t i = 0; i < finder->code->count; i++)
        if (innermost[i] != NONE)
            finder->versions[innermost[i]].end++;
    for (uint32_t loop = 0, used = 0; loop < finder->machine->count; loop++) {
        struct loop_version *version = &finder->versions[loop];
        uint32_t size = version->end;
        *version =
            (struct loop_version){.head.call = NONE, .first = used, .end = used, .is_kernel = true};
        used += size;
    }
    for (uint32_t i = 0; i < finder->code->count; i++) {
        if (innermost[i] == NONE)
            continue;
        struct loop_version *version = &finder->versions[innermost[i]];
        finder->members[version->end++] = i;
        version->is_kernel &= finder->code->instructions[i].flow != FLOW_CALL;
    }
}

static unsigned heaviest(const uint32_t weights[WIDTHS])
{
    unsigned best = 0;
    for (unsigned width = 1; width < WIDTHS; width++)
        if (weights[width] && weights[width] >= weights[best])
            best = width;
    return best ? 32 << best : 0;
}

/* A loop's width is the one at which it does most of its arithmetic, or else moves most of its
 * data. */
static void count_facts(struct loop_finder *finder, struct loop_version *version,
                        const uint32_t *source_loop_of)
{
    const struct elf_binary *binary = finder->code->binary;
    struct loop_facts *sum = &version->facts;
    uint32_t flop[WIDTHS] = {0}, bytes[WIDTHS] = {0}, packed[WIDTHS] = {0};
    for (uint32_t member = version->first; member < version->end; member++) {
        uint32_t i = finder->members[member];
        if (source_loop_of && source_loop_of[i] != version->source_loop)
            continue;
        struct loop_facts facts =
            binary->isa->facts(binary_bytes(binary, finder->code->instructions[i].address));
        sum->instructions += facts.instructions;
        sum->flop += facts.flop;
        sum->divisions += facts.divisions;
        sum->loads += facts.loads;
        sum->stores += facts.stores;
        sum->bytes_loaded += facts.bytes_loaded;
        sum->bytes_stored += facts.bytes_stored;

        unsigned width =
            facts.vector_bits >= 64 ? MIN(g_bit_storage(facts.vector_bits / 64), WIDTHS - 1) : 0;
        flop[width] += facts.flop;
        bytes[width] += facts.bytes_loaded + facts.bytes_stored;
        packed[width] += width > 0;
        finder->does_work[i] = facts.flop || facts.loads || facts.stores;
    }
    sum->vector_bits = heaviest(sum->flop ? flop : sum->loads || sum->stores ? bytes : packed);
}

static void widen_call(const struct origins *origins, uint32_t *call, uint32_t other)
{
    *call = *call == NONE ? other : origins_common_call(origins, *call, other);
}

static bool holds_most(const struct loop_finder *finder, const struct loop_version *version,
                       uint32_t call)
{
    uint32_t inside = 0;
    for (uint32_t member = version->first; member < version->end; member++) {
        struct source_position place = finder->origins->places[finder->members[member]];
        inside += origins_lift(finder->origins, &place, call);
    }
    return 2 * inside > version->end - version->first;
}

/* A loop was written in the innermost call that holds its branches, its calls, the loops inside it
 * and most of the rest. It need not hold all of it, as compilers move some instructions into a loop
 * from outside. */
static void find_call(const struct loop_finder *finder, struct loop_version *version)
{
    const struct origins *origins = finder->origins;
    uint32_t *call = &version->head.call;
    for (uint32_t member = version->first; member < version->end; member++) {
        uint32_t i = finder->members[member];
        if (origins->places[i].line &&
            (finder->machine->controls[i] || finder->code->instructions[i].flow == FLOW_CALL))
            widen_call(origins, call, origins->places[i].call);
    }
    if (*call == NONE)
        *call = version->first < version->end
                    ? origins->places[finder->members[version->first]].call
                    : 0;
    while (*call != 0 && !holds_most(finder, version, *call))
        *call = origins_call(origins, *call)->site.call;
}

/* The head is the topmost line among the branches that control the loop, or without such branches
 * among all that it holds. Lines from outside the function's text come last. */
static void offer_head(const struct loop_finder *finder, struct loop_version *version,
                       struct source_position place, bool controls)
{
    if (!origins_lift(finder->origins, &place, version->head.call) || !place.line)
        return;
    const struct definition *function = &origins_call(finder->origins, place.call)->callee;
    bool is_foreign = place.file != function->file || place.line < function->line;
    uint64_t rank = (uint64_t)(2 * !controls + is_foreign) << 32 | place.line;
    if (!version->head.line || rank < version->head_rank) {
        version->head_rank = rank;
        version->head = place;
    }
}

static void find_line(const struct loop_finder *finder, struct loop_version *version)
{
    for (uint32_t member = version->first; member < version->end; member++) {
        uint32_t i = finder->members[member];
        offer_head(finder, version, finder->origins->places[i], finder->machine->controls[i]);
    }
    /* The compiler's jump threading can make two loops of one, of which the inner has the loop's
     * branch. */
    for (const struct loop_version *inner = version->first_inner; inner; inner = inner->next)
        offer_head(finder, version, inner->head, false);
}

static struct scope_key key_of(struct source_position place)
{
    return (struct scope_key){place.call, place.line, place.file, NULL};
}

static const struct loop_version *kernel_at(const struct loop_finder *finder,
                                            struct source_position place)
{
    uint32_t kernel = key_table_get(&finder->kernel_of_line, key_of(place));
    return kernel == NONE ? NULL : &finder->versions[kernel];
}

/* The line in a kernel's own text on which one of its instructions does work, or 0. */
static uint32_t working_line(const struct loop_finder *finder, const struct loop_version *kernel,
                             uint32_t member)
{
    uint32_t i = finder->members[member];
    struct source_position place = finder->origins->places[i];
    bool counts = finder->does_work[i] &&
                  origins_lift(finder->origins, &place, kernel->head.call) &&
                  place.file == kernel->head.file &&
                  place.line >= origins_call(finder->origins, place.call)->callee.line;
    return counts ? place.line : 0;
}

/* Moves a head to a statement above it in its function, or at or above that function's call. */
static bool move_head_to(const struct origins *origins, struct source_position *head,
                         struct source_position statement)
{
    for (struct source_position at = *head;; at = origins_call(origins, at.call)->site) {
        bool is_above = statement.line < at.line + (at.call != head->call);
        if (statement.file == at.file && is_above &&
            statement.line > origins_call(origins, at.call)->callee.line) {
            *head = (struct source_position){at.call, statement.line, at.file};
            return true;
        }
        if (at.call == 0)
            return false;
    }
}

/* The last statement of an iteration is the loop's own test. Those that begin at the first
 * instruction can belong to what comes before the loop. */
static bool move_head_to_test(const struct loop_finder *finder, struct loop_version *kernel)
{
    const struct instruction *instructions = finder->code->instructions;
    g_autoptr(GArray) statements = origins_statements(
        finder->origins, instructions[finder->members[kernel->first]].address + 1,
        instructions[finder->members[kernel->end - 1]].address + 1);
    for (guint i = statements->len; i-- > 0;)
        if (move_head_to(finder->origins, &kernel->head,
                         g_array_index(statements, struct source_position, i)))
            return true;
    return false;
}

/* GCC can give a vector loop's branch no line, so that it seems part of the last statement, even
 * of an inlined one. The line table still marks the test, though not in Fortran. There the head is
 * put at the top of the body, unless merge_versions finds a version that has the test's line. */
static void correct_vector_head(const struct loop_finder *finder, struct loop_version *kernel)
{
    uint32_t top = kernel->head.line;
    for (uint32_t member = kernel->first; member < kernel->end; member++) {
        uint32_t line = working_line(finder, kernel, member);
        kernel->head_is_in_body |= line && line == kernel->head.line;
        top = line ? MIN(top, line) : top;
    }
    if (!kernel->head_is_in_body)
        return;
    kernel->head.line = top;
    /* Other code can lie between the parts of a loop that is not in one piece. */
    bool is_one_piece = finder->members[kernel->end - 1] - finder->members[kernel->first] <
                        kernel->end - kernel->first;
    if (is_one_piece && move_head_to_test(finder, kernel))
        kernel->head_is_in_body = false;
}

static void examine_kernel(struct loop_finder *finder, struct loop_version *kernel)
{
    count_facts(finder, kernel, NULL);
    if (kernel->facts.vector_bits)
        correct_vector_head(finder, kernel);
    for (uint32_t member = kernel->first; kernel->head.line && member < kernel->end; member++) {
        struct source_position place = {kernel->head.call, working_line(finder, kernel, member),
                                        kernel->head.file};
        const struct loop_version *other = kernel_at(finder, place);
        if (place.line >= kernel->head.line && (!other || other->head.line > kernel->head.line))
            key_table_set(&finder->kernel_of_line, key_of(place), kernel - finder->versions);
    }
}

static void examine_versions(struct loop_finder *finder)
{
    group_instructions(finder);
    for (uint32_t loop = finder->machine->count; loop-- > 0;) {
        struct loop_version *version = &finder->versions[loop];
        find_call(finder, version);
        find_line(finder, version);
        if (version->is_kernel)
            examine_kernel(finder, version);
        uint32_t parent = finder->machine->loops[loop].parent;
        if (parent == NONE)
            continue;
        struct loop_version *outer = &finder->versions[parent];
        widen_call(finder->origins, &outer->head.call, version->head.call);
        outer->is_kernel = false;
        version->next = outer->first_inner;
        outer->first_inner = version;
    }
}

static bool is_wider(const struct loop_facts *a, const struct loop_facts *b)
{
    if (a->vector_bits != b->vector_bits)
        return a->vector_bits > b->vector_bits;
    return a->flop != b->flop ? a->flop > b->flop : a->instructions > b->instructions;
}

static void take_facts_if_wider(const struct loop_finder *finder, uint32_t version,
                                struct source_loop *loop)
{
    if (!is_wider(&finder->versions[version].facts, &loop->facts))
        return;
    loop->facts = finder->versions[version].facts;
    loop->address = finder->code->instructions[finder->machine->loops[version].head].address;
}

static bool encloses(const struct source_loops *found, uint32_t outer, uint32_t inner)
{
    while (inner != NONE && inner != outer)
        inner = found->loops[inner].parent;
    return inner == outer;
}

/* A version can stand further out than its loop does, as in an iteration that was peeled off the
 * loop around it. So the deepest of the versions' parents is the parent. */
static void merge_versions(struct loop_finder *finder, struct source_loops *found)
{
    __attribute__((cleanup(key_table_free))) struct key_table known = {0};
    for (uint32_t i = 0; i < finder->machine->count; i++) {
        const struct machine_loop *machine = &finder->machine->loops[i];
        struct loop_version *version = &finder->versions[i];
        uint32_t parent =
            machine->parent == NONE ? NONE : finder->versions[machine->parent].source_loop;
        if (version->head_is_in_body)
            version->head = kernel_at(finder, version->head)->head;
        struct source_loop own = {version->head, parent,
                                  .address = finder->code->instructions[machine->head].address};

        uint32_t index = version->head.line ? key_table_get(&known, key_of(version->head)) : NONE;
        if (index == NONE) {
            index = key_table_set(&known, key_of(version->head), found->count++);
            found->loops[index] = own;
        }
        version->source_loop = index;
        struct source_loop *loop = &found->loops[index];
        if (encloses(found, loop->parent, parent) && !encloses(found, index, parent))
            loop->parent = parent;
        take_facts_if_wider(finder, i, loop);
    }
}

/* The first and last few iterations of a numerical loop are often straight code. It is known by
 * its lines, which are those of the loop's body. */
static void adopt_peeled_code(const struct loop_finder *finder, struct source_loops *found)
{
    for (uint32_t i = 0; finder->kernel_of_line.keys.count && i < finder->code->count; i++) {
        enum control_flow flow = finder->code->instructions[i].flow;
        uint32_t machine = finder->machine->innermost[i];
        if (flow == FLOW_CALL || flow == FLOW_FATAL_CALL ||
            (machine != NONE && finder->versions[machine].is_kernel))
            continue;
        for (struct source_position place = finder->origins->places[i];;
             place = origins_call(finder->origins, place.call)->site) {
            const struct loop_version *kernel = kernel_at(finder, place);
            const struct loop_facts *facts =
                kernel ? &found->loops[kernel->source_loop].facts : NULL;
            if (facts && (facts->flop || facts->vector_bits) &&
                encloses(found, found->innermost[i], kernel->source_loop))
                found->innermost[i] = kernel->source_loop;
            if (place.call == 0)
                break;
        }
    }
}

/* Counts the loops that are not kernels. It runs after adopt_peeled_code, so that it leaves out the
 * instructions which that gave to a kernel. */
static void count_other_loops(struct loop_finder *finder, struct source_loops *found)
{
    for (uint32_t i = 0; i < finder->machine->count; i++) {
        if (finder->versions[i].is_kernel)
            continue;
        count_facts(finder, &finder->versions[i], found->innermost);
        take_facts_if_wider(finder, i, &found->loops[finder->versions[i].source_loop]);
    }
}

struct source_loops source_loops_find(struct code *code, const struct origins *origins)
{
    struct source_loops found = {0};
    AUTO_MACHINE_LOOPS machine = machine_loops_find(code);
    if (machine.count == 0)
        return found;

    g_autofree struct loop_version *versions = g_new0(struct loop_version, machine.count);
    g_autofree uint32_t *members = g_new(uint32_t, code->count);
    g_autofree bool *does_work = g_new(bool, code->count);
    struct loop_finder finder = {code,     origins, &machine,
                                 versions, members, .does_work = does_work};
    examine_versions(&finder);

    found.loops = g_new0(struct source_loop, machine.count);
    merge_versions(&finder, &found);
    found.innermost = g_new(uint32_t, code->count);
    for (uint32_t i = 0; i < code->count; i++)
        found.innermost[i] =
            machine.innermost[i] == NONE ? NONE : versions[machine.innermost[i]].source_loop;
    adopt_peeled_code(&finder, &found);
    count_other_loops(&finder, &found);
    key_table_free(&finder.kernel_of_line);
    return found;
}

void source_loops_free(struct source_loops *loops)
{
    g_free(loops->loops);
    g_free(loops->innermost);
}
