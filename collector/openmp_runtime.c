/* Where the program is linked with its OpenMP library, that is simply the next definition. But
 * Python's modules, and other plugins, each bring their own in a scope that no other can see. */
#include "collector/openmp_runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "collector/rules.h"

/* Never freed, so that readers need no lock. */
struct binding {
    const struct binding *next;
    const struct wrapped *wrapped;
    uint64_t start, end; /* of the calling code */
    uint64_t generation;
    void *function;
};
static const struct binding *_Atomic bindings;

/* For the library that holds an address; or, with none, for the one after so many. */
struct search {
    uint64_t address;
    unsigned skip;
    uint64_t start, end;
    char path[PATH_MAX];
};

static int look_at_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    bool found = !search->address && search->skip-- == 0;
    for (int i = 0; !found && search->address && i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];
        search->start = library->dlpi_addr + segment->p_vaddr;
        search->end = search->start + segment->p_memsz;
        found = segment->p_type == PT_LOAD && search->address - search->start < segment->p_memsz;
    }
    if (found)
        memcpy(search->path, library->dlpi_name, strlen(library->dlpi_name) + 1);
    return found;
}

/* Looks in the library and in those that it depends on. */
static void *look_up(const char *path, const char *name)
{
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = library ? dlsym(library, name) : NULL;
    if (library)
        ((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(library);
    return function;
}

static struct binding bind(struct wrapped *wrapped, const void *caller)
{
    struct search search = {.address = (uint64_t)caller};
    struct binding binding = {.wrapped = wrapped,
                              .start = search.address,
                              .end = search.address + 1,
                              .generation = rule_generation,
                              .function = dlsym(RTLD_NEXT, wrapped->name)};
    if (dl_iterate_phdr(look_at_library, &search)) {
        binding.start = search.start;
        binding.end = search.end;
        if (!binding.function)
            binding.function = look_up(search.path, wrapped->name);
    }
    /* Generated code, or a library that leaves it to another to bring the runtime along. */
    search.address = 0;
    for (unsigned skip = 0; !binding.function; skip++) {
        search.skip = skip;
        if (!dl_iterate_phdr(look_at_library, &search))
            break;
        binding.function = look_up(search.path, wrapped->name);
    }
    dlerror();
    return binding;
}

void *openmp_function(struct wrapped *wrapped, const void *caller)
{
    if (wrapped_exists(wrapped))
        return wrapped->function;
    const struct binding *known = bindings;
    for (; known && known->generation == rule_generation; known = known->next)
        if (known->wrapped == wrapped &&
            (uint64_t)caller - known->start < known->end - known->start)
            return known->function;

    int saved_errno = errno;
    struct binding found = bind(wrapped, caller), *kept = malloc(sizeof *kept);
    if (!found.function)
        abort(); /* as the loader would, at a call to a function that no library has */
    if (kept) {
        *kept = found;
        kept->next = bindings;
        while (!atomic_compare_exchange_weak(&bindings, &kept->next, kept))
            continue;
    }
    errno = saved_errno;
    return found.function;
}
