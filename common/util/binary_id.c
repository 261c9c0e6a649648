#include "common/util/binary_id.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/util/bytes.h"

enum { NOTES_SIZE = 4096, CHUNK_SIZE = 65536 };

static bool read_exactly(int fd, void *into, size_t size, uint64_t offset)
{
    return TEMP_FAILURE_RETRY(pread(fd, into, size, (off_t)offset)) == (ssize_t)size;
}

static void skip_padding(struct cursor *notes, const uint8_t *start, size_t alignment)
{
    cursor_take(notes, -(size_t)(notes->at - start) & (alignment - 1));
}

static bool id_from_notes(int fd, const Elf64_Phdr *segment, char *id)
{
    uint8_t bytes[NOTES_SIZE];
    size_t size = segment->p_filesz < sizeof bytes ? segment->p_filesz : sizeof bytes;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    if (!read_exactly(fd, bytes, size, segment->p_offset))
        return false;

    for (struct cursor notes = cursor_over(bytes, size); cursor_left(&notes);) {
        size_t owner_size = cursor_fixed(&notes, 4);
        size_t id_size = cursor_fixed(&notes, 4);
        uint64_t type = cursor_fixed(&notes, 4);
        const char *owner = cursor_take(&notes, owner_size);
        skip_padding(&notes, bytes, alignment);
        const uint8_t *content = cursor_take(&notes, id_size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && owner_size == sizeof ELF_NOTE_GNU &&
            memcmp(owner, ELF_NOTE_GNU, owner_size) == 0 && id_size > 0 &&
            id_size <= BINARY_ID_SIZE / 2) {
            for (size_t i = 0; i < id_size; i++)
                snprintf(id + 2 * i, 3, "%02x", content[i]);
            return true;
        }
        skip_padding(&notes, bytes, alignment);
    }
    return false;
}

static bool id_from_linker(int fd, char *id)
{
    Elf64_Ehdr header;
    if (!read_exactly(fd, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;

    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!read_exactly(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return false;
        if (segment.p_type == PT_NOTE && id_from_notes(fd, &segment, id))
            return true;
    }
    return false;
}

static bool id_from_content(int fd, char *id)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        return false;
    XXH3_128bits_reset(state);

    uint8_t chunk[CHUNK_SIZE];
    ssize_t got;
    for (off_t at = 0; (got = TEMP_FAILURE_RETRY(pread(fd, chunk, sizeof chunk, at))) > 0;
         at += got)
        XXH3_128bits_update(state, chunk, (size_t)got);
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    if (got < 0)
        return false;
    snprintf(id, BINARY_ID_SIZE, "xxh-%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return true;
}

bool binary_id(int fd, char id[BINARY_ID_SIZE])
{
    id[0] = '\0';
    return id_from_linker(fd, id) || id_from_content(fd, id);
}
