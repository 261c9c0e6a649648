#include "struct/dwarf/debug_image.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

/* Largest first. Variables' locations and macros, often a third of the whole, are left out. */
static const char *const wanted[] = {
    ".debug_info",     ".debug_str",      ".debug_line",    ".debug_abbrev",
    ".debug_rnglists", ".debug_ranges",   ".debug_aranges", ".debug_str_offsets",
    ".debug_addr",     ".debug_line_str", ".debug_types",
};

enum { WANTED_COUNT = G_N_ELEMENTS(wanted), NAME_SIZE = 32 };
enum { ENTRIES, STRINGS, LINES };       /* in `wanted` */
enum { PLAIN = 0, ZLIB = 1, ZSTD = 2 }; /* as ELF numbers them */
enum { MAX_INFLATE_RATIO = 1032 };      /* deflate's best; a header that claims more is damaged */

struct packed {
    struct cursor content;
    uint64_t size;
    unsigned method;
};

static struct packed find_packed(const struct elf_file *file, const char *name)
{
    struct section section;
    struct packed packed = {0};
    g_autofree char *old_name = g_strconcat(".z", name + 1, NULL);
    if (elf_file_section(file, name, &section)) {
        packed.content = elf_file_content(file, &section);
        packed.size = cursor_left(&packed.content);
        if (section.header.sh_flags & SHF_COMPRESSED) {
            packed.method = (uint32_t)cursor_fixed(&packed.content, 8);
            packed.size = cursor_fixed(&packed.content, 8);
            cursor_take(&packed.content, 8);
        }
    } else if (elf_file_section(file, old_name, &section)) {
        packed.content = elf_file_content(file, &section);
        packed.method = ZLIB;
        cursor_take(&packed.content, strlen("ZLIB"));
        packed.size = GUINT64_SWAP_LE_BE(cursor_fixed(&packed.content, 8));
    }
    return packed;
}

static bool unpack(const struct packed *packed, void *into)
{
    const uint8_t *from = packed->content.at;
    size_t size = cursor_left(&packed->content);
    if (packed->method == PLAIN)
        return size == packed->size && memcpy(into, from, size);
    if (packed->method == ZSTD)
        return ZSTD_decompress(into, packed->size, from, size) == packed->size;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && packed->method == ZLIB &&
                libdeflate_zlib_decompress(inflater, from, size, into, packed->size, NULL) ==
                    LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

/* The start of the image. Section 0 is ELF's empty one, and section 1 holds the names. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + WANTED_COUNT];
    char names[2 + WANTED_COUNT][NAME_SIZE];
};

static struct headers *begin_headers(char *memory, const struct elf_file *file)
{
    struct headers *headers = (struct headers *)memory;
    memcpy(&headers->file, file->bytes, sizeof headers->file);
    headers->file.e_phoff = headers->file.e_phnum = 0;
    headers->file.e_shoff = offsetof(struct headers, sections);
    headers->file.e_shnum = 2;
    headers->file.e_shstrndx = 1;
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct headers, names),
                                        .sh_size = sizeof headers->names};
    return headers;
}

static void add_section(struct headers *headers, const char *name, size_t offset, size_t size)
{
    unsigned index = headers->file.e_shnum++;
    g_strlcpy(headers->names[index], name, NAME_SIZE);
    headers->sections[index] = (Elf64_Shdr){.sh_name = index * NAME_SIZE,
                                            .sh_type = SHT_PROGBITS,
                                            .sh_offset = offset,
                                            .sh_size = size};
}

static void fill_image(struct debug_image *image, const struct elf_file *file,
                       const struct packed *sections)
{
    struct headers *headers = begin_headers(image->memory, file);
    size_t offset = sizeof *headers;
    for (size_t i = 0; i < WANTED_COUNT; i++) {
        struct packed packed = sections[i];
        if (packed.size == 0)
            continue;
        add_section(headers, wanted[i], offset, packed.size);
        if (i == LINES)
            image->lines = cursor_over(image->memory + offset, packed.size);
#pragma omp task firstprivate(image, packed, offset)
        if (!unpack(&packed, image->memory + offset))
            image->is_damaged = true;
        /* The zero between sections ends a string that a damaged one leaves open. */
        offset += packed.size + 1;
    }
}

bool debug_image_load(struct debug_image *image, const struct elf_file *file)
{
    struct packed sections[WANTED_COUNT];
    bool is_compressed = false;
    *image = (struct debug_image){.fd = file->fd, .size = sizeof(struct headers)};
    for (size_t i = 0; i < WANTED_COUNT; i++) {
        sections[i] = find_packed(file, wanted[i]);
        is_compressed |= sections[i].method != PLAIN;
        image->size += sections[i].size + 1;
        if (sections[i].size / MAX_INFLATE_RATIO > file->size)
            image->is_damaged = true;
    }
    /* The file that dwz shares among binaries can hold nothing but strings. */
    if (sections[ENTRIES].size == 0 && sections[STRINGS].size == 0)
        return false;
    image->lines = sections[LINES].content;
    if (!is_compressed || image->is_damaged)
        return true;

    void *memory =
        mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        image->is_damaged = true;
        return true;
    }
    madvise(memory, image->size, MADV_HUGEPAGE);
    image->memory = memory;
    fill_image(image, file, sections);
    return true;
}

void debug_image_free(struct debug_image *image)
{
    if (image->memory)
        munmap(image->memory, image->size);
}

Dwarf *debug_image_begin(const struct debug_image *image)
{
    if (image->is_damaged)
        return NULL;
    if (!image->memory)
        return dwarf_begin(image->fd, DWARF_C_READ);
    Elf *elf = elf_memory(image->memory, image->size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        elf_end(elf);
    return dwarf;
}

void debug_image_end(const struct debug_image *image, Dwarf *dwarf)
{
    Elf *elf = image->memory ? dwarf_getelf(dwarf) : NULL;
    dwarf_end(dwarf);
    elf_end(elf);
}
