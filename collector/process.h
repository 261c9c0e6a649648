/* The collector's state for the whole process, and its start and end. */
#pragma once

#include <sys/types.h>

#include "common/arena.h"

/* How far back a new program looks for the one that it was before exec. */
enum { RECENT_PROCESSES = 1024 };

extern struct process {
    bool has_started, is_sampled;
    bool needs_shield;
    bool *is_no_copy; /* the kernel clears it in a child, also of a fork that we did not see */
    pid_t pid;
    uint32_t timeline_event;              /* the one whose samples make the time line */
    uint32_t entries[FRAME_TOO_DEEP + 1]; /* their contexts */
    uint32_t no_room_context;             /* takes what a full arena has no room for */
    uint64_t page_size, tick;
    struct arena arena;
    arena_offset task, offset;
    struct arena_process *record;
    struct arena_plan plan; /* a copy, which the other processes on the node cannot damage */
} process;

/* Starts the collector unless it has been, and tells whether this process is sampled. */
bool process_start(void);

/* False in the child of vfork or of a bare clone, which only borrows its parent's state. */
bool process_is_ours(void);

/* Whether the calling thread is inside fork. */
bool process_is_forking(void);

/* Lists the calling process in the arena. NULL if there is no room. */
struct arena_process *process_add_record(arena_offset program, uint64_t start,
                                         arena_offset *offset);

/* Brings the arena up to date, because the program exits or execs. Signals must be blocked. */
void process_settle(void);

/* A sentence for the user, which must be a constant. Safe in a signal handler. */
void process_note(const char *text);
void process_note_full(void);
