#include "collector/interpose/dynamic.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static const Elf64_Phdr *segment_at(const struct dynamic_object *object, uint32_t type,
                                    uint64_t address)
{
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type &&
            address - (object->bias + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const Elf64_Phdr *dynamic_segment(const struct dynamic_object *object, const void *address)
{
    return segment_at(object, PT_LOAD, (uint64_t)address);
}

/* Only a hash table tells how many symbols there are. In GNU's, the last chain ends with them. */
static size_t count_gnu_symbols(const uint32_t *table)
{
    uint32_t bucket_count = table[0], first_hashed = table[1], last = 0;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < first_hashed)
        return first_hashed;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return last + 1;
}

/* The loader has turned the offsets in a writable dynamic section into addresses. */
static void read_entries(struct dynamic_object *object)
{
    uint64_t values[DT_NUM] = {0}, relative_count = 0;
    for (const Elf64_Dyn *entry = object->entries; entry->d_tag; entry++) {
        if (entry->d_tag >= 0 && entry->d_tag < DT_NUM)
            values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_VERSYM)
            object->versions = (Elf64_Versym *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = (const uint32_t *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_RELACOUNT)
            relative_count = entry->d_un.d_val;
    }
    object->hash = (const uint32_t *)values[DT_HASH];
    object->strings = (const char *)values[DT_STRTAB];
    object->symbols = (const Elf64_Sym *)values[DT_SYMTAB];
    object->calls = (struct dynamic_relocations){(const Elf64_Rela *)values[DT_JMPREL],
                                                 values[DT_PLTRELSZ] / sizeof(Elf64_Rela)};
    size_t data_count = values[DT_RELASZ] / sizeof(Elf64_Rela);
    if (data_count > relative_count)
        object->data = (struct dynamic_relocations){
            (const Elf64_Rela *)values[DT_RELA] + relative_count, data_count - relative_count};
}

size_t dynamic_symbol_count(const struct dynamic_object *object)
{
    if (object->hash)
        return object->hash[1];
    return object->gnu_hash ? count_gnu_symbols(object->gnu_hash) : 0;
}

struct iteration {
    bool (*visit)(const struct dynamic_object *, void *);
    void *data;
    unsigned position;
};

static int visit_object(struct dl_phdr_info *loaded, size_t size, void *data)
{
    (void)size;
    struct iteration *iteration = data;
    struct dynamic_object object = {.position = iteration->position++,
                                    .bias = loaded->dlpi_addr,
                                    .segments = loaded->dlpi_phdr,
                                    .segment_count = loaded->dlpi_phnum};
    for (unsigned i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_DYNAMIC && object.segments[i].p_flags & PF_W)
            object.entries = (const Elf64_Dyn *)(object.bias + object.segments[i].p_vaddr);
    if (object.entries)
        read_entries(&object);
    return iteration->visit(&object, iteration->data);
}

bool dynamic_each(bool (*visit)(const struct dynamic_object *, void *), void *data)
{
    return dl_iterate_phdr(visit_object, &(struct iteration){visit, data, 0});
}

struct search {
    const void *address;
    struct dynamic_object *found;
};

static bool take_if_it_holds(const struct dynamic_object *object, void *data)
{
    const struct search *search = data;
    *search->found = *object;
    return dynamic_segment(object, search->address);
}

bool dynamic_find(const void *address, struct dynamic_object *object)
{
    return dynamic_each(take_if_it_holds, &(struct search){address, object});
}

void dynamic_store(const struct dynamic_object *object, void *to, const void *from, size_t size)
{
    const Elf64_Phdr *segment = dynamic_segment(object, to);
    uint64_t page_size = getpagesize(), first = (uint64_t)to & -page_size;
    uint64_t length = roundup((uint64_t)to + size, page_size) - first;
    if (!segment)
        return;
    /* The loader protects only the whole pages of the range that is read-only after relocation. */
    bool is_protected =
        !(segment->p_flags & PF_W) || segment_at(object, PT_GNU_RELRO, first + page_size - 1);
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (is_protected && mprotect((void *)first, length, protection | PROT_WRITE) != 0)
        return;
    memcpy(to, from, size);
    if (is_protected)
        mprotect((void *)first, length, protection);
}
