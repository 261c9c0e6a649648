/* An invented program: binaries with functions, loops, inlined calls and sources, and a tree of the
 * call paths that its threads can be in. */
#pragma once

#include <glib.h>

#include "common/format/nodefile.h"
#include "common/util/error.h"

enum { MODULE_APP = 1, MODULE_MPI, MODULE_BLAS, MODULE_LIBC, MODULE_END };
extern const struct node_module program_modules[MODULE_END];

enum { START_MAIN, START_THREAD, MEMCPY, WRITE, MALLOC }; /* the functions of MODULE_LIBC */
uint64_t program_address_of(uint32_t function, uint32_t line);

/* What a thread can be doing. */
enum activity { MAIN_COMPUTES, MAIN_WAITS, WORKER_COMPUTES, ACTIVITY_COUNT };

struct program {
    uint32_t function_count;
    GArray *frames;                 /* struct node_context */
    GArray *leaves[ACTIVITY_COUNT]; /* frames; neighbours here are near each other in the tree */
};

/* Its frames expand to about `context_count` contexts. `shape` is that of struct invented_run. */
void program_invent(struct program *program, uint32_t context_count, const char *shape,
                    GRand *random);
void program_clear(struct program *program);

/* Writes structure.phpc and sources.phpc, as if the binaries had been analysed. */
bool program_save(const struct program *program, const char *directory, struct error *error);
