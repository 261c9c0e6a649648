/* The scopes of one function. */
#pragma once

#include "struct/dwarf/origins.h"

/* Adds those that the request's addresses lie in, with their spans. `unit` can be NULL. */
void function_analyse(const struct binary_request *request, const struct elf_binary *binary,
                      const struct code_region *function, struct dwarf_unit *unit,
                      struct structure *into);

/* Adds a function of which nothing is known, named as "libfoo.so+0x1a80". */
uint32_t function_add_nameless(const struct binary_request *request, uint64_t address,
                               struct structure *into);
