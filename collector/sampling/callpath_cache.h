/* The contexts of one thread's calls, remembered so that a call needs no unwinding.
 *
 * Given where a call was made and its stack pointer, the unwind rules fix the place of the next
 * return address on the stack; that address fixes the place of the one after, and so on. So the
 * known paths form a tree, in which each step names a word to read and branches on its value. */
#pragma once

#include "collector/base/hash_map.h"
#include "collector/sampling/thread.h"

struct call_site {
    const void *callee, *return_address, *caller_sp;
};

struct callpath_step {
    const uint64_t *slot; /* the word to read next; NULL at the end of a path */
    union {
        struct {
            uint64_t usual_value; /* the last branch that was taken */
            struct callpath_step *usual_next;
        };
        struct {
            uint32_t context, key;
            struct arena_counter
                *counter;      /* for the user of the cache: the last one, with its key */
            uint64_t hook_key; /* see struct path_hook */
        };
    };
};

enum { PATH_STEP_BITS = 64 - ARENA_ADDRESS_BITS };

/* Starts as zeros. */
struct callpath_cache {
    struct hash_map branches; /* from a step's number and a value, to the next step */
    uint64_t generation;      /* of the unwind rules */
    uint32_t step_count;
    struct callpath_step uncached;
    struct callpath_step steps[(1 << PATH_STEP_BITS) - 1];
};

void callpath_cache_forget(struct callpath_cache *paths);

/* The end of the call's path, which holds until the next time. Keeps errno. */
struct thread;
struct callpath_step *callpath_cache_find(struct callpath_cache *paths, struct thread *thread,
                                          const struct call_site *site);
