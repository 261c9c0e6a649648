/* Cuts a binary's code into regions, from its symbols and its unwind table. */
#include <string.h>

#include "common/containers/sorted.h"
#include "struct/elf/marks.h"

/* Gaps are cut into pieces of this size. Otherwise one sample in a binary without any tables would
 * have all its code decoded. */
enum { MAX_GAP = 1 << 18 };

struct stretch {
    uint64_t start, end;
};

static void add_stretch(const struct elf_binary *binary, GArray *code, uint64_t start,
                        uint64_t size)
{
    struct cursor bytes = binary_bytes(binary, start);
    struct stretch stretch = {start, start + MIN(size, cursor_left(&bytes))};
    if (stretch.start < stretch.end)
        g_array_append_val(code, stretch);
}

static GArray *find_code(const struct elf_binary *binary)
{
    GArray *code = ARRAY_OF(struct stretch);
    for (struct section section = {0}; elf_file_next_section(binary->file, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR && section.header.sh_type != SHT_NOBITS)
            add_stretch(binary, code, section.header.sh_addr, section.header.sh_size);

    bool has_sections = code->len > 0;
    for (guint i = 0; i < binary->segments->len && !has_sections; i++) {
        const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            add_stretch(binary, code, segment->p_vaddr, segment->p_filesz);
    }
    sort_by_address(code);
    return code;
}

/* The name that a programmer would write: malloc over __libc_malloc, MPI_Send over PMPI_Send. */
static bool is_better_name(const struct mark *a, const struct mark *b)
{
    if (a->kind != b->kind)
        return a->kind > b->kind;
    if (a->is_local != b->is_local)
        return b->is_local;
    size_t a_hidden = strspn(a->symbol, "_"), b_hidden = strspn(b->symbol, "_");
    if (a_hidden != b_hidden)
        return a_hidden < b_hidden;
    size_t a_length = strcspn(a->symbol, "@"), b_length = strcspn(b->symbol, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->symbol, b->symbol) < 0;
}

/* The best of the marks at one address, for each purpose. Any but `first` can be NULL. */
struct evidence {
    const struct mark *first, *name, *size, *unwind;
    enum mark_kind kind;
};

static struct evidence choose_marks(const struct mark **next, const struct mark *end)
{
    struct evidence best = {.first = *next};
    for (; *next < end && (*next)->start == best.first->start; ++*next) {
        const struct mark *mark = *next;
        best.kind = MAX(best.kind, mark->kind);
        if (mark->size && (!best.size || mark->kind > best.size->kind ||
                           (mark->kind == best.size->kind && mark->size > best.size->size)))
            best.size = mark;
        if (mark->kind == MARK_UNWIND_ENTRY)
            best.unwind = mark;
        else if (mark->symbol && (!best.name || is_better_name(mark, best.name)))
            best.name = mark;
    }
    return best;
}

struct cold_part {
    uint64_t start, hot_start;
};

struct cutter {
    GArray *regions;
    GArray *cold_parts;
    uint64_t covered;     /* the end of the last region */
    enum mark_kind bound; /* the kind of mark that gave that end */
};

static void add_region(struct cutter *cutter, struct code_region region)
{
    region.hot = cutter->regions->len;
    region.cold = NONE;
    g_array_append_val(cutter->regions, region);
    cutter->covered = region.end;
}

/* Makes the regions end exactly at `address`. */
static void cut_at(struct cutter *cutter, uint64_t address)
{
    while (address > cutter->covered) {
        uint64_t end = cutter->covered + MIN(address - cutter->covered, MAX_GAP);
        add_region(cutter,
                   (struct code_region){.start = cutter->covered, .end = end, .is_gap = true});
    }
    if (address < cutter->covered)
        g_array_index(cutter->regions, struct code_region, cutter->regions->len - 1).end = address;
}

/* Compilers put a cold part's unwind entry straight after its function's. Without a symbol, it is
 * known by starting inside a frame, and by lying lower, where the linker gathers cold code. */
static bool is_cold_part(const struct evidence *evidence)
{
    const struct mark *unwind = evidence->unwind;
    if (!unwind || evidence->kind == MARK_STUB)
        return false;
    if (evidence->name)
        return g_str_has_suffix(evidence->name->symbol, ".cold");
    return unwind->begins_in_frame && unwind->start < unwind->previous;
}

static void begin_region(struct cutter *cutter, const struct evidence *evidence, uint64_t limit)
{
    uint64_t start = evidence->first->start;
    bool overrules = cutter->bound == MARK_LABEL ||
                     (cutter->bound == MARK_UNWIND_ENTRY && evidence->kind >= MARK_FUNCTION);
    if (start < cutter->covered && !overrules)
        return;
    cut_at(cutter, start);
    add_region(cutter,
               (struct code_region){
                   .start = start,
                   .end = evidence->size ? start + MIN(evidence->size->size, limit - start) : limit,
                   .symbol = evidence->name ? evidence->name->symbol : NULL,
                   .is_stub = evidence->kind == MARK_STUB,
               });
    cutter->bound = evidence->size ? evidence->size->kind : MARK_LABEL;
    if (is_cold_part(evidence)) {
        struct cold_part part = {start, evidence->unwind->previous};
        g_array_append_val(cutter->cold_parts, part);
    }
}

static void cut_stretch(struct cutter *cutter, const struct stretch *stretch, const GArray *marks)
{
    if (stretch->start < cutter->covered)
        return;
    cutter->covered = stretch->start;
    size_t first = ARRAY_COUNT_BELOW(marks, struct mark, stretch->start);
    size_t last = ARRAY_COUNT_BELOW(marks, struct mark, stretch->end);
    if (first < last) {
        const struct mark *next = &g_array_index(marks, struct mark, first);
        for (const struct mark *end = next + (last - first); next < end;) {
            struct evidence evidence = choose_marks(&next, end);
            begin_region(cutter, &evidence, stretch->end);
        }
    }
    cut_at(cutter, stretch->end);
}

static void join_cold_part(struct elf_binary *binary, const struct cold_part *part)
{
    uint32_t cold = binary_region_at(binary, part->start);
    uint32_t hot = binary_region_at(binary, part->hot_start);
    if (hot == NONE || hot == cold)
        return;
    struct code_region *function = binary_region(binary, hot);
    if (function->start == part->hot_start && function->hot == hot && function->cold == NONE &&
        !function->is_stub && binary_region(binary, cold)->cold == NONE) {
        function->cold = cold;
        binary_region(binary, cold)->hot = hot;
    }
}

void binary_find_regions(struct elf_binary *binary)
{
    g_autoptr(GArray) marks = ARRAY_OF(struct mark);
    marks_from_symbols(binary, marks);
    marks_from_unwind_table(binary, marks);
    sort_by_address(marks);

    g_autoptr(GArray) code = find_code(binary);
    g_autoptr(GArray) cold_parts = ARRAY_OF(struct cold_part);
    struct cutter cutter = {.regions = binary->regions, .cold_parts = cold_parts};
    for (guint i = 0; i < code->len; i++)
        cut_stretch(&cutter, &g_array_index(code, struct stretch, i), marks);
    for (guint i = 0; i < cold_parts->len; i++)
        join_cold_part(binary, &g_array_index(cold_parts, struct cold_part, i));
}
