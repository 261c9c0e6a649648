/* A station is what one run has on one node: an arena, and a roster that only the supervisors and
 * the writer map, out of the program's reach. Both lie in a private directory named after the run.
 *
 * A launch whose tasks each call `run` several times has a numbered station for each time.
 *
 * Three locks order it all, and the kernel releases each when its holder dies:
 *   the door, on the directory, is held to join or to close a station;
 *   presence, on the roster, is shared by the supervisors whose programs still run;
 *   the pen, on the arena, is held by the one writer. */
#pragma once

#include <sys/types.h>

#include "common/format/arena.h"
#include "common/util/error.h"
#include "pipeline/session/launcher.h"

#define DOOR_TIMEOUT (10 * SECOND) /* how long a task waits for the door */

enum station_state {
    STATION_OPEN,
    STATION_CLOSED,   /* and removed */
    STATION_STRANDED, /* all tasks have left, but the node file could not be written */
};

struct roster {
    uint64_t magic;
    struct run run;
    bool allow_copies, measure_only;
    bool is_in_slurm_job;
    mode_t umask;

    _Atomic enum station_state state;
    _Atomic uint32_t arrivals;     /* supervisors that have been present */
    _Atomic uint32_t saved;        /* `arrivals`, when all of them had left and been written */
    _Atomic uint32_t bell;         /* a futex, rung when the writer has work that cannot wait */
    _Atomic uint64_t last_arrival; /* in the arena's time */
    _Atomic uint64_t last_seen;    /* when a task was last known to run */
    _Atomic bool finish_is_due; /* every rank of the run has ended; whoever clears this finishes */
    _Atomic bool wants_roofs;   /* whoever clears this measures them */
    _Atomic bool has_trouble;   /* whoever clears this tells the user */
    _Atomic bool has_had_writer;
    _Atomic bool has_told_of_stop;
    struct error trouble;

    _Atomic pid_t writer_pid;
    _Atomic bool is_stalled;   /* the result's file system has stopped answering */
    dev_t result_device;       /* this and the next two are known once the writer has looked */
    bool stderr_shares_server; /* the user's messages go to the result's FUSE or network file system
                                */
    bool spare_shares_fuse;    /* the spare result would be on the result's FUSE file system */

    uint32_t reported;      /* how many tasks the other nodes know to have ended */
    char claimed[PATH_MAX]; /* the result directory, once the writer has it */
    char directory[PATH_MAX];
    char spec[2 * SETTING_TEXT_SIZE];
    char environment[2048];
};

struct station_task {
    struct arena_task task;
    arena_offset program; /* a string: the path of what was started, if that is known */
};

struct station {
    char path[PATH_MAX];        /* of the directory */
    char stderr_path[PATH_MAX]; /* where the messages of this supervisor end up, if known */
    unsigned number;
    int directory, arena_file, roster_file;
    struct arena arena;
    struct roster *roster;
};

/* Joins the run's station on this node, which the first task creates, and adds a task to it.
 * Returns the task, with the door held; or 0. */
arena_offset station_join(struct station *station, const struct launch *launch,
                          const struct settings *settings, const char *program, char **command,
                          struct error *error);

/* Opens a station by its arena's path. */
bool station_open(struct station *station, const char *arena_path);
void station_free(struct station *station);
char *station_arena_path(const struct station *station, char path[PATH_MAX]);
bool station_has_rank(struct station *station, uint32_t rank);

/* Calls `visit` with the arena's path for each of this user's stations under `local_dir`. */
void station_each(const char *local_dir, void (*visit)(const char *, void *), void *data);
/* For a station that did not open: removes it if it is damaged, or old and of another version. */
void station_remove_if_abandoned(const char *arena_path);

/* False after DOOR_TIMEOUT, since whoever holds it may be stopped. */
bool station_lock_door(const struct station *station);
void station_unlock_door(const struct station *station);
/* Removes the files. The caller holds the door. */
void station_close(struct station *station);

void station_arrive(struct station *station);
void station_leave(struct station *station);
/* Whether any supervisor but the caller is present. */
bool station_is_busy(const struct station *station);
/* Whether tasks are yet to come, and the last one came so lately that they are waited for. */
bool station_expects_more(const struct station *station);

/* A file that holds the pen until it is closed in every process that has it; or -1. */
int station_take_pen(const struct station *station, bool wait);

void station_ring(struct station *station);
/* Returns when the bell no longer reads `heard`, or after `limit` nanoseconds. */
void station_listen(struct station *station, uint32_t heard, uint64_t limit);
