/* The analysis of the file `binary`, and the reader of structure files. */
#include "tests/fuzz/fuzz.h"

#include "common/files/result.h"
#include "common/format/layout.h"
#include "struct/struct.h"

static void check(const struct structure *structure)
{
    for (uint32_t i = 0; i < structure_scope_count(structure); i++) {
        const struct scope *scope = structure_scope(structure, i);
        uint32_t parent = structure_parent(structure, i);
        g_assert(scope->kind == SCOPE_FUNCTION ? parent == NO_SCOPE : parent < i);
        g_free(g_strconcat(scope->name, scope->file, NULL));
    }
    for (uint64_t address = 0; address < 0x20000; address += 251) {
        uint32_t scope = structure_find(structure, address);
        g_assert(scope == NO_SCOPE || scope < structure_scope_count(structure));
    }
}

/* Any file gets an answer, so one that gets a warning with it counts as refused. */
bool fuzz_binary(void)
{
    static const uint64_t addresses[] = {0, 0x1100, 0x1234, 0x1500, 0x10600, 0x10a00, UINT64_MAX};
    struct binary_request requests[] = {
        {.path = CASE "/binary"},
        {.path = CASE "/binary", .addresses = addresses, .address_count = G_N_ELEMENTS(addresses)}};
    structure_analyse(requests, G_N_ELEMENTS(requests));
    bool accepted = !structure_warning(requests[0].structure);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        check(requests[i].structure);
        for (size_t at = 0; at < G_N_ELEMENTS(addresses); at++)
            g_assert(structure_find(requests[i].structure, addresses[at]) != NO_SCOPE);
        structure_free(requests[i].structure);
    }
    return accepted;
}

bool fuzz_structure(void)
{
    g_autoptr(GBytes) bytes = TRY(file_map(CASE "/" RESULT_STRUCTURE, error));
    g_autoptr(GPtrArray) structures =
        bytes ? TRY(structures_load(bytes, "structure", error)) : NULL;
    for (guint i = 0; structures && i < structures->len; i++)
        check(structures->pdata[i]);
    return structures;
}
