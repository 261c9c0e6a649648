/* Feeds damaged binaries and structure files to struct, and checks that the answers are whole.
 *
 *   fuzz ROUNDS BINARY...   damages each at random, from a fixed seed
 *
 * With -DLIBFUZZER it has no main, and serves libFuzzer. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/blockfile.h"
#include "struct/struct.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct structure *structure)
{
    for (uint32_t i = 0; i < structure_scope_count(structure); i++) {
        const struct scope *scope = structure_scope(structure, i);
        uint32_t parent = structure_parent(structure, i);
        g_assert(scope->kind == SCOPE_FUNCTION ? parent == NO_SCOPE : parent < i);
        g_assert(strlen(scope->name) + strlen(scope->file) < SIZE_MAX / 2);
    }
    for (uint64_t address = 0; address < 0x20000; address += 251) {
        uint32_t scope = structure_find(structure, address);
        g_assert(scope == NO_SCOPE || scope < structure_scope_count(structure));
    }
}

static void analyse(const uint8_t *data, size_t size)
{
    int fd = memfd_create("binary", 0);
    g_assert(write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    static const uint64_t addresses[] = {0, 0x1100, 0x1234, 0x1500, 0x10600, 0x10a00, UINT64_MAX};
    struct binary_request requests[] = {
        {.path = path},
        {.path = path, .addresses = addresses, .address_count = G_N_ELEMENTS(addresses)}};
    structure_analyse(requests, G_N_ELEMENTS(requests));
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        check(requests[i].structure);
        for (size_t at = 0; at < G_N_ELEMENTS(addresses); at++)
            g_assert(structure_find(requests[i].structure, addresses[at]) != NO_SCOPE);
        structure_free(requests[i].structure);
        g_free(requests[i].warning);
    }
    close(fd);
}

/* The data become the payloads of a file whose checksums are right. */
static void load(const uint8_t *data, size_t size)
{
    static const char types[][5] = {"BINA", "SCOP", "SPAN"};
    g_autofree char *path = g_strdup_printf("fuzz-%d.phpc", getpid());
    struct block_writer *writer = block_writer_create(path, FOURCC('S', 'T', 'R', 'U'), NULL);
    struct cursor input = cursor_over(data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        struct cursor part = cursor_record(&input);
        AUTO_BUFFER payload = {0};
        buffer_put(&payload, part.at, cursor_left(&part));
        block_writer_put(writer, FOURCC(types[i][0], types[i][1], types[i][2], types[i][3]), 0,
                         &payload);
    }
    g_assert(block_writer_seal(writer, NULL));
    block_writer_free(writer);

    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    unlink(path);
    g_autoptr(GPtrArray) structures = structures_load(bytes, path, NULL);
    if (structures)
        check(structures->pdata[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (size > 0 && data[0] == 0x7f ? analyse : load)(data, size);
    return 0;
}

#ifndef LIBFUZZER
static void damage_and_run(GRand *random, const void *original, size_t size)
{
    g_autofree uint8_t *copy = memcpy(g_malloc(size), original, size);
    for (int changes = 1 << g_rand_int_range(random, 0, 8); changes > 0; changes--)
        copy[g_rand_int_range(random, 0, (int)size)] =
            g_rand_boolean(random) ? 0xff : g_rand_int(random);
    LLVMFuzzerTestOneInput(copy, g_rand_int_range(random, 0, 8) ? size : g_rand_int(random) % size);
}

int main(int argc, char **argv)
{
    /* No id or warning; a function "f" that holds line 9; a span of that line. */
    static const uint8_t structure[] = {3,  0, 0, 1, 18, 9, 2, 0, 0, 'f', 0,  0, 0, 7,
                                        16, 7, 5, 1, 2,  2, 9, 0, 0, 3,   16, 4, 2};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 2; i < argc; i++) {
        g_autofree char *binary = NULL;
        gsize size;
        g_assert(g_file_get_contents(argv[i], &binary, &size, NULL));
        for (int round = atoi(argv[1]); round > 0; round--) {
            damage_and_run(random, binary, size);
            if (round % 8 == 0)
                damage_and_run(random, structure, sizeof structure);
        }
    }
    return 0;
}
#endif
