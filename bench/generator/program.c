#include "bench/generator/program.h"

#include "common/database/database_format.h"
#include "common/files/blocks.h"
#include "common/format/layout.h"
#include "struct/structure.h"

const struct node_module program_modules[MODULE_END] = {
    [MODULE_APP] = {"/opt/hydra/bin/hydra", "a1a1a1a1"},
    [MODULE_MPI] = {"/usr/lib64/libmpi.so.40", "b2b2b2b2"},
    [MODULE_BLAS] = {"/usr/lib64/libopenblas.so.0", "c3c3c3c3"},
    [MODULE_LIBC] = {"/usr/lib64/libc.so.6", "d4d4d4d4"},
};

/* Every function of the application has this shape. Each line is LINE_BYTES of code. */
static const char *const function_text[] = {
    "{",
    "    auto &cells = mesh.cells(level);",
    "    prepare(cells, state);",
    "    for (int k = 0; k < cells.depth(); k++) {",
    "        const double weight = cells.weight(k);",
    "        for (int i = 0; i < cells.width(); i++) {",
    "            double flux = limiter(state[i], state[i + 1]);",
    "            state[i] += weight * flux / cells.volume(i, k);",
    "        }",
    "        update(cells, k);",
    "    }",
    "    finish(cells, state);",
    "}",
};
enum {
    LINES = G_N_ELEMENTS(function_text),
    OUTER_LOOP = 3,
    INNER_LOOP = 5,
    INLINED_LINE = 6,
    INNER_END = 8,
    OUTER_END = 10,
    LINE_BYTES = 32,
    FUNCTION_BYTES = 1024,
    FILE_FUNCTIONS = 40,
    LEAVES_PER_CALL = 8,
    CONTEXTS_PER_CALL = 10,
    DEEPEST = 32,
    DEEPEST_RECURSION = 1000,
};

enum { MPI_CALLS = 4, MPI_WAIT = MPI_CALLS, MPI_PROGRESS };
static const char *const library_functions[MODULE_END][8] = {
    [MODULE_MPI] = {"PMPI_Allreduce", "PMPI_Waitall", "PMPI_Barrier", "PMPI_Recv",
                    "ompi_request_default_wait", "opal_progress"},
    [MODULE_BLAS] = {"dgemm_", "ddot_", "daxpy_"},
    [MODULE_LIBC] = {"__libc_start_main", "start_thread", "memcpy", "write", "malloc"},
};

uint64_t program_address_of(uint32_t function, uint32_t line)
{
    return (uint64_t)(function + 1) * FUNCTION_BYTES + (uint64_t)line * LINE_BYTES;
}

struct inventor {
    struct program *program;
    GRand *random;
    bool is_deep, is_wide;
};

static uint32_t below(struct inventor *inventor, uint32_t limit)
{
    return g_rand_int_range(inventor->random, 0, (int32_t)limit);
}

static uint32_t add_frame(struct program *program, uint32_t parent, uint32_t module,
                          uint64_t address)
{
    struct node_context frame = {parent, module, address};
    g_array_append_val(program->frames, frame);
    return program->frames->len - 1;
}

static void add_leaf(struct program *program, enum activity activity, uint32_t parent,
                     uint32_t module, uint64_t address)
{
    uint32_t leaf = add_frame(program, parent, module, address);
    g_array_append_val(program->leaves[activity], leaf);
}

static void add_wait(struct inventor *inventor, uint32_t caller)
{
    struct program *program = inventor->program;
    caller =
        add_frame(program, caller, MODULE_MPI, program_address_of(below(inventor, MPI_CALLS), 0));
    caller = add_frame(program, caller, MODULE_MPI, program_address_of(MPI_WAIT, 0));
    add_leaf(program, MAIN_WAITS, caller, MODULE_MPI, program_address_of(MPI_PROGRESS, 0));
}

/* How many of the calls that are left go to one callee. */
static uint32_t next_share(struct inventor *inventor, uint32_t left, unsigned depth)
{
    if (inventor->is_wide || depth + 1 == (inventor->is_deep ? DEEPEST_RECURSION : DEEPEST))
        return 1;
    return inventor->is_deep && below(inventor, 50) ? left : 1 + below(inventor, left);
}

/* Adds a call of `function` and `calls` - 1 more beneath it. */
// NOLINTNEXTLINE(misc-no-recursion): next_share bounds it
static void add_calls(struct inventor *inventor, enum activity activity, uint32_t caller,
                      uint32_t function, uint32_t calls, unsigned depth)
{
    static const uint32_t call_lines[] = {2, 9, 9, 11};
    struct program *program = inventor->program;
    for (unsigned i = 0; i < LEAVES_PER_CALL; i++) {
        uint32_t line = i % 2 ? INLINED_LINE + below(inventor, 2) : 1 + below(inventor, LINES - 2);
        add_leaf(program, activity, caller, MODULE_APP,
                 program_address_of(function, line) + 4ULL * i);
    }
    uint32_t library = below(inventor, 16);
    bool waits = activity == MAIN_COMPUTES && (library == 0 || depth == 0);
    if (waits || library < 3) {
        uint32_t site = add_frame(program, caller, MODULE_APP, program_address_of(function, 11));
        if (waits)
            add_wait(inventor, site);
        else
            add_leaf(program, activity, site, library == 1 ? MODULE_BLAS : MODULE_LIBC,
                     program_address_of(library == 1 ? below(inventor, 3) : MEMCPY, 0));
    }
    for (uint32_t left = calls - 1, share; left; left -= share) {
        share = next_share(inventor, left, depth);
        uint64_t address = program_address_of(function, call_lines[below(inventor, 4)]);
        add_calls(inventor, activity, add_frame(program, caller, MODULE_APP, address),
                  1 + below(inventor, inventor->is_deep ? 2 : program->function_count - 1), share,
                  depth + 1);
    }
}

void program_invent(struct program *program, uint32_t context_count, const char *shape,
                    GRand *random)
{
    uint32_t calls = MAX(context_count / CONTEXTS_PER_CALL, 4);
    program->function_count = 20 + MIN(calls / 4, 20000);
    program->frames = g_array_new(false, true, sizeof(struct node_context));
    g_array_set_size(program->frames, 1);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        program->leaves[activity] = g_array_new(false, false, sizeof(uint32_t));

    struct inventor inventor = {.program = program,
                                .random = random,
                                .is_deep = g_strcmp0(shape, "deep") == 0,
                                .is_wide = g_strcmp0(shape, "wide") == 0};
    uint32_t caller = add_frame(program, ROOT_CONTEXT, NAMED_MODULE, FRAME_MAIN_THREAD);
    caller = add_frame(program, caller, MODULE_LIBC, program_address_of(START_MAIN, 0));
    add_calls(&inventor, MAIN_COMPUTES, caller, 0, calls / 4, 0);
    uint32_t worker = add_frame(program, ROOT_CONTEXT, NAMED_MODULE, FRAME_THREAD);
    worker = add_frame(program, worker, MODULE_LIBC, program_address_of(START_THREAD, 0));
    add_calls(&inventor, WORKER_COMPUTES, worker, 1, calls - calls / 4, 0);
}

void program_clear(struct program *program)
{
    g_array_unref(program->frames);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        g_array_unref(program->leaves[activity]);
}

static char *function_name(uint32_t function)
{
    static const char *const parts[] = {"mesh", "hydro", "eos", "transport", "amr", "linear", "io"};
    static const char *const types[] = {
        "Patch",
        "Solver<double, 3>",
        "Stencil<hydra::Layout::SoA, 27>",
        "Table",
        "Halo",
        "Operator<hydra::mesh::Field<double, std::allocator<double> >, 2>"};
    static const char *const verbs[] = {"advance", "compute_flux", "apply",       "smooth",
                                        "pack",    "interpolate",  "restrict_to", "refine",
                                        "lookup",  "sweep",        "residual"};
    if (function == 0)
        return g_strdup("main");
    return g_strdup_printf("hydra::%s::%s::%s_%u", parts[function / FILE_FUNCTIONS % 7],
                           types[function % 6], verbs[function % 11], function / 66);
}

static char *file_name(uint32_t function)
{
    return g_strdup_printf("/opt/hydra/src/unit%u.cc", function / FILE_FUNCTIONS);
}

static void describe_function(struct structure *structure, uint32_t function)
{
    g_autofree char *name = function_name(function), *path = file_name(function);
    struct scope scope = {.kind = SCOPE_FUNCTION,
                          .name = structure_intern(structure, name),
                          .file = structure_intern(structure, path),
                          .line = 1 + function % FILE_FUNCTIONS * (LINES + 2),
                          .address = program_address_of(function, 0)};
    uint32_t around = structure_add_scope(structure, NO_SCOPE, scope);
    for (uint32_t line = 0; line < LINES; line++) {
        struct scope inner = {
            .kind = SCOPE_LINE, .file = scope.file, .line = scope.line + 1 + line};
        if (line == OUTER_LOOP || line == INNER_LOOP) {
            struct scope loop = inner;
            loop.kind = SCOPE_LOOP;
            loop.address = program_address_of(function, line);
            loop.loop = (struct loop_facts){24, function % 3 * 128, 12, function % 2, 4, 1, 64, 16};
            around = structure_add_scope(structure, around, loop);
        }
        uint32_t innermost = structure_add_scope(structure, around, inner);
        if (line == INLINED_LINE) {
            struct scope inlined = {SCOPE_INLINE, "hydra::limiter", "/opt/hydra/src/limiter.h",
                                    .line = 12};
            innermost = structure_add_scope(structure, innermost, inlined);
            inner = (struct scope){.kind = SCOPE_LINE, .file = inlined.file, .line = 14};
            innermost = structure_add_scope(structure, innermost, inner);
        }
        structure_add_span(structure, program_address_of(function, line), LINE_BYTES, innermost);
        if (line == INNER_END || line == OUTER_END)
            around = structure_parent(structure, around);
    }
}

static bool save_structures(const struct program *program, const char *directory,
                            struct error *error)
{
    g_autoptr(GPtrArray) structures =
        g_ptr_array_new_with_free_func((GDestroyNotify)structure_free);
    for (uint32_t module = MODULE_APP; module < MODULE_END; module++) {
        struct structure *structure = structure_new();
        structure->id = g_strdup(program_modules[module].id);
        g_ptr_array_add(structures, structure);
        for (uint32_t f = 0; module == MODULE_APP && f < program->function_count; f++)
            describe_function(structure, f);
        for (uint32_t f = 0; library_functions[module][f]; f++) {
            struct scope scope = {.kind = SCOPE_FUNCTION,
                                  .name = library_functions[module][f],
                                  .address = program_address_of(f, 0)};
            structure_add_span(structure, scope.address, FUNCTION_BYTES,
                               structure_add_scope(structure, NO_SCOPE, scope));
        }
    }
    g_autofree char *path = g_build_filename(directory, RESULT_STRUCTURE, NULL);
    return structures_save((struct structure **)structures->pdata, structures->len, path, error);
}

static bool save_sources(const struct program *program, const char *directory, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, RESULT_SOURCES, NULL);
    g_autoptr(BlockWriter) writer = blocks_create(path, SOURCES_KIND, &(struct readers){0}, error);
    if (!writer)
        return false;
    AUTO_BUFFER payload = {0};
    for (uint32_t first = 0; first < program->function_count; first += FILE_FUNCTIONS) {
        g_autoptr(GString) text = g_string_new("");
        for (uint32_t f = first; f < first + FILE_FUNCTIONS; f++) {
            g_autofree char *name = function_name(f);
            g_string_append_printf(text, "void %s(Mesh &mesh, State &state, int level)\n", name);
            for (uint32_t line = 0; line < LINES; line++)
                g_string_append_printf(text, "%s\n", function_text[line]);
            g_string_append_c(text, '\n');
        }
        g_autofree char *file = file_name(first);
        buffer_put(&payload, text->str, text->len);
        block_writer_put(writer, SOURCE_TEXT, database_source_key(file), &payload);
    }
    return blocks_seal(writer, error);
}

bool program_save(const struct program *program, const char *directory, struct error *error)
{
    return save_structures(program, directory, error) && save_sources(program, directory, error);
}
