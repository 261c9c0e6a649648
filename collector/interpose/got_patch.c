#include "collector/interpose/got_patch.h"

#include <string.h>
#include <sys/param.h>

#include "collector/interpose/dynamic.h"

struct request {
    const struct got_patch *patches;
    size_t count;
    const char *needed;
    uint64_t lowest, highest; /* of the `from` addresses, to pass over most slots at a glance */
};

static void patch_table(const struct request *request, const struct dynamic_object *object,
                        struct dynamic_relocations table, bool takes_unresolved)
{
    for (const Elf64_Rela *at = table.first; at < table.first + table.count; at++) {
        const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(at->r_info)];
        void **slot = (void **)(object->bias + at->r_offset);
        if (symbol == object->symbols || (uint64_t)slot % sizeof *slot)
            continue;
        /* An unresolved call's slot leads into the object's own PLT. */
        bool is_unresolved =
            takes_unresolved && symbol->st_shndx == SHN_UNDEF && dynamic_segment(object, *slot);
        if (!is_unresolved &&
            ((uint64_t)*slot < request->lowest || (uint64_t)*slot > request->highest))
            continue;
        for (size_t i = 0; i < request->count; i++) {
            const struct got_patch *wanted = &request->patches[i];
            if (wanted->from && (is_unresolved || *slot == wanted->from) &&
                !(request->needed && symbol->st_shndx != SHN_UNDEF) &&
                strcmp(object->strings + symbol->st_name, wanted->name) == 0)
                dynamic_store(object, slot, &wanted->to, sizeof *slot);
        }
    }
}

static bool needs(const struct dynamic_object *object, const char *library)
{
    for (const Elf64_Dyn *entry = object->entries; entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED && strstr(object->strings + entry->d_un.d_val, library))
            return true;
    return false;
}

static bool patch_object(const struct dynamic_object *object, void *data)
{
    const struct request *request = data;
    if (!request->needed || needs(object, request->needed)) {
        patch_table(request, object, object->calls, request->needed);
        patch_table(request, object, object->data, false);
    }
    return false;
}

void got_patch_users_of(const char *needed, const struct got_patch *patches, size_t count)
{
    struct request request = {patches, count, needed, .lowest = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        if (patches[i].from) {
            request.lowest = MIN(request.lowest, (uint64_t)patches[i].from);
            request.highest = MAX(request.highest, (uint64_t)patches[i].from);
        }
    }
    if (request.highest)
        dynamic_each(patch_object, &request);
}

void got_patch_all(const struct got_patch *patches, size_t count)
{
    got_patch_users_of(NULL, patches, count);
}
