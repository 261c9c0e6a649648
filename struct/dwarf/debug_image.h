/* An ELF file's debug sections, uncompressed, from which any number of libdw handles can be made.
 *
 * A handle serves one thread only, and each would otherwise inflate the sections again. */
#pragma once

#include <elfutils/libdw.h>

#include "struct/elf/elf_file.h"

struct debug_image {
    int fd;       /* of the file itself, which serves where nothing in it is compressed */
    char *memory; /* else an ELF file made of the sections that we use */
    size_t size;
    struct cursor lines; /* .debug_line, in the one or the other */
    _Atomic bool is_damaged;
};

/* Returns false if the file has no debug information. Inflating goes on in OpenMP tasks, which
 * the caller waits for before it uses the image. */
bool debug_image_load(struct debug_image *image, const struct elf_file *file);
void debug_image_free(struct debug_image *image);

/* NULL if libdw refuses the sections. */
Dwarf *debug_image_begin(const struct debug_image *image);
void debug_image_end(const struct debug_image *image, Dwarf *dwarf);
