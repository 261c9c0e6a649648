/* FUZZ_TARGET=NAME guided [libFuzzer's arguments]: first adds each folder of seeds/NAME to the
 * inputs in corpus/NAME. */
#include "tests/fuzz/fuzz.h"

#include "common/files/output.h"

byte_mutator LLVMFuzzerMutate;

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *target = g_getenv("FUZZ_TARGET");
    harness_start(target);
    g_autofree char *seeds = g_build_filename("seeds", target, NULL);
    g_autofree char *corpus = g_build_filename("corpus", target, NULL);
    g_autoptr(GDir) folders = g_dir_open(seeds, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_autofree char *folder = g_build_filename(seeds, name, NULL);
        AUTO_BUFFER input = {0};
        input_from_folder(&input, folder);
        g_assert(output_file(corpus, name, input.data, input.size, NULL));
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    AUTO_BUFFER input = {0};
    buffer_put(&input, data, size);
    input_mutate(&input, random, LLVMFuzzerMutate);
    if (!input.size || input.size > room)
        return size;
    memcpy(data, input.data, input.size);
    return input.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_run(data, size);
    return 0;
}
