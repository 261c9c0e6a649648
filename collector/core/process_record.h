/* The arena's record of a process.
 *
 * Nothing in the arena is freed, and a script may start a utility every second for a week. So once
 * a task has started very many processes, those of a program that it keeps running are pooled: each
 * takes over the record and the streams of an earlier one that has ended, and adds to them. A
 * pooled process that turns out to do real work leaves for a record of its own. */
#pragma once

#include "common/format/arena.h"

struct process_record {
    struct arena_process *shared; /* NULL if there was no room */
    arena_offset offset;
};

/* For the calling process. `program` is from arena_intern. */
struct process_record process_record_take(arena_offset program, uint64_t start, bool may_pool);

/* That of the program which turned into this one by exec, or NULL. */
struct arena_process *process_record_predecessor(void);

/* Whether a record lies so far back in the list that process_record_predecessor might miss it. */
bool process_record_is_old(const struct arena_process *record);

/* Whether a pooled thread that has used so much CPU time should leave the pool. */
bool process_record_is_deserved(uint64_t cpu_time);

/* Takes a record, and makes it this process's. False if there is no room. */
bool process_record_adopt(arena_offset program, uint64_t start);

/* Gives a pooled process a record of its own, unless it has one. False if there is no room. */
bool process_record_leave_pool(uint64_t now);
