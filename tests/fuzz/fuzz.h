/* The harness that every parser is fuzzed in. docs/fuzzing.md tells how to run it.
 *
 * An input is a folder of files, held as one string of bytes. Each block of a .phpc file is a part
 * of its own there, unpacked, so that a change gets past the checksums and the compression. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/util/bytes.h"
#include "common/util/error.h"

/* Where a target finds its input, in the working directory. After a crash it is still there. */
#define CASE "case"

/* Reads CASE, and aborts on a broken promise. Returns whether the parser accepted it. */
typedef bool fuzz_target(void);
fuzz_target fuzz_settings, fuzz_blocks, fuzz_nodes, fuzz_database, fuzz_zip, fuzz_binary,
    fuzz_structure, fuzz_callgrind, fuzz_import, fuzz_server, fuzz_arena, fuzz_slurm, fuzz_cfi;

/* The value of a call that is given `error`, which it must set exactly if it fails. */
#define TRY(call)                                                                                  \
    ({                                                                                             \
        struct error cause = {0};                                                                  \
        struct error *error = &cause;                                                              \
        __auto_type value = (call);                                                                \
        g_assert(!value == (cause.code != 0));                                                     \
        value;                                                                                     \
    })

/* harness.c */
void harness_start(const char *target);
bool harness_run(const uint8_t *input, size_t size);
/* A file of CASE, with a NUL after it; empty if it is not there. `size` may be NULL. */
char *case_read(const char *name, size_t *size);

/* input.c */
void input_from_folder(struct buffer *input, const char *folder);
void input_to_folder(struct cursor input, const char *folder);
/* Changes bytes in place, and returns how many there are now: at most `room`. */
typedef size_t byte_mutator(uint8_t *bytes, size_t size, size_t room);
void input_mutate(struct buffer *input, GRand *random, byte_mutator *mutate);

/* database.c: puts a database through every view and every export. */
struct database;
void use_database(struct database *db);

/* nodes.c: whether the reader accepts a node file, and all that it holds. */
bool check_node(const char *directory, const char *file);
/* Reduces the node files in a result. NULL if they are refused. */
struct database *reduce_result(const char *directory);
