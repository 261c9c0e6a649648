/* A program or library as it ran: its bytes by address, and its code cut into regions. */
#pragma once

#include "common/util/error.h"
#include "struct/elf/elf_file.h"
#include "struct/isa/isa.h"
#include "struct/struct.h"

#define NONE UINT32_MAX /* in place of any index */

enum { TAIL_CALL_DEPTH = 2 }; /* tail calls followed to learn whether a function returns */

/* A function, its cold part, a stub that leads into another library, or what lies between. */
struct code_region {
    uint64_t start, end;
    const char *symbol; /* the best of its aliases, or NULL */
    uint32_t hot;       /* the region that holds the function's entry: mostly this one */
    uint32_t cold;      /* or NONE */
    bool is_stub;
    bool is_gap; /* no symbol or unwind entry describes it */

    /* Remembered by callees.c: of a call to it, and of its own code after so many tail calls. */
    _Atomic uint8_t call_returns, code_returns[TAIL_CALL_DEPTH + 1];
};

/* A word that the loader fills with a function's address. */
struct got_slot {
    uint64_t address;
    const char *symbol;  /* or NULL */
    uint64_t definition; /* in this binary, or 0 */
};

/* Once open, it is safe on several threads, except for libelf's handles. */
struct elf_binary {
    char id[BINARY_ID_SIZE];
    struct elf_file *file;
    struct elf_file *debug_file; /* or NULL */
    const struct isa *isa;
    GArray *segments; /* Elf64_Phdr */
    uint64_t toc;     /* what POWER keeps in r2 */

    /* Filled in by binary_find_regions. */
    GArray *regions; /* in order, covering all code */
    GArray *slots;   /* in order */
    bool uses_fortran;
};

/* Opens the kept copy or the path, whichever has the id. The error is as elf_file_open's. */
struct elf_binary *binary_open(const struct binary_request *request, struct error *error);
void binary_close(struct elf_binary *binary);
typedef struct elf_binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_close)

/* Whether the file ends before its headers say that it does. */
bool binary_is_truncated(const struct elf_binary *binary);
/* From an address to the end of its segment. Empty if the file has nothing there. */
struct cursor binary_bytes(const struct elf_binary *binary, uint64_t address);

void binary_find_regions(struct elf_binary *binary);
/* The index of the region that holds an address, or NONE. */
uint32_t binary_region_at(const struct elf_binary *binary, uint64_t address);
const struct got_slot *binary_slot_at(const struct elf_binary *binary, uint64_t address);

static inline struct code_region *binary_region(const struct elf_binary *binary, uint32_t index)
{
    return &g_array_index(binary->regions, struct code_region, index);
}
