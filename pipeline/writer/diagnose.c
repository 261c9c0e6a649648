#include "pipeline/writer/diagnose.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/program_file.h"
#include "common/util/system.h"
#include "pipeline/session/batch_script.h"
#include "pipeline/session/session.h"

enum { MAX_EXPLAINED = 8, MAX_PIDS = 1 << 22, MAX_TASKS = 1 << 16 };
enum { PROCESS_SPACE = 16 << 10 }; /* about what the collector needs of the arena to start */

static const uint64_t START_TIMEOUT = 5 * SECOND;

struct explained {
    const char *directory; /* where the run was started */
    const char *programs[MAX_EXPLAINED];
    size_t count;
};

/* Slurm exits with the errno of execve; `run` and the loader exit as a shell does. */
static bool is_failure_to_start(int wait_status)
{
    int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
    return code == ENOENT || code == ENOEXEC || code == EACCES || code == 126 || code == 127;
}

static bool needs_loader(int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) ==
                sizeof segment &&
            segment.p_type == PT_INTERP)
            return true;
    return false;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

/* What about the program's file keeps the collector from being preloaded, or NULL. */
static const char *evident_cause(const char *directory, const char *program)
{
    char path[PATH_MAX], absolute[PATH_MAX];
    ElfW(Ehdr) header;
    if (*program != '/' && strchr(program, '/'))
        program = TEXT_FORMAT(absolute, "%s/%s", directory, program);
    bool is_found = program_file_find(program, path);
    if (is_found && gains_privileges(path))
        return "it is setuid or has other added rights, so the loader preloads nothing into it";
    AUTO_FD fd = is_found ? system_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0) : -1;
    if (fd >= 0 && read(fd, &header, sizeof header) == sizeof header &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        if (header.e_ident[EI_CLASS] != ELFCLASS64)
            return PROGRAM_IS_32_BIT;
        if (!needs_loader(fd, &header))
            return "it is linked statically; link it with `profile-hpc link`";
    }
    return NULL;
}

static const char *cause(const char *directory, const char *program)
{
    return evident_cause(directory, program)
               ?: "the collector was not loaded into it. It failed to start, or its environment "
                  "was cleared, or it runs in a container that cannot see profile-hpc and its "
                  "local-dir";
}

bool diagnose_has_started(struct node_session *session)
{
    struct arena *arena = &session->arena;
    if (arena->header->processes.first)
        return true;
    struct arena_walk walk = arena_walk(&arena->header->tasks);
    for (const struct session_task *listed; (listed = arena_next(arena, &walk, sizeof *listed));) {
        const struct arena_task *task = &listed->task;
        const char *program = arena_string(arena, listed->program);
        if (task->end ? !is_failure_to_start(task->wait_status) ||
                            (program && evident_cause(session->control->working_dir, program))
                      : arena_now(arena) > START_TIMEOUT)
            return true;
    }
    return false;
}

/* Returns the program's path and remembers it, or NULL if it needs no note or already has one. */
static const char *first_mention(struct arena *arena, arena_offset name,
                                 struct explained *explained)
{
    const char *program = arena_string(arena, name);
    /* A `run` inside this one has a result of its own. */
    if (!program || explained->count == MAX_EXPLAINED || strcmp(basename(program), PACKAGE) == 0)
        return NULL;
    for (size_t i = 0; i < explained->count; i++)
        if (strcmp(explained->programs[i], program) == 0)
            return NULL;
    return explained->programs[explained->count++] = program;
}

static void explain(struct arena *arena, arena_offset name, struct explained *explained)
{
    const char *program = first_mention(arena, name, explained);
    char note[PATH_MAX + 256];
    if (program)
        arena_note(arena, TEXT_FORMAT(note, "%s was not profiled: %s", program,
                                      cause(explained->directory, program)));
}

/* The process's state, as the letter that ps shows; 0 if it has ended. */
static char state_of(pid_t pid)
{
    char path[64], stat_line[128];
    system_read_text(TEXT_FORMAT(path, "/proc/%d/stat", pid), stat_line, sizeof stat_line);
    const char *name_end = strrchr(stat_line, ')');
    return (char)(name_end && name_end[1] && name_end[2] != 'Z' ? name_end[2] : 0);
}

/* Returns whether the process has outlived a task that succeeded. Leaves a note if it is still
 * working, but not if it only sleeps, as a daemon does. */
static bool explain_background(struct arena *arena, const struct arena_task *task,
                               const struct arena_process *process, struct explained *explained)
{
    if (task->wait_status != 0 || !process->has_outer_pid || (process->end && !process->successor))
        return false;
    char state = state_of(process->pid), note[PATH_MAX + 128];
    arena_offset name = process->successor ? process->successor : process->program;
    const char *program = state == 'R' || state == 'D' ? arena_string(arena, name) : NULL;
    if (program && !batch_script_is_utility(program) && first_mention(arena, name, explained))
        arena_note(arena, TEXT_FORMAT(note,
                                      "%s was left running in the background, and the rest of its "
                                      "work is not in the result; `wait` for it",
                                      program));
    return state != 0;
}

void diagnose_missing_profiles(struct node_session *session)
{
    struct arena *arena = &session->arena;
    struct explained explained = {.directory = session->control->working_dir};
    AUTO_FREE bool *has_later_image = calloc(MAX_PIDS, sizeof(bool));
    AUTO_FREE bool *has_process = calloc(MAX_TASKS, sizeof(bool));
    if (!has_later_image || !has_process)
        return;

    struct arena_walk walk = arena_walk(&arena->header->processes);
    for (const struct arena_process *process;
         (process = arena_next(arena, &walk, sizeof *process));) {
        const struct arena_task *task = arena_at(arena, process->task, sizeof *task);
        uint32_t pid = (uint32_t)process->pid % MAX_PIDS;
        if (!has_later_image[pid] && !process->has_successor_started && task && task->end &&
            !explain_background(arena, task, process, &explained))
            explain(arena, process->successor, &explained);
        has_later_image[pid] = true;
        if (task)
            has_process[task->link.id % MAX_TASKS] = true;
    }

    walk = arena_walk(&arena->header->tasks);
    for (const struct session_task *task; (task = arena_next(arena, &walk, sizeof *task));)
        if (task->task.end && !has_process[task->task.link.id % MAX_TASKS])
            explain(arena, task->program, &explained);
}

bool diagnose_missing_result(struct node_session *session, struct error *reason)
{
    struct arena *arena = &session->arena;
    bool is_script = session->control->run.is_script;
    const char *subject = is_script ? "the batch script itself" : "the run";
    if (!arena_allocate(arena, PROCESS_SPACE)) {
        error_set(reason, ENOSPC,
                  "%s has no result, because the space for measurements on %s ran out; raise "
                  "local-size, or free space in local-dir",
                  subject, session->control->run.node);
        return true;
    }
    if (!is_script)
        return false;
    arena_offset before = arena->header->notes.first;
    diagnose_missing_profiles(session);
    arena_offset newest = arena->header->notes.first;
    const char *note = arena_string(arena, newest + offsetof(struct arena_note, text));
    if (newest != before && note)
        error_set(reason, ENODATA, "%s has no result: %s", subject, note);
    else if (batch_script_has_delegated(arena))
        return false;
    else
        error_set(reason, ENODATA,
                  "%s has no result: it ran nothing but shells and utilities for as long as 0.1 s; "
                  "put `profile-hpc run` before a command to profile it all the same",
                  subject);
    return true;
}
