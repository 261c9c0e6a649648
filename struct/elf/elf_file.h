/* A 64-bit little-endian ELF file, open and mapped. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>

#include "common/util/binary_id.h"
#include "common/util/bytes.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/readers.h"

/* libelf reads lazily, so only `bytes` may be used on several threads at once. */
struct elf_file {
    char *path;
    int fd;
    struct mapping *mapping;
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
};

/* Needs elf_version to have been called. An error is a clause that begins with "it". */
struct elf_file *elf_file_open(const char *path, struct error *error);
void elf_file_close(struct elf_file *file);
typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_close)

/* Does nothing for NULL. */
void elf_file_limit_readers(const struct elf_file *file, struct readers *readers);

struct section {
    Elf_Scn *handle;
    const char *name;
    Elf64_Shdr header;
};

/* Steps through the sections, starting from {0}. */
bool elf_file_next_section(const struct elf_file *file, struct section *section);
/* Finds a section that has content in this file. */
bool elf_file_section(const struct elf_file *file, const char *name, struct section *section);
/* As much of that stretch as the file holds. */
struct cursor elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size);
struct cursor elf_file_content(const struct elf_file *file, const struct section *section);

/* The separate debug file, by build id or debug link, of a binary that ran from `path`. */
struct elf_file *elf_file_find_debug(const struct elf_file *file, const char *id, const char *path);
/* The file that dwz moved shared debug information into, given the link to it. */
struct elf_file *elf_file_find_shared(const struct elf_file *file, struct cursor link);
