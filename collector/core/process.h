/* The collector's state for the whole process. lifecycle/ fills it in. */
#pragma once

#include <sys/types.h>

#include "common/format/arena.h"

extern struct process {
    bool has_started, was_forked;
    atomic_bool is_sampled;
    atomic_bool is_filtered; /* by seccomp, so that we must make no system call of our own */
    bool needs_eintr_guard;
    atomic_int threads_setting_ids; /* meanwhile no thread may hold the sampling signal back */
    /* False in the child of a fork that we did not see, since the kernel wipes its page there. */
    bool *is_original;
    pid_t pid;
    uint32_t timeline_event;              /* the one whose samples make the timeline */
    uint32_t entries[FRAME_TOO_DEEP + 1]; /* the contexts of the root's children, by named_frame */
    uint32_t no_room_context;             /* gets the cost that a full arena cannot place */
    uint64_t page_size, tick;
    struct arena arena; /* its header is NULL outside a run */
    uint64_t arena_inode;
    arena_offset task, offset;
    struct arena_process *record;
    struct arena_plan plan; /* a copy, which the other processes on the node cannot damage */
} process;

/* Of the calling thread. See lifecycle/fork.c. */
extern __thread struct fork_state {
    unsigned depth; /* not 0 inside fork */
    bool is_guarded, was_blocked;
} fork_state;

/* Whether it is sampled, and not the child of a fork that we did not see. Makes no system call. */
static inline bool process_is_measured(void)
{
    return process.is_sampled && *process.is_original;
}

/* False in the child of vfork or of a bare clone, which only borrows its parent's state. */
bool process_is_ours(void);

/* A sentence for the user, which must be a constant. Safe in a signal handler. */
void process_note(const char *text);
void process_note_full(void);
void process_note_unprofiled(const char *program, const char *cause);
