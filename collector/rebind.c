#include "collector/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const struct rebinding *rebindings;
    size_t count;
    const char *needed;
};

static bool in_segment(const struct dl_phdr_info *library, uint32_t type, uint32_t flags,
                       uint64_t address)
{
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];
        if (segment->p_type == type && (segment->p_flags & flags) == flags &&
            address - (library->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

/* The loader protects only the whole pages of the range that is read-only after relocation. */
static void store(const struct dl_phdr_info *library, void **slot, void *value)
{
    uint64_t page_size = getpagesize(), page = (uint64_t)slot & -page_size;
    bool is_protected = in_segment(library, PT_GNU_RELRO, 0, page + page_size - 1);
    if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    *slot = value;
    if (is_protected)
        mprotect((void *)page, page_size, PROT_READ);
}

static void rebind_table(const struct request *request, const struct dl_phdr_info *library,
                         const uint64_t *tags, int table_tag, int size_tag)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)tags[DT_SYMTAB];
    const Elf64_Rela *relocation = (const Elf64_Rela *)tags[table_tag];
    for (size_t left = tags[size_tag] / sizeof *relocation; left; left--, relocation++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = (const char *)tags[DT_STRTAB] + symbol->st_name;
        void **slot = (void **)(library->dlpi_addr + relocation->r_offset);
        for (size_t i = 0; *name && symbol->st_shndx == SHN_UNDEF && i < request->count; i++) {
            const struct rebinding *wanted = &request->rebindings[i];
            if (!*wanted->real || *name != *wanted->name || strcmp(name, wanted->name) != 0 ||
                !in_segment(library, PT_LOAD, PF_W, (uint64_t)slot))
                continue;
            bool is_unbound =
                table_tag == DT_JMPREL && in_segment(library, PT_LOAD, 0, (uint64_t)*slot);
            if (is_unbound || *slot == *wanted->real)
                store(library, slot, wanted->wrapper);
        }
    }
}

static int rebind_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    const struct request *request = data;
    const Elf64_Dyn *dynamic = NULL;
    for (int i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC && library->dlpi_phdr[i].p_flags & PF_W)
            dynamic = (const Elf64_Dyn *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);

    /* The loader has turned the offsets in a writable dynamic section into addresses. */
    uint64_t tags[DT_NUM] = {0};
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag; entry++)
        if (entry->d_tag < DT_NUM)
            tags[entry->d_tag] = entry->d_un.d_val;
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag; entry++) {
        if (entry->d_tag == DT_NEEDED &&
            strstr((const char *)tags[DT_STRTAB] + entry->d_un.d_val, request->needed)) {
            rebind_table(request, library, tags, DT_JMPREL, DT_PLTRELSZ);
            rebind_table(request, library, tags, DT_RELA, DT_RELASZ);
            break;
        }
    }
    return 0;
}

void rebind(const struct rebinding *rebindings, size_t count, const char *needed)
{
    bool is_any_defined = false;
    for (size_t i = 0; i < count; i++)
        is_any_defined |= (*rebindings[i].real = dlsym(RTLD_DEFAULT, rebindings[i].name)) != NULL;
    dlerror();
    if (is_any_defined)
        dl_iterate_phdr(rebind_library, &(struct request){rebindings, count, needed});
}
