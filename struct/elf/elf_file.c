#include "struct/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/error.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* libelf gets a private copy of the headers: it checks them only once, and also writes to them. */
static bool copy_headers(struct elf_file *file)
{
    if (file->size < sizeof(Elf64_Ehdr))
        return true;
    if (!mapping_copy_range(file->mapping, file->fd, 0, sizeof(Elf64_Ehdr)))
        return false;
    Elf64_Ehdr header;
    memcpy(&header, file->bytes, sizeof header);
    /* A count of 0 stands for one that is too large for its field. */
    uint64_t size = header.e_shnum ? header.e_shnum * sizeof(Elf64_Shdr) : UINT64_MAX;
    return !header.e_shoff || mapping_copy_range(file->mapping, file->fd, header.e_shoff, size);
}

static bool map_file(struct elf_file *file, struct error *error)
{
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_set(error, errno, "it cannot be opened (%s)", g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "it is not a regular file");

    file->mapping = mapping_open(file->fd, file->path, MAPPING_FIXED);
    if (file->mapping) {
        file->bytes = file->mapping->data;
        file->size = file->mapping->size;
    }
    if (!file->mapping || !copy_headers(file))
        return error_set(error, errno, "it cannot be read (%s)", g_strerror(errno));
    bool is_known = file->size >= sizeof(Elf64_Ehdr) && file->bytes[EI_CLASS] == ELFCLASS64 &&
                    file->bytes[EI_DATA] == ELFDATA2LSB;
    file->elf = is_known ? elf_memory((char *)file->bytes, file->size) : NULL;
    return elf64_getehdr(file->elf) ||
           error_set(error, EBADMSG, "it is not a 64-bit little-endian ELF file");
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
    file->path = g_strdup(path);
    /* Without O_NONBLOCK, a FIFO in a binary's place would make open() block for ever. */
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return map_file(file, error) ? g_steal_pointer(&file) : NULL;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    mapping_close(file->mapping);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file);
}

void elf_file_limit_readers(const struct elf_file *file, struct readers *readers)
{
    if (file)
        readers_limit_by_path(readers, file->path, file->fd);
}

bool elf_file_next_section(const struct elf_file *file, struct section *section)
{
    size_t names;
    section->handle = elf_nextscn(file->elf, section->handle);
    const Elf64_Shdr *header = elf64_getshdr(section->handle);
    if (!header || elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    memcpy(&section->header, (const void *)header, sizeof *header); /* it may be unaligned */
    section->name = elf_strptr(file->elf, names, section->header.sh_name) ?: "";
    return true;
}

bool elf_file_section(const struct elf_file *file, const char *name, struct section *section)
{
    for (*section = (struct section){0}; elf_file_next_section(file, section);)
        if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
            return true;
    return false;
}

struct cursor elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, file->size);
    return cursor_over(file->bytes + offset, MIN(size, file->size - offset));
}

struct cursor elf_file_content(const struct elf_file *file, const struct section *section)
{
    return elf_file_bytes(file, section->header.sh_offset, section->header.sh_size);
}

static char *hexadecimal(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

/* Unlike binary_id, this reads sections: debug files need not have segments. */
static struct elf_file *open_with_build_id(const char *path, const char *id)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    const void *bytes = NULL;
    ssize_t size = file ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
    g_autofree char *found = hexadecimal(bytes, MAX(size, 0));
    return strcmp(found, id) == 0 ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *open_with_checksum(const char *path, uint32_t checksum)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    bool matches = file && libdeflate_crc32(0, file->bytes, file->size) == checksum;
    return matches ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *open_installed(const char *id)
{
    if (strlen(id) < 3)
        return NULL;
    g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    return open_with_build_id(path, id);
}

static char *real_directory(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_path_get_dirname(real ?: path);
}

struct elf_file *elf_file_find_debug(const struct elf_file *file, const char *id, const char *path)
{
    bool has_build_id = !g_str_has_prefix(id, "xxh-");
    struct elf_file *debug = has_build_id ? open_installed(id) : NULL;
    GElf_Word checksum;
    const char *link = debug ? NULL : dwelf_elf_gnu_debuglink(file->elf, &checksum);
    if (!link)
        return debug;

    static const char *const places[][2] = {{"", ""}, {"", ".debug"}, {DEBUG_ROOT, ""}};
    g_autofree char *directory = real_directory(path);
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !debug; i++) {
        g_autofree char *place =
            g_build_filename(places[i][0], directory, places[i][1], link, NULL);
        if (strcmp(place, file->path) != 0)
            debug =
                has_build_id ? open_with_build_id(place, id) : open_with_checksum(place, checksum);
    }
    return debug;
}

struct elf_file *elf_file_find_shared(const struct elf_file *file, struct cursor link)
{
    const char *name = cursor_string(&link);
    g_autofree char *id = hexadecimal(link.at, cursor_left(&link));
    g_autofree char *directory = g_path_is_absolute(name) ? NULL : real_directory(file->path);
    g_autofree char *path = g_build_filename(directory ?: "", name, NULL);
    return open_with_build_id(path, id) ?: open_installed(id);
}
