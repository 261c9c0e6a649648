/* FUZZ_TARGET=NAME seeded ROUNDS FOLDER...: gives the target each folder, which it must accept, and
 * then so many damaged copies. They are the same each time, and need no libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static GRand *chance;

static size_t change_bytes(uint8_t *bytes, size_t size, size_t room)
{
    for (int changes = 1 << g_rand_int(chance) % g_bit_storage(size / 256); changes && size;
         changes--) {
        size_t at = g_rand_int(chance) % size, from = g_rand_int(chance) % size;
        size_t length = 1 + g_rand_int(chance) % MIN(size - MAX(at, from), 12);
        switch (g_rand_int(chance) % 16) {
        case 0:
            return at;
        case 1:
        case 2: /* inserts a piece */
            length = MIN(length, room - size);
            memmove(bytes + at + length, bytes + at, size - at);
            memmove(bytes + at, bytes + from, length);
            return size + length;
        case 3:
        case 4:
            memset(bytes + at, g_rand_boolean(chance) ? 0xff : 0, length);
            break;
        case 5:
        case 6:
            memmove(bytes + at, bytes + from, length);
            break;
        default:
            bytes[at] ^= 1 << g_rand_int(chance) % 8;
        }
    }
    return size;
}

int main(int argc, char **argv)
{
    harness_start(g_getenv("FUZZ_TARGET"));
    chance = g_rand_new_with_seed(1);
    unsigned accepted = 0, refused = 0;
    for (int i = 2; i < argc; i++) {
        AUTO_BUFFER seed = {0};
        input_from_folder(&seed, argv[i]);
        if (!harness_run(seed.data, seed.size))
            g_error("%s is refused as it is", argv[i]);
        for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
            AUTO_BUFFER input = {0};
            buffer_put(&input, seed.data, seed.size);
            input_mutate(&input, chance, change_bytes);
            ++*(harness_run(input.data, input.size) ? &accepted : &refused);
        }
    }
    printf("%u accepted, %u refused\n", accepted, refused);
    return EXIT_SUCCESS;
}
