#include "pipeline/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/system.h"
#include "pipeline/session/describe.h"
#include "pipeline/session/injection.h"

/* Every version must use these names: session_remove_if_abandoned removes an arena that has no
 * control file beside it, even one that another version is using. */
#define ARENA_NAME "%u"
#define CONTROL_NAME "%u.roster"

enum { NAME_SIZE = 32, MAX_DIRECTORY_ATTEMPTS = 100000, ABANDONED_AFTER_SECONDS = 7 * 86400 };
static const uint64_t CONTROL_MAGIC = 0x726f7374ULL << 32 | sizeof(struct session_control) << 8 | 2;

static const struct node_session NO_SESSION = {
    .directory_fd = -1, .arena_fd = -1, .control_fd = -1};

/* Fails with EPERM unless `path` is a directory that this user owns and no one else can use. */
static int open_private_directory(const char *path)
{
    int fd = system_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
    struct stat status;
    if (fd < 0 && errno != EACCES && errno != ENOTDIR && errno != ELOOP)
        return -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return fd;
    system_close(&fd);
    errno = EPERM;
    return -1;
}

/* Creates or opens the run's directory, and takes the session lock. If another user has taken the
 * name, the next one is tried. */
static bool open_and_lock_directory(struct node_session *session, const char *local_dir,
                                    const struct run *run)
{
    AUTO_FREE char *parent = realpath(local_dir, NULL);
    unsigned long long hash =
        XXH64(run->key, strlen(run->key), XXH64(run->node, strlen(run->node), 0));
    for (unsigned attempt = 0, taken = 0; parent && attempt < MAX_DIRECTORY_ATTEMPTS; attempt++) {
        TEXT_FORMAT(session->path, "%s/" RESULT_PREFIX "%u-%016llx-%u", parent, geteuid(), hash,
                    taken);
        if (mkdir(session->path, S_IRWXU) != 0 && errno != EEXIST)
            return false;
        session->directory_fd = open_private_directory(session->path);
        if (session->directory_fd < 0) {
            if (errno != EPERM && errno != ENOENT)
                return false;
            taken += errno == EPERM;
            continue;
        }
        if (!session_lock(session))
            return false;
        /* The session that closed last may have removed the directory while we waited. */
        struct stat status;
        if (fstat(session->directory_fd, &status) == 0 && status.st_nlink > 0)
            return true;
        close(session->directory_fd);
        session->directory_fd = -1;
    }
    return false;
}

static bool open_files(struct node_session *session, int flags)
{
    char name[NAME_SIZE];
    mode_t mode = S_IRUSR | S_IWUSR;
    session->arena_fd =
        system_open(session->directory_fd, TEXT_FORMAT(name, ARENA_NAME, session->number),
                    O_RDWR | flags, mode);
    if (session->arena_fd >= 0)
        session->control_fd =
            system_open(session->directory_fd, TEXT_FORMAT(name, CONTROL_NAME, session->number),
                        O_RDWR | flags, mode);
    return session->control_fd >= 0;
}

static bool map_control(struct node_session *session)
{
    if (lseek(session->control_fd, 0, SEEK_END) != sizeof(struct session_control))
        return false;
    void *control = mmap(NULL, sizeof(struct session_control), PROT_READ | PROT_WRITE, MAP_SHARED,
                         session->control_fd, 0);
    session->control = control == MAP_FAILED ? NULL : control;
    return session->control;
}

static void close_files(struct node_session *session)
{
    if (session->control)
        munmap(session->control, sizeof *session->control);
    system_close(&session->arena_fd);
    system_close(&session->control_fd);
    session->control = NULL;
    session->arena_fd = session->control_fd = -1;
}

static bool open_existing(struct node_session *session)
{
    if (open_files(session, 0) && map_control(session) &&
        session->control->magic == CONTROL_MAGIC && arena_open(&session->arena, session->arena_fd))
        return true;
    close_files(session);
    return false;
}

static void append_note(const char *text, void *notes)
{
    buffer_put_string(notes, text);
}

static bool create_arena(struct node_session *session, const struct settings *settings)
{
    struct arena_plan plan = injection_plan(settings);
    AUTO_BUFFER notes = {0};
    plan.event_count = events_resolve(plan.events, settings->event_count, append_note, &notes);
    if (!arena_create(&session->arena, session->arena_fd, settings->local_size, &plan))
        return false;
    for (struct cursor cursor = cursor_over(notes.data, notes.size); cursor_left(&cursor);)
        arena_note(&session->arena, cursor_string(&cursor));
    return true;
}

static bool create(struct node_session *session, const struct run *run,
                   const struct settings *settings, mode_t user_mask)
{
    if (!open_files(session, O_CREAT | O_EXCL) ||
        (errno = posix_fallocate(session->control_fd, 0, sizeof(struct session_control))) ||
        !map_control(session) || !create_arena(session, settings))
        return false;
    struct session_control *control = session->control;
    AUTO_FREE char *spec = settings_to_spec(settings);
    control->run = *run;
    control->allow_copies = settings->allow_copies;
    control->measure_only = settings->measure_only;
    control->is_in_slurm_job = getenv("SLURM_JOB_ID");
    control->umask = user_mask;
    TEXT_FORMAT(control->spec, "%s", spec ? spec : "");
    if (!getcwd(control->working_dir, sizeof control->working_dir))
        *control->working_dir = 0;
    describe_environment(control->environment, sizeof control->environment);
    control->magic = CONTROL_MAGIC;
    return true;
}

/* The number in the name of an arena, or 0 for any other file. */
static unsigned parse_arena_name(const char *name)
{
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    return *end ? 0 : number;
}

/* The lowest number of a session above `floor`, or 0. */
static unsigned next_number(const struct node_session *session, unsigned floor)
{
    AUTO_DIR *listing = opendir(session->path);
    unsigned lowest = 0;
    for (const char *name; (name = system_next_entry(listing));) {
        unsigned number = parse_arena_name(name);
        if (number > floor && (!lowest || number < lowest))
            lowest = number;
    }
    return lowest;
}

bool session_has_rank(struct node_session *session, uint32_t rank)
{
    struct arena_walk walk = arena_walk(&session->arena.header->tasks);
    for (const struct arena_task *task; (task = arena_next(&session->arena, &walk, sizeof *task));)
        if (task->rank == rank)
            return true;
    return false;
}

static bool has_room_for(struct node_session *session, const struct launch *launch)
{
    return !session_has_rank(session, launch->rank) && session->control->state == SESSION_OPEN &&
           strcmp(session->control->run.key, launch->run.key) == 0;
}

/* Opens the first session in the directory that does not have this rank yet, or creates one. */
static bool open_or_create(struct node_session *session, const struct launch *launch,
                           const struct settings *settings, mode_t user_mask)
{
    for (unsigned number; (number = next_number(session, session->number));) {
        session->number = number;
        if (open_existing(session) && has_room_for(session, launch))
            return true;
        close_files(session);
    }
    session->number++;
    if (create(session, &launch->run, settings, user_mask))
        return true;
    int cause = errno;
    session_close(session);
    errno = cause;
    return false;
}

static arena_offset copy_text(struct arena *arena, struct buffer *text)
{
    buffer_put_string(text, "");
    return text->failed ? 0 : arena_copy(arena, text->data, text->size);
}

static arena_offset add_task(struct node_session *session, uint32_t rank, const char *program,
                             char **command)
{
    struct arena *arena = &session->arena;
    AUTO_BUFFER quoted = {0};
    AUTO_BUFFER binding = {0};
    describe_command(&quoted, command);
    describe_binding(&binding);
    struct session_task record = {
        .task = {.rank = rank,
                 .start = arena_now(arena),
                 .command = copy_text(arena, &quoted),
                 .binding = copy_text(arena, &binding)},
        .program = arena_copy(arena, program, strlen(program) + 1),
    };
    arena_offset task = arena_copy(arena, &record, sizeof record);
    arena_publish(arena, &arena->header->tasks, task);
    session_state_task_joined(session->control, record.task.start);
    errno = ENOSPC;
    return task;
}

arena_offset session_join(struct node_session *session, const struct launch *launch,
                          const struct settings *settings, const char *program, char **command,
                          struct error *error)
{
    *session = NO_SESSION;
    /* On a network file system a store to the arena can block, so a lost server would hang the
     * program. */
    if (system_is_network_fs(settings->local_dir)) {
        error_set(error, EINVAL, "local-dir %s is on a network file system, not on the node",
                  settings->local_dir);
        return 0;
    }
    mode_t user_mask = umask(S_IRWXG | S_IRWXO);
    bool joined = open_and_lock_directory(session, settings->local_dir, &launch->run) &&
                  open_or_create(session, launch, settings, user_mask);
    umask(user_mask);
    arena_offset task = joined ? add_task(session, launch->rank, program, command) : 0;
    if (!task) {
        error_set(error, errno,
                  "cannot keep measurements in %s on %s: %m (local-dir=DIR names another place)",
                  settings->local_dir, launch->run.node);
        if (joined && !session->arena.header->tasks.first)
            session_close(session);
        session_free(session);
    }
    return task;
}

static bool open_directory_of(struct node_session *session, const char *arena_path)
{
    *session = NO_SESSION;
    const char *name = basename(arena_path);
    session->number = parse_arena_name(name);
    TEXT_FORMAT(session->path, "%.*s", (int)(name > arena_path ? name - arena_path - 1 : 0),
                arena_path);
    session->directory_fd = open_private_directory(session->path);
    return session->directory_fd >= 0;
}

bool session_open(struct node_session *session, const char *arena_path)
{
    if (open_directory_of(session, arena_path) && open_existing(session))
        return true;
    session_free(session);
    return false;
}

void session_free(struct node_session *session)
{
    close_files(session);
    system_close(&session->directory_fd);
    session->directory_fd = -1;
}

char *session_arena_path(const struct node_session *session, char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" ARENA_NAME, session->path, session->number);
}

void session_for_each(const char *local_dir, void (*visit)(const char *, void *), void *data)
{
    char prefix[NAME_SIZE], path[PATH_MAX];
    TEXT_FORMAT(prefix, RESULT_PREFIX "%u-", geteuid());
    AUTO_DIR *listing = opendir(local_dir);
    for (const char *name; (name = system_next_entry(listing));) {
        if (strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        struct node_session session = NO_SESSION;
        AUTO_FD fd = open_private_directory(TEXT_FORMAT(session.path, "%s/%s", local_dir, name));
        if (fd < 0)
            continue;
        while ((session.number = next_number(&session, session.number)))
            visit(session_arena_path(&session, path), data);
        /* Remove the directory if it is empty, since its creator may have been killed. A creator
         * that is only slow makes it again. */
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            rmdir(session.path);
    }
}

static bool is_abandoned(struct node_session *session)
{
    /* Its creator may have held the session lock when session_open failed, and be done now. */
    if (open_existing(session))
        return false;
    uint64_t magic = 0;
    struct stat status;
    if (!open_files(session, 0) || fstat(session->control_fd, &status) != 0 ||
        pread(session->control_fd, &magic, sizeof magic, 0) <= 0 || !magic)
        return true;
    bool is_damaged = lseek(session->arena_fd, 0, SEEK_END) < (off_t)sizeof(struct arena_header);
    return !session_has_running_tasks(session) &&
           (is_damaged || time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS);
}

void session_remove_if_abandoned(const char *arena_path)
{
    struct node_session session;
    if (open_directory_of(&session, arena_path) &&
        flock(session.directory_fd, LOCK_EX | LOCK_NB) == 0 && is_abandoned(&session))
        session_close(&session);
    session_free(&session);
}

void session_close(struct node_session *session)
{
    char name[NAME_SIZE];
    unlinkat(session->directory_fd, TEXT_FORMAT(name, CONTROL_NAME, session->number), 0);
    unlinkat(session->directory_fd, TEXT_FORMAT(name, ARENA_NAME, session->number), 0);
    if (!next_number(session, 0))
        rmdir(session->path);
    if (session->control)
        session_state_closed(session->control);
}
