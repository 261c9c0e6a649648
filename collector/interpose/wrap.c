#include "collector/interpose/wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <string.h>

#include "collector/interpose/dynamic.h"
#include "collector/interpose/got_patch.h"

enum { HIDDEN_VERSION = 0x8000 };

static long not_in_this_libc(void)
{
    errno = ENOSYS;
    return -1;
}

/* Whether an object's function of this address is meant to be called in place of the C library's,
 * as a sanitizer's, an allocator's or an I/O profiler's is. Such a library defines malloc, or looks
 * up what it wraps. Anything else under the name is the program's own affair. */
static bool stands_in_for_libc(const struct dynamic_object *object, const void *definition)
{
    if (!(dynamic_segment(object, definition)->p_flags & PF_X))
        return false;
    size_t count = dynamic_symbol_count(object);
    for (const Elf64_Sym *symbol = object->symbols; symbol < object->symbols + count; symbol++) {
        const char *name = object->strings + symbol->st_name;
        if (symbol->st_shndx == SHN_UNDEF
                ? strcmp(name, "dlsym") == 0 || strcmp(name, "dlvsym") == 0
                : strcmp(name, "malloc") == 0)
            return true;
    }
    return false;
}

/* Before glibc 2.34, a plugin may have loaded these where RTLD_NEXT does not look. */
static void *find_in_private_library(const struct wrapped *wrapped)
{
    static const char *const libraries[] = {LIBRT_SO, LIBANL_SO};
    void *function = NULL;
    for (size_t i = 0; !function && i < sizeof libraries / sizeof *libraries; i++) {
        /* The handle stays open, so that the function stays where it is. */
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        function = library ? dlvsym(library, wrapped->name, wrapped->version) : NULL;
    }
    return function;
}

/* What the program's call would have reached without us. dlvsym passes over the definitions of
 * other tools, which have no version, and dlsym may give glibc's in another version. So it is
 * dlsym's answer only if that comes from an earlier object. */
static void *find_next(const struct wrapped *wrapped)
{
    void *any = dlsym(RTLD_NEXT, wrapped->name);
    /* These have one interface. And a sanitizer may be starting, with its dl_iterate_phdr not
     * ready. */
    if (wrapped->is_early || !&dlvsym)
        return any;
    void *exact = dlvsym(RTLD_NEXT, wrapped->name, wrapped->version);
    struct dynamic_object of_any, of_exact;
    if (any && exact && any != exact && dynamic_find(any, &of_any) &&
        dynamic_find(exact, &of_exact) && of_any.position < of_exact.position &&
        dynamic_segment(&of_any, any)->p_flags & PF_X)
        return any;
    return exact;
}

void *wrapped_find(struct wrapped *wrapped)
{
    int saved_errno = errno;
    wrapped->function = find_next(wrapped) ?: find_in_private_library(wrapped);
    dlerror();
    errno = saved_errno;
    return wrapped->function ?: (void *)not_in_this_libc;
}

void wrapped_find_all(void)
{
    int saved_errno = errno;
    for (struct wrapped *wrapped = wrapped_begin; wrapped < wrapped_end; wrapped++)
        wrapped->function = wrapped->function ?: find_next(wrapped);
    dlerror();
    errno = saved_errno;
}

void wrapped_find_in_libc(void)
{
    int saved_errno = errno;
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    for (struct wrapped *wrapped = wrapped_begin; libc && wrapped < wrapped_end; wrapped++)
        wrapped->in_libc = dlsym(libc, wrapped->name);
    dlerror();
    errno = saved_errno;
}

/* `next` is what a lookup without a version finds after this library. `object` is that of the last
 * such answer, which is usually the next one's too. */
static bool can_be_shown(const struct wrapped *wrapped, void *next, struct dynamic_object *object)
{
    if (next != wrapped->function ||
        (!dynamic_segment(object, next) && !dynamic_find(next, object)))
        return false;
    /* An object without any versions answers for every one. */
    if (!object->versions || next != dlvsym(RTLD_NEXT, wrapped->name, wrapped->version))
        return stands_in_for_libc(object, next);
    /* A reference without a version gets glibc's oldest, which may have another interface. */
    void *oldest = dlvsym(RTLD_NEXT, wrapped->name, OLDEST_GLIBC);
    return !oldest || oldest == next;
}

/* The index of the symbol that is shown when the wrapper is: the one that is now, else any. */
static size_t symbol_of(const struct dynamic_object *self, size_t count, const void *wrapper)
{
    size_t found = 0;
    for (size_t i = 1; i < count; i++)
        if (self->bias + self->symbols[i].st_value == (uint64_t)wrapper &&
            (!found || !(self->versions[i] & HIDDEN_VERSION)))
            found = i;
    return found;
}

void wrapped_publish_all(void)
{
    struct dynamic_object self, of_next = {0};
    if (!&dlvsym || !dynamic_find(wrapped_begin, &self) || !self.versions)
        return;
    int saved_errno = errno;
    wrapped_find_all();
    size_t symbol_count = dynamic_symbol_count(&self), count = 0;
    Elf64_Versym versions[symbol_count];
    struct got_patch patches[wrapped_end - wrapped_begin];
    memcpy(versions, self.versions, sizeof versions);
    for (struct wrapped *wrapped = wrapped_begin; wrapped < wrapped_end; wrapped++) {
        void *next = dlsym(RTLD_NEXT, wrapped->name);
        Elf64_Versym *version = &versions[symbol_of(&self, symbol_count, wrapped->wrapper)];
        bool is_shown = !(*version & HIDDEN_VERSION);
        if (!next || is_shown == can_be_shown(wrapped, next, &of_next))
            continue;
        *version ^= HIDDEN_VERSION;
        patches[count++] = is_shown ? (struct got_patch){wrapped->name, wrapped->wrapper, next}
                                    : (struct got_patch){wrapped->name, next, wrapped->wrapper};
    }
    dynamic_store(&self, self.versions, versions, sizeof versions);
    /* What the loader resolved at the start must agree with what it would resolve now. */
    got_patch_all(patches, count);
    dlerror();
    errno = saved_errno;
}
