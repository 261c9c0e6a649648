/* The collector's state for the whole process, and its start and end. */
#pragma once

#include <sys/types.h>

#include "common/arena.h"

extern struct process {
    bool has_started, was_forked;
    atomic_bool is_sampled;
    atomic_bool is_filtered; /* by seccomp, so that we must make no system call of our own */
    bool needs_shield;
    bool *is_no_copy; /* the kernel clears it in a child, also of a fork that we did not see */
    pid_t pid;
    uint32_t timeline_event;              /* the one whose samples make the time line */
    uint32_t entries[FRAME_TOO_DEEP + 1]; /* their contexts */
    uint32_t no_room_context;             /* takes what a full arena has no room for */
    uint64_t page_size, tick;
    struct arena arena; /* its header is NULL outside a run */
    uint64_t arena_inode;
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

/* Gives a pooled process a record of its own, unless it has one. False if there is no room. */
bool process_leave_pool(uint64_t now);

/* Ends all sampling in this process, and tells the user why. The note must be a constant. */
void process_step_aside(const char *note);
/* The same before a seccomp filter, which the programs that this one starts will inherit. */
void process_step_aside_for_filter(void);

/* Brings the arena up to date, because the program exits or execs. Signals must be blocked. */
void process_settle(void);

/* A sentence for the user, which must be a constant. Safe in a signal handler. */
void process_note(const char *text);
void process_note_full(void);
void process_note_unprofiled(const char *program, const char *cause);
