#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>

#include "common/containers/sorted.h"
#include "common/util/binary_id.h"
#include "struct/names.h"
#include "struct/sources.h"
#include "struct/struct.h"

#define SELF "/proc/self/exe"

static __attribute__((noinline)) int landmark(int value)
{
    return value * 3;
}

static int take_bias(struct dl_phdr_info *module, size_t size, void *bias)
{
    (void)size;
    *(uint64_t *)bias = module->dlpi_addr;
    return 1;
}

static uint64_t landmark_address(void)
{
    uint64_t bias = 0;
    dl_iterate_phdr(take_bias, &bias);
    return (uintptr_t)landmark - bias;
}

static char *id_of(const char *path)
{
    char id[BINARY_ID_SIZE];
    int fd = open(path, O_RDONLY);
    assert_true(binary_id(fd, id));
    close(fd);
    return g_strdup(id);
}

static void write_file(const char *path, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(directory, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static const char *function_at(const struct structure *structure, uint64_t address)
{
    uint32_t scope = structure_find(structure, address);
    assert_int_not_equal(scope, NO_SCOPE);
    while (structure_parent(structure, scope) != NO_SCOPE)
        scope = structure_parent(structure, scope);
    return structure_scope(structure, scope)->name;
}

/* `reason` is part of the warning, or NULL if the binary is to be found. */
static void check_request(const char *path, const char *id, const char *copy, const char *reason)
{
    uint64_t address = landmark_address();
    struct binary_request request = {
        .path = path, .id = id, .copy = copy, .addresses = &address, .address_count = 1};
    structure_analyse(&request, 1);
    g_autofree char *nameless = g_strdup_printf("%s+0x%" PRIx64, path, address);
    assert_string_equal(function_at(request.structure, address), reason ? nameless : "landmark");
    assert_string_equal(structure_id(request.structure), id);
    assert_int_equal(structure_find(request.structure, address + 1), NO_SCOPE);
    if (reason)
        assert_contains(structure_warning(request.structure), reason);
    else
        assert_null(structure_warning(request.structure));
    structure_free(request.structure);
}

static void only_the_binary_that_ran_gives_names(void **state)
{
    (void)state;
    g_autofree char *id = id_of(SELF);
    check_request(SELF, id, NULL, NULL);
    check_request("app", id, NULL, "No such file");
    check_request("app", id, SELF, NULL);
    assert_int_equal(symlink("/bin/sh", "app"), 0);
    check_request("app", id, NULL, "has changed since the run");
    check_request("app", id, "/bin/sh", "has changed since the run");
    check_request("app", "", NULL, "could not be identified");
    check_request("app", id, SELF, NULL);
    check_request(SELF, id, "/bin/sh", NULL);
}

static void a_file_without_a_build_id_is_known_by_its_content(void **state)
{
    (void)state;
    write_file("empty", "");
    g_autofree char *id = id_of("empty");
    assert_string_equal(id, "xxh-99aa06d3014798d86001c324468d497f"); /* xxHash's own test vector */
    char none[BINARY_ID_SIZE];
    assert_false(binary_id(-1, none));
}

static void assert_same_structure(const struct structure *a, const struct structure *b)
{
    assert_string_equal(structure_id(a), structure_id(b));
    assert_true(g_strcmp0(structure_warning(a), structure_warning(b)) == 0);
    assert_int_equal(structure_scope_count(a), structure_scope_count(b));
    for (uint32_t i = 0; i < structure_scope_count(a); i++) {
        const struct scope *left = structure_scope(a, i), *right = structure_scope(b, i);
        assert_true(left->kind == right->kind && left->line == right->line &&
                    left->address == right->address);
        assert_string_equal(left->name, right->name);
        assert_string_equal(left->file, right->file);
        assert_memory_equal(&left->loop, &right->loop, sizeof left->loop);
        assert_int_equal(structure_parent(a, i), structure_parent(b, i));
    }
    for (uint64_t address = 0; address < 1 << 21; address += 7)
        assert_int_equal(structure_find(a, address), structure_find(b, address));
}

static int take_libc(struct dl_phdr_info *module, size_t size, void *path)
{
    (void)size;
    *(const char **)path = module->dlpi_name;
    return strstr(module->dlpi_name, "/libc.so") != NULL;
}

static void structures_come_back_from_a_file(void **state)
{
    (void)state;
    const uint64_t addresses[] = {0, 7, UINT64_MAX};
    struct binary_request requests[] = {
        {.path = SELF}, {.path = "gone", .id = "12ab", .addresses = addresses, .address_count = 3}};
    dl_iterate_phdr(take_libc, &requests[0].path); /* large enough for several blocks */
    structure_analyse(requests, 2);
    struct structure *structures[] = {requests[0].structure, requests[1].structure};
    assert_true(structures_save(structures, 2, "file", NULL));

    g_autoptr(GBytes) bytes = scratch_read("file");
    g_autoptr(GPtrArray) loaded = structures_load(bytes, "file", NULL);
    assert_int_equal(loaded->len, 2);
    assert_int_not_equal(structure_find(loaded->pdata[0], 1), NO_SCOPE);
    assert_string_equal(function_at(loaded->pdata[1], UINT64_MAX), "gone+0xffffffffffffffff");
    for (size_t i = 0; i < 2; i++) {
        assert_same_structure(structures[i], loaded->pdata[i]);
        structure_free(structures[i]);
    }

    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, g_bytes_get_size(bytes) / 2);
    struct error error = {0};
    assert_null(structures_load(cut, "file", &error));
    assert_contains(error.message, "file");
}

static void single_instructions_have_facts(void **state)
{
    (void)state;
    const uint64_t addresses[] = {landmark_address(), UINT64_MAX};
    struct binary_request request = {.path = SELF, .addresses = addresses, .address_count = 2};
    struct loop_facts facts[2];
    assert_true(structure_instruction_facts(&request, facts, NULL));
    assert_int_equal(facts[0].instructions, 1);
    assert_int_equal(facts[1].instructions, 0);

    request.id = "12ab";
    struct error error = {0};
    assert_false(structure_instruction_facts(&request, facts, &error));
    assert_contains(error.message, "has changed");
}

static void symbols_read_as_in_the_source(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a", "a"},
        {"f.isra.0.cold", "f"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__GI___read", "__read"},
        {"runtime.main", "runtime.main"},
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_ZN1A4nameB5cxx11Ev.part.0", "A::name"},
        {"_Z1fINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEvT_", "f<std::string >"},
        {"_Zgarbage", "_Zgarbage"},
        {"_Z5solvei._omp_fn.3", "OpenMP region in solve"},
        {"solve.omp_outlined", "OpenMP region in solve"},
        {".omp_outlined..2", "OpenMP region"},
        {"__heat_MOD_step._omp_fn.0", "OpenMP region in heat::step"},
        {"heat_mp_step_", "heat::step"},
        {"_QMheatPstep", "heat::step"},
        {"dgemm_", "dgemm_"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = name_of_symbol(cases[i][0], false);
        assert_string_equal(name, cases[i][1]);
    }
    g_autofree char *fortran = name_of_symbol("dgemm_", true);
    assert_string_equal(fortran, "dgemm");
}

static void a_symbol_that_doubles_at_each_step_is_cut_short(void **state)
{
    (void)state;
    g_autoptr(GString) symbol = g_string_new("_Z1fI1AIiiE");
    for (const char *earlier = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *earlier; earlier++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *earlier, *earlier);
    g_autofree char *name = name_of_symbol(g_string_append(symbol, "Evv")->str, false);
    assert_true(g_str_has_prefix(name, "f<A<int, int>") && g_str_has_suffix(name, "..."));
}

static void source_paths_have_one_spelling(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"/no/build", "../src/a.c", "/no/src/a.c"},
        {"/no/build", "/other/./a.c", "/other/a.c"},
        {"/no/build/", "/no/build/a.c", "/no/build/a.c"},
        {"./malloc", "./malloc/malloc.c", "malloc/malloc.c"},
        {"./malloc", "../include/list.h", "include/list.h"},
        {".", "../../a.c", "../../a.c"},
        {"/", "../a.c", "/a.c"},
        {NULL, "src//a.c", "src/a.c"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = source_path(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }

    write_file("scratch/src/a.c", "");
    write_file("scratch/build/Makefile", "");
    assert_int_equal(symlink("scratch/build", "build"), 0);
    g_autofree char *linked = g_build_filename(*state, "build", NULL);
    g_autofree char *path = source_path(linked, "../src/a.c");
    assert_true(g_str_has_suffix(path, "/scratch/src/a.c"));
}

static void check_located(const char *file, const char *binary, const char *map, const char *text)
{
    g_autofree char *path = source_locate(file, binary, map);
    g_autofree char *found = NULL;
    assert_int_equal(path != NULL, text != NULL);
    if (path) {
        assert_true(g_file_get_contents(path, &found, NULL, NULL));
        assert_string_equal(found, text);
    }
}

static void sources_are_found_where_they_are_now(void **state)
{
    write_file("tree/src/a.c", "in the tree");
    write_file("tree/build/bin/app", "");
    write_file("moved/src/a.c", "moved");
    g_autofree char *binary = g_build_filename(*state, "tree/build/bin/app", NULL);
    g_autofree char *source = g_build_filename(*state, "tree/src/a.c", NULL);

    check_located(source, binary, NULL, "in the tree");
    check_located("src/a.c", binary, NULL, "in the tree");
    check_located("../src/a.c", binary, "", "in the tree");
    check_located("src/a.c", binary, ".=moved", "moved");
    check_located("/old/src/a.c", binary, NULL, NULL);
    check_located("/old/src/a.c", binary, "/other=tree:/old=nowhere:/old/=moved/", "moved");
    check_located("/older/src/a.c", binary, "/old=moved:nonsense", NULL);
    check_located("/src/a.c", binary, "/=moved", "moved");
    check_located("src", binary, NULL, NULL);
    check_located("", binary, NULL, NULL);
}

static void sorting_is_stable(void **state)
{
    (void)state;
    struct pair {
        uint64_t address, order;
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned shift = 0; shift < 60; shift += 7) {
        g_autoptr(GArray) pairs = ARRAY_OF(struct pair);
        for (uint64_t i = 0; i < 1000; i++)
            g_array_append_vals(
                pairs, &(struct pair){(uint64_t)g_rand_int_range(random, 0, 256) << shift, i}, 1);
        sort_by_address(pairs);
        for (const struct pair *at = (struct pair *)pairs->data, *last = at + 999; at < last; at++)
            assert_true(at->address < at[1].address ||
                        (at->address == at[1].address && at->order < at[1].order));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_the_binary_that_ran_gives_names),
        SCRATCH_TEST(a_file_without_a_build_id_is_known_by_its_content),
        SCRATCH_TEST(structures_come_back_from_a_file),
        cmocka_unit_test(single_instructions_have_facts),
        cmocka_unit_test(symbols_read_as_in_the_source),
        cmocka_unit_test(a_symbol_that_doubles_at_each_step_is_cut_short),
        SCRATCH_TEST(source_paths_have_one_spelling),
        SCRATCH_TEST(sources_are_found_where_they_are_now),
        cmocka_unit_test(sorting_is_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
