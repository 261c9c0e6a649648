#include "struct/cfg/jump_tables.h"

#include "common/containers/sorted.h"

enum {
    SEARCH_LIMIT = 4096, /* instructions looked at for one jump */
    DEPTH_LIMIT = 8,     /* operands of operands */
    NEARBY = 12,         /* how far before a jump its epilogue or range check can be */
    MAX_ENTRIES = 1 << 14,
    MAX_ROUNDS = 4,
};

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_ADDRESS, /* address */
    VALUE_INDEXED, /* address plus something unknown */
    VALUE_ENTRY,   /* address + (an entry of the table << shift) */
};

struct operand_value {
    uint64_t table; /* or the slot that an address was loaded from */
    uint64_t address;
    enum value_kind kind;
    uint8_t size, shift;
    bool is_signed;
};

struct operand_search {
    const struct code *code;
    unsigned budget;
    uint32_t *seen; /* for each instruction, the last `visit` that got there; NULL without edges */
    uint32_t visit;
};

static struct step step_at(const struct code *code, uint32_t index)
{
    uint64_t address = code->instructions[index].address;
    return code->binary->isa->step(binary_bytes(code->binary, address), address, code->binary->toc);
}

static void push_jumps_into(struct operand_search *search, uint32_t index, GArray *pending)
{
    const struct code *code = search->code;
    for (uint32_t e = code->first_into[index]; e != NONE; e = code_edge(code, e)->next_into)
        g_array_append_val(pending, code_edge(code, e)->from);
}

/* An instruction that sets a register on some path to `user`. For a table's address, which is all
 * that matters here, every path gives the same. */
static uint32_t find_definition(struct operand_search *search, uint32_t user, uint8_t number,
                                struct step *step)
{
    g_autoptr(GArray) pending = ARRAY_OF(uint32_t);
    search->visit++;
    for (uint32_t at = user, taken = 0; search->budget > 0; search->budget--) {
        if (search->seen && search->seen[at] != search->visit) {
            search->seen[at] = search->visit;
            push_jumps_into(search, at, pending);
        }
        if (at > 0 && code_continues(search->code, at - 1) &&
            !(search->seen && search->seen[at - 1] == search->visit))
            at--;
        else if (taken < pending->len)
            at = g_array_index(pending, uint32_t, taken++);
        else
            break;
        *step = step_at(search->code, at);
        if (step->kind != STEP_NOTHING && step->result == number)
            return at;
    }
    return NONE;
}

static struct operand_value add(struct operand_value base, struct operand_value index,
                                const struct step *step)
{
    if (index.kind == VALUE_ENTRY && base.kind == VALUE_ADDRESS) {
        index.address += base.address;
        index.shift += step->shift;
        index.is_signed |= step->is_signed;
        return index;
    }
    if (base.kind == VALUE_ENTRY && index.kind == VALUE_ADDRESS && step->shift == 0) {
        base.address += index.address;
        return base;
    }
    if (base.kind == VALUE_ADDRESS)
        return (struct operand_value){.kind = VALUE_INDEXED, .address = base.address};
    if (index.kind == VALUE_ADDRESS && step->shift == 0)
        return (struct operand_value){.kind = VALUE_INDEXED, .address = index.address};
    return (struct operand_value){.kind = VALUE_UNKNOWN};
}

static struct operand_value load(const struct elf_binary *binary, struct operand_value from,
                                 const struct step *step)
{
    if (from.kind == VALUE_INDEXED)
        return (struct operand_value){.kind = VALUE_ENTRY,
                                      .table = from.address,
                                      .size = step->size,
                                      .is_signed = step->is_signed || step->size == 4};
    if (from.kind != VALUE_ADDRESS || step->size != 8)
        return (struct operand_value){.kind = VALUE_UNKNOWN};
    struct cursor word = binary_bytes(binary, from.address);
    return (struct operand_value){
        .kind = VALUE_ADDRESS, .table = from.address, .address = cursor_fixed(&word, 8)};
}

static struct operand_value evaluate(struct operand_search *search, uint32_t at,
                                     const struct step *step, unsigned depth);

static struct operand_value value_of(struct operand_search *search, uint32_t user, uint8_t number,
                                     unsigned depth)
{
    struct step step;
    uint32_t at = depth < DEPTH_LIMIT ? find_definition(search, user, number, &step) : NONE;
    return at == NONE ? (struct operand_value){.kind = VALUE_UNKNOWN}
                      : evaluate(search, at, &step, depth + 1);
}

static struct operand_value evaluate(struct operand_search *search, uint32_t at,
                                     const struct step *step, unsigned depth)
{
    if (step->kind != STEP_SUM && step->kind != STEP_LOAD)
        return (struct operand_value){.kind = VALUE_UNKNOWN};
    bool only_scales = step->index != NO_REGISTER && step->offset == 0;
    struct operand_value sum = {.kind = only_scales ? VALUE_UNKNOWN : VALUE_ADDRESS};
    if (step->base != NO_REGISTER)
        sum = value_of(search, at, step->base, depth);
    if (step->index != NO_REGISTER) {
        /* A scaled index is worth a search only as an entry that is added to an address. */
        bool matters = step->shift == 0 || (step->kind == STEP_SUM && sum.kind == VALUE_ADDRESS);
        struct operand_value index = {.kind = VALUE_UNKNOWN};
        if (matters)
            index = value_of(search, at, step->index, depth);
        sum = add(sum, index, step);
    }
    sum.address += step->offset;
    return step->kind == STEP_LOAD ? load(search->code->binary, sum, step) : sum;
}

static struct operand_value target_of(struct operand_search *search, uint32_t jump)
{
    struct step step = step_at(search->code, jump);
    search->budget = SEARCH_LIMIT;
    return evaluate(search, jump, &step, 0);
}

uint64_t jump_table_slot(const struct code *code, uint32_t jump)
{
    struct operand_value target = target_of(&(struct operand_search){.code = code}, jump);
    return target.kind == VALUE_ADDRESS ? target.table : 0;
}

static bool follows_epilogue(const struct code *code, uint32_t jump)
{
    for (uint32_t at = jump; at > 0 && jump - at < NEARBY && code_continues(code, at - 1); at--) {
        enum control_flow flow = code->instructions[at - 1].flow;
        if (flow != FLOW_NEXT && flow != FLOW_PADDING)
            return flow == FLOW_EPILOGUE;
    }
    return false;
}

/* The number of entries that the range check before a jump lets through, or 0 without one. */
static uint64_t checked_count(const struct code *code, uint32_t jump)
{
    unsigned branches = 0;
    for (uint32_t at = jump, steps = 0; steps < 2 * NEARBY; steps++) {
        bool continues = at > 0 && code_continues(code, at - 1);
        if (code->first_into[at] != NONE &&
            (!continues || code->instructions[at - 1].flow == FLOW_PADDING))
            at = code_edge(code, code->first_into[at])->from;
        else if (continues)
            at--;
        enum control_flow flow = code->instructions[at].flow;
        branches += flow == FLOW_BRANCH || flow == FLOW_RETURN_IF;
        struct step step = step_at(code, at);
        if (branches == 1 && step.kind == STEP_COMPARE)
            return step.offset > 1 && step.offset < MAX_ENTRIES ? step.offset + 1 : 0;
    }
    return 0;
}

struct jump_table {
    struct operand_value value;
    uint32_t jump;
    bool is_connected;
};

/* Without a range check, a table ends at the next one, or at the first entry that is no valid
 * target. */
static bool connect_table(struct code *code, const struct jump_table *table, uint64_t next_table)
{
    const struct operand_value *value = &table->value;
    uint64_t checked = checked_count(code, table->jump);
    if (value->size == 0 || value->size > 8 || (!checked && value->size < 4))
        return false;
    uint64_t count = MIN(checked ?: MAX_ENTRIES, (next_table - value->table) / value->size);
    struct cursor entries = binary_bytes(code->binary, value->table);
    unsigned spare_bits = 64 - 8 * value->size;
    bool found = false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t entry = cursor_fixed(&entries, value->size);
        if (value->is_signed)
            entry = (int64_t)(entry << spare_bits) >> spare_bits;
        uint64_t target = value->address + (entry << value->shift % 64);
        uint32_t to = entries.failed ? NONE : code_at(code, target);
        if (to != NONE && code->instructions[to].address == target) {
            code_add_edge(code, table->jump, to);
            found = true;
        } else if (!checked) {
            break;
        }
    }
    return found;
}

/* Moves the jumps whose tables can be found by now from `jumps` to `tables`. */
static bool find_tables(struct operand_search *search, GArray *jumps, GArray *tables)
{
    guint known = tables->len;
    for (guint i = jumps->len; i-- > 0;) {
        uint32_t jump = g_array_index(jumps, uint32_t, i);
        struct jump_table table = {target_of(search, jump), jump, false};
        if (table.value.kind == VALUE_ENTRY)
            g_array_append_val(tables, table);
        if (table.value.kind == VALUE_ENTRY || table.value.kind == VALUE_ADDRESS)
            g_array_remove_index_fast(jumps, i);
    }
    sort_by_address(tables);
    return tables->len > known;
}

static void connect_tables(struct code *code, GArray *tables, GArray *unreadable)
{
    for (guint i = 0; i < tables->len; i++) {
        struct jump_table *table = &g_array_index(tables, struct jump_table, i);
        if (table->is_connected)
            continue;
        table->is_connected = true;
        /* An interpreter repeats one jump after each operation. Connecting all those jumps to the
         * first makes one loop. With edges of their own they would make a nested loop for each
         * operation. */
        size_t first = ARRAY_COUNT_BELOW(tables, struct jump_table, table->value.table);
        if (first < i) {
            code_add_edge(code, table->jump, g_array_index(tables, struct jump_table, first).jump);
            continue;
        }
        size_t next = ARRAY_COUNT_BELOW(tables, struct jump_table, table->value.table + 1);
        uint64_t end = next < tables->len
                           ? g_array_index(tables, struct jump_table, next).value.table
                           : UINT64_MAX;
        if (!connect_table(code, table, end))
            g_array_append_val(unreadable, table->jump);
    }
}

void jump_tables_connect(struct code *code)
{
    g_autoptr(GArray) jumps = ARRAY_OF(uint32_t);
    for (uint32_t i = 0; i < code->count; i++)
        if (code->instructions[i].flow == FLOW_COMPUTED_JUMP)
            g_array_append_val(jumps, i);
    if (jumps->len == 0)
        return;

    /* A switch inside a switch can be followed back only once the outer one has its edges. */
    g_autofree uint32_t *seen = g_new0(uint32_t, code->count);
    struct operand_search search = {.code = code, .seen = seen};
    g_autoptr(GArray) tables = ARRAY_OF(struct jump_table);
    g_autoptr(GArray) unreadable = ARRAY_OF(uint32_t);
    for (int round = 0; round < MAX_ROUNDS && find_tables(&search, jumps, tables); round++)
        connect_tables(code, tables, unreadable);

    g_array_append_vals(jumps, unreadable->data, unreadable->len);
    for (guint i = 0; i < jumps->len; i++)
        if (!follows_epilogue(code, g_array_index(jumps, uint32_t, i)))
            code_add_edge(code, g_array_index(jumps, uint32_t, i), code->count);
}
