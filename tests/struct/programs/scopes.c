/* Prints what struct finds in a binary, for the tests and the comparisons with other tools.
 *
 *   scopes BINARY               every scope, after the number of its parent
 *   scopes BINARY ADDRESSES     for each hexadecimal address in that file, which is sorted, its
 *                               scopes from the function inwards, found as for a run
 *   scopes BINARY ADDRESSES -w  the same, found by analysing the whole binary */
#include <inttypes.h>
#include <stdio.h>

#include "struct/struct.h"

static void print_scope(const struct scope *scope)
{
    static const char *const kinds[] = {[SCOPE_FUNCTION] = "function",
                                        [SCOPE_INLINE] = "inline",
                                        [SCOPE_LOOP] = "loop",
                                        [SCOPE_LINE] = "line"};
    const struct loop_facts *facts = &scope->loop;
    printf("%s\t%s\t%s\t%u\t%" PRIx64, kinds[scope->kind], scope->name, scope->file, scope->line,
           scope->address);
    if (scope->kind == SCOPE_LOOP)
        printf("\tbits=%u flop=%u divisions=%u loads=%u/%u stores=%u/%u instructions=%u",
               facts->vector_bits, facts->flop, facts->divisions, facts->loads, facts->bytes_loaded,
               facts->stores, facts->bytes_stored, facts->instructions);
    putchar('\n');
}

static void print_path(const struct structure *structure, uint32_t scope)
{
    if (scope == NO_SCOPE)
        return;
    print_path(structure, structure_parent(structure, scope));
    print_scope(structure_scope(structure, scope));
}

static void print_tree(const struct structure *structure)
{
    for (uint32_t i = 0; i < structure_scope_count(structure); i++) {
        uint32_t parent = structure_parent(structure, i);
        printf("%d\t", parent == NO_SCOPE ? -1 : (int)parent);
        print_scope(structure_scope(structure, i));
    }
}

static GArray *read_addresses(const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        g_error("cannot read %s", path);
    GArray *addresses = g_array_new(TRUE, FALSE, sizeof(uint64_t));
    for (char *at = text, *end;; at = end) {
        uint64_t address = g_ascii_strtoull(at, &end, 16);
        if (end == at)
            return addresses;
        g_array_append_val(addresses, address);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    g_autoptr(GArray) addresses = argc > 2 ? read_addresses(argv[2]) : NULL;
    struct binary_request request = {.path = argv[1]};
    if (argc == 3) {
        request.addresses = (const uint64_t *)addresses->data;
        request.address_count = addresses->len;
    }
    structure_analyse(&request, 1);
    if (structure_warning(request.structure))
        fprintf(stderr, "%s\n", structure_warning(request.structure));

    if (!addresses)
        print_tree(request.structure);
    for (guint i = 0; addresses && i < addresses->len; i++) {
        print_path(request.structure,
                   structure_find(request.structure, g_array_index(addresses, uint64_t, i)));
        putchar('\n');
    }
    structure_free(request.structure);
    return 0;
}
