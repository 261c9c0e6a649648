/* The dynamic sections of the objects that the loader has loaded. Not for a signal handler. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct dynamic_object {
    unsigned position; /* in the loader's list, which is also the order of lookups */
    uint64_t bias;
    const Elf64_Phdr *segments;
    unsigned segment_count;

    /* NULL or 0 for an object without a dynamic section. */
    const Elf64_Dyn *entries;
    const char *strings;
    const Elf64_Sym *symbols;
    const uint32_t *hash, *gnu_hash;
    Elf64_Versym *versions; /* one for each symbol */
    struct dynamic_relocations {
        const Elf64_Rela *first;
        size_t count;
    } calls, data; /* those of the PLT, and the others that name a symbol */
};

/* Calls `visit` for each object, until it returns true. Returns whether it did. */
bool dynamic_each(bool (*visit)(const struct dynamic_object *, void *), void *data);

/* The object that an address lies in. */
bool dynamic_find(const void *address, struct dynamic_object *object);

size_t dynamic_symbol_count(const struct dynamic_object *object);

/* The loaded segment that holds an address, or NULL. */
const Elf64_Phdr *dynamic_segment(const struct dynamic_object *object, const void *address);

/* Copies into an object's memory, read-only or not. Does nothing if the kernel forbids that. */
void dynamic_store(const struct dynamic_object *object, void *to, const void *from, size_t size);
