#include "struct/elf/binary.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "common/util/error.h"

enum { TOC_BIAS = 0x8000 };

static bool open_file(struct elf_binary *binary, const char *path, const char *id,
                      struct error *error)
{
    g_autoptr(ElfFile) file = elf_file_open(path, error);
    if (!file)
        return false;
    if (!binary_id(file->fd, binary->id))
        return error_set(error, errno, "it cannot be read (%s)", g_strerror(errno));
    if (id && strcmp(id, binary->id) != 0)
        return error_set(error, ESTALE,
                         *id ? "it has changed since the run, and no copy was kept"
                             : "it could not be identified during the run");
    unsigned type = elf64_getehdr(file->elf)->e_type;
    if (type != ET_EXEC && type != ET_DYN)
        return error_set(error, EBADMSG, "it is neither a linked program nor a shared library");
    binary->file = g_steal_pointer(&file);
    return true;
}

static const struct isa *isa_for(unsigned machine)
{
    switch (machine) {
    case EM_X86_64:
        return &isa_x86_64;
    case EM_AARCH64:
        return &isa_aarch64;
    case EM_PPC64:
        return &isa_power;
    default:
        return &isa_unknown;
    }
}

struct elf_binary *binary_open(const struct binary_request *request, struct error *error)
{
    g_autoptr(Binary) binary = g_new0(struct elf_binary, 1);
    binary->segments = ARRAY_OF(Elf64_Phdr);
    binary->regions = ARRAY_OF(struct code_region);
    binary->slots = ARRAY_OF(struct got_slot);
    if (!(request->copy && open_file(binary, request->copy, request->id, NULL)) &&
        !open_file(binary, request->path, request->id, error))
        return NULL;

    const Elf64_Ehdr *header = elf64_getehdr(binary->file->elf);
    binary->isa = isa_for(header->e_machine);
    GElf_Phdr segment;
    for (int i = 0; i < header->e_phnum && gelf_getphdr(binary->file->elf, i, &segment); i++)
        g_array_append_val(binary->segments, segment);

    struct section section;
    if (elf_file_section(binary->file, ".got", &section))
        binary->toc = section.header.sh_addr + TOC_BIAS;
    if (!elf_file_section(binary->file, ".debug_info", &section) &&
        !elf_file_section(binary->file, ".zdebug_info", &section))
        binary->debug_file = elf_file_find_debug(binary->file, binary->id, request->path);
    return g_steal_pointer(&binary);
}

void binary_close(struct elf_binary *binary)
{
    elf_file_close(binary->file);
    elf_file_close(binary->debug_file);
    g_array_unref(binary->segments);
    g_array_unref(binary->regions);
    g_array_unref(binary->slots);
    g_free(binary);
}

bool binary_is_truncated(const struct elf_binary *binary)
{
    const Elf64_Ehdr *header = elf64_getehdr(binary->file->elf);
    return header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > binary->file->size;
}

struct cursor binary_bytes(const struct elf_binary *binary, uint64_t address)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            return elf_file_bytes(binary->file, segment->p_offset + offset,
                                  segment->p_filesz - offset);
    }
    return cursor_over(NULL, 0);
}

uint32_t binary_region_at(const struct elf_binary *binary, uint64_t address)
{
    size_t after = ARRAY_COUNT_BELOW(binary->regions, struct code_region, address + 1);
    return after > 0 && address < binary_region(binary, after - 1)->end ? after - 1 : NONE;
}

const struct got_slot *binary_slot_at(const struct elf_binary *binary, uint64_t address)
{
    size_t index = ARRAY_COUNT_BELOW(binary->slots, struct got_slot, address);
    if (index == binary->slots->len)
        return NULL;
    const struct got_slot *slot = &g_array_index(binary->slots, struct got_slot, index);
    return slot->address == address ? slot : NULL;
}
