#include "collector/unwind/modules.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "collector/base/pages.h"
#include "collector/base/proc_maps.h"
#include "collector/base/safe_read.h"
#include "collector/core/process.h"
#include "common/launch/preload_list.h"
#include "common/util/clock.h"

enum { FEW_MODULES = 256, MAX_SEGMENTS = 64, PATH_ROOM_PER_MODULE = 128 };
enum { MAX_MODULES = 8192, MAX_MODULES_UNDER_LIMIT = 1024 };

static struct module_table {
    struct proc_maps_buffer buffer;
    size_t capacity;
    struct loaded_module *found; /* by the scan that is under way */
    char *paths;
    struct loaded_module modules[];
} * table;
static size_t module_count, found_count, paths_size;
static atomic_bool may_be_stale;

static bool make_table(void)
{
    size_t capacity = pages_are_limited() ? MAX_MODULES_UNDER_LIMIT : MAX_MODULES;
    table = profile_hpc_pages_map(
        sizeof *table + capacity * (2 * sizeof(struct loaded_module) + PATH_ROOM_PER_MODULE));
    if (table) {
        table->capacity = capacity;
        table->found = table->modules + capacity;
        table->paths = (char *)(table->found + capacity);
    }
    return table;
}

static const char *keep_path(const char *path)
{
    size_t size = strlen(path) + 1;
    if (size > table->capacity * PATH_ROOM_PER_MODULE - paths_size)
        return "";
    const char *kept = memcpy(table->paths + paths_size, path, size);
    paths_size += size;
    return kept;
}

/* `first` is the latest mapping of the start of a file, where its ELF header lies. */
static void add_mapping(const struct proc_mapping *mapping, struct proc_mapping *first)
{
    bool is_file = mapping->inode || strcmp(mapping->path, "[vdso]") == 0;
    /* A small library can have several segments in its first page. */
    bool continues_first = mapping->inode == first->inode && mapping->device == first->device;
    if (is_file && mapping->offset == 0 && !(continues_first && mapping->start == first->end))
        *first = *mapping;
    if (!mapping->executable || found_count == table->capacity)
        return;
    bool has_header = is_file && mapping->inode == first->inode && mapping->device == first->device;
    table->found[found_count++] = (struct loaded_module){
        .start = mapping->start,
        .end = mapping->end,
        .header = has_header ? first->start : 0,
        .device = mapping->device,
        .inode = mapping->inode,
        .path = keep_path(mapping->path),
    };
}

struct scan {
    struct proc_mapping first;
    uint64_t address;
    uint64_t end; /* of the first mapping that reaches beyond the address, or UINT64_MAX */
};

static bool scan_mapping(const struct proc_mapping *mapping, void *data)
{
    struct scan *scan = data;
    add_mapping(mapping, &scan->first);
    if (mapping->end > scan->address)
        scan->end = mapping->end;
    return mapping->end <= scan->address;
}

/* The number of the first module that ends beyond the address. */
static size_t position_of(uint64_t address)
{
    size_t low = 0, high = module_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address >= table->modules[middle].end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Reads /proc's list only up to `address`, if there are many modules, and keeps what is known
 * beyond it. A new library usually lies below the earlier ones, so this stays quick among
 * thousands. */
static bool scan_up_to(uint64_t address)
{
    if (!table && !make_table())
        return false;
    size_t old_paths_size = paths_size;
    if (atomic_exchange(&may_be_stale, false) || module_count < FEW_MODULES ||
        address == UINT64_MAX || paths_size > table->capacity * PATH_ROOM_PER_MODULE / 2) {
        address = UINT64_MAX;
        paths_size = 0;
    }
    struct scan scan = {.address = address, .end = UINT64_MAX};
    found_count = 0;
    if (!proc_maps_each(&table->buffer, scan_mapping, &scan)) {
        paths_size = old_paths_size;
        return false;
    }

    uint64_t end = scan.end;
    size_t next = position_of(end);
    next += next < module_count && table->modules[next].start < end;
    size_t kept = MIN(module_count - next, table->capacity - found_count);
    memmove(table->modules + found_count, table->modules + next, kept * sizeof *table->modules);
    memcpy(table->modules, table->found, found_count * sizeof *table->modules);
    module_count = found_count + kept;
    return true;
}

bool modules_scan(void)
{
    return scan_up_to(UINT64_MAX);
}

void modules_invalidate(void)
{
    may_be_stale = true;
}

static struct loaded_module *search(uint64_t address)
{
    size_t at = position_of(address);
    return at < module_count && address >= table->modules[at].start ? &table->modules[at] : NULL;
}

bool modules_contain(uint64_t address)
{
    return search(address);
}

static void find_build_id(struct safe_reader *memory, struct loaded_module *module,
                          const Elf64_Phdr *segment)
{
    uint64_t at = module->bias + segment->p_vaddr, end = at + segment->p_memsz;
    uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr head;
        char owner[4];
    } note;
    while (at + sizeof note <= end && safe_read(memory, at, &note, sizeof note)) {
        uint64_t content = at + roundup(sizeof note.head + note.head.n_namesz, alignment);
        if (note.head.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0 &&
            safe_read_word(memory, content, &module->build_id_start)) {
            module->build_id = content;
            module->build_id_size = note.head.n_descsz;
            return;
        }
        at = content + roundup(note.head.n_descsz, alignment);
    }
}

static bool describe(struct safe_reader *memory, struct loaded_module *module)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!safe_read(memory, module->header, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !safe_read(memory, module->header + header.e_phoff, segments,
                   header.e_phnum * sizeof *segments))
        return false;
    for (int i = header.e_phnum - 1; i >= 0; i--)
        if (segments[i].p_type == PT_LOAD)
            module->bias = module->header - (segments[i].p_vaddr - segments[i].p_offset);
    for (int i = 0; i < header.e_phnum; i++) {
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            module->unwind_header = module->bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_NOTE)
            find_build_id(memory, module, &segments[i]);
    }
    module->is_ours = preload_is_our_library(module->path);
    return true;
}

/* The loader also unloads libraries by itself, so the build id is checked at every use. */
static bool is_still_there(struct safe_reader *memory, const struct loaded_module *module)
{
    uint64_t start;
    if (!module->build_id)
        return !may_be_stale;
    return safe_read_word(memory, module->build_id, &start) && start == module->build_id_start;
}

/* Rescans for an address. Scans that find nothing are limited to 1% of the time, after the first
 * 5 ms. */
static struct loaded_module *scan_for(uint64_t address, bool is_certain)
{
    enum { MAX_SHARE = 100 };
    static uint64_t budget_time;
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    if ((!is_certain && budget_time > start + MAX_SHARE * (5 * MILLISECOND)) ||
        !scan_up_to(address))
        return NULL;
    struct loaded_module *module = search(address);
    if (!module)
        budget_time = MAX(budget_time, start) + MAX_SHARE * (clock_read(CLOCK_MONOTONIC) - start);
    return module;
}

const struct loaded_module *modules_find(struct safe_reader *memory, uint64_t address,
                                         bool is_certain)
{
    struct loaded_module *module = search(address);
    bool is_stale = module && (module->described ? !is_still_there(memory, module) : may_be_stale);
    if (!module || is_stale)
        module = scan_for(address, is_certain || is_stale);
    if (module && !module->described && !describe(memory, module))
        module->header = 0;
    if (module)
        module->described = true;
    return module;
}

static uint32_t list_in_arena(const struct loaded_module *module)
{
    struct arena *arena = &process.arena;
    struct safe_reader memory = {0};
    struct arena_module wanted = {
        .pid = process.pid, .device = module->device, .inode = module->inode};
    uint32_t id_size = MIN(module->build_id_size, sizeof wanted.build_id);
    if (id_size && safe_read(&memory, module->build_id, wanted.build_id, id_size))
        wanted.build_id_size = id_size;

    struct arena_module *listed;
    struct arena_walk walk = arena_walk(&arena->header->modules);
    while ((listed = arena_next(arena, &walk, sizeof *listed)))
        if (listed->device == wanted.device && listed->inode == wanted.inode &&
            memcmp(listed->build_id, wanted.build_id, sizeof wanted.build_id) == 0)
            return listed->link.id;

    size_t path_size = strlen(module->path) + 1;
    arena_offset offset = arena_allocate(arena, sizeof wanted + path_size);
    listed = arena_at(arena, offset, sizeof wanted + path_size);
    if (!listed)
        return NAMED_MODULE;
    *listed = wanted;
    memcpy(listed->path, module->path, path_size);
    arena_publish(arena, &arena->header->modules, offset);
    return listed->link.id;
}

uint64_t modules_frame(const struct loaded_module *module, uint64_t address)
{
    if (!module->header)
        return arena_frame(NAMED_MODULE, FRAME_UNKNOWN_CODE);
    struct loaded_module *listed = &table->modules[module - table->modules];
    if (listed->id == NAMED_MODULE)
        listed->id = list_in_arena(module);
    if (listed->id == NAMED_MODULE || listed->id >> (64 - ARENA_ADDRESS_BITS))
        return arena_frame(NAMED_MODULE, FRAME_NO_ROOM);
    return arena_frame(listed->id, address - module->bias);
}
