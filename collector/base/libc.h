/* The C library as the collector needs it: past every other tool's wrappers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Some address in the C library's code. */
#ifdef STATIC_COLLECTOR
#define libc_address() UINT64_C(0)
#else
uint64_t libc_address(void);
#endif

/* Newer headers would redirect strtoull to a symbol that older C libraries lack. */
uint64_t parse_number(const char *text, char **end, int base) __asm__("strtoull");

/* Cuts off the mark that /proc puts after the path of a file that has been deleted. */
static inline void drop_deleted_mark(char *path)
{
    static const char MARK[] = " (deleted)";
    size_t length = __builtin_strlen(path);
    if (length >= sizeof MARK && __builtin_strcmp(path + length - (sizeof MARK - 1), MARK) == 0)
        path[length - (sizeof MARK - 1)] = 0;
}
