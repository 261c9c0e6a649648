/* What the reader and the writer of block files share. docs/formats.md describes the bytes. */
#pragma once

#include "common/format/blockfile.h"

#define BLOCK_FILE_MAGIC "\x89PHPC\r\n\x1a"
#define BLOCK_SEAL_MAGIC "PHPCSEAL"

enum {
    MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = MAGIC_SIZE + 4 + 4,
    SEAL_SIZE = 8 + MAGIC_SIZE,
    BLOCK_COMMIT = FOURCC('C', 'M', 'I', 'T'),
    BLOCK_INDEX = FOURCC('I', 'N', 'D', 'X'),
};

/* Steps over the block at the cursor, without checking its checksum. */
bool block_take(struct cursor *cursor, struct block *block);
bool block_is_intact(const struct block *block);
/* NULL, or what is wrong with the block. */
const char *block_decode(const struct block *block, struct buffer *payload);

/* For qsort: by type, then key, then place in the file. */
int block_compare(const void *left, const void *right);
