/* The container itself, in the file `raw`: its header, frames, compression, index and commits. */
#include "tests/fuzz/fuzz.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "common/format/blockfile_format.h"

static void mend_checksums(struct cursor rest)
{
    cursor_take(&rest, FILE_HEADER_SIZE);
    for (struct block block; block_take(&rest, &block);) {
        uint32_t sum = htole32(XXH3_64bits(block.encoded + 4, block.encoded_size - 4));
        memcpy((uint8_t *)block.encoded, &sum, sizeof sum);
    }
}

bool fuzz_blocks(void)
{
    size_t size = 0;
    g_autofree uint8_t *data = (uint8_t *)case_read("raw", &size);
    mend_checksums(cursor_over(data, size));
    struct block_file file;
    if (!block_file_open(&file, data, size, FOURCC('N', 'O', 'D', 'E'), "raw", NULL))
        return false;
    AUTO_BUFFER payload = {0};
    bool whole = true;
    for (size_t i = 0, count; i < file.block_count; i++) {
        const struct block *block = &file.blocks[i];
        const struct block *first = block_file_find(&file, block->type, block->key, &count);
        g_assert(first <= block && block < first + count);
        g_assert(block->encoded >= data && block->encoded + block->encoded_size <= data + size);
        whole &= block_file_read(&file, block, &payload, NULL);
        g_assert(payload.size <= block->encoded_size * BLOCK_MAX_RATIO);
    }
    block_file_close(&file);
    return whole;
}
