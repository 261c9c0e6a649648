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

#define ARENA_NAME "%u"
#define ROSTER_NAME "%u.roster"

enum { NAME_SIZE = 32, MAX_DIRECTORY_ATTEMPTS = 100000, ABANDONED_AFTER_SECONDS = 7 * 86400 };
static const uint64_t ROSTER_MAGIC = 0x726f7374ULL << 32 | sizeof(struct roster) << 8 | 1;

static const struct station NO_STATION = {.directory = -1, .arena_file = -1, .roster_file = -1};

/* -1 with errno EPERM if it is anything but a directory of this user's alone. */
static int open_private_directory(const char *path)
{
    int directory = system_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
    struct stat status;
    if (directory < 0 && errno != EACCES && errno != ENOTDIR && errno != ELOOP)
        return -1;
    if (directory >= 0 && fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return directory;
    system_close(&directory);
    errno = EPERM;
    return -1;
}

/* Opens the run's directory and locks its door. A name that someone else took is passed over. */
static bool enter_directory(struct station *station, const char *local_dir, const struct run *run)
{
    AUTO_FREE char *parent = realpath(local_dir, NULL);
    unsigned long long hash =
        XXH64(run->key, strlen(run->key), XXH64(run->node, strlen(run->node), 0));
    for (unsigned attempt = 0, taken = 0; parent && attempt < MAX_DIRECTORY_ATTEMPTS; attempt++) {
        TEXT_FORMAT(station->path, "%s/" RESULT_PREFIX "%u-%016llx-%u", parent, geteuid(), hash,
                    taken);
        if (mkdir(station->path, S_IRWXU) != 0 && errno != EEXIST)
            return false;
        station->directory = open_private_directory(station->path);
        if (station->directory < 0) {
            if (errno != EPERM && errno != ENOENT)
                return false;
            taken += errno == EPERM;
            continue;
        }
        if (!station_lock_door(station))
            return false;
        struct stat status;
        if (fstat(station->directory, &status) == 0 && status.st_nlink > 0)
            return true;
        close(station->directory);
        station->directory = -1;
    }
    return false;
}

static bool open_files(struct station *station, int flags)
{
    char name[NAME_SIZE];
    mode_t mode = S_IRUSR | S_IWUSR;
    station->arena_file = system_open(
        station->directory, TEXT_FORMAT(name, ARENA_NAME, station->number), O_RDWR | flags, mode);
    if (station->arena_file >= 0)
        station->roster_file =
            system_open(station->directory, TEXT_FORMAT(name, ROSTER_NAME, station->number),
                        O_RDWR | flags, mode);
    return station->roster_file >= 0;
}

static bool map_roster(struct station *station)
{
    if (lseek(station->roster_file, 0, SEEK_END) != sizeof(struct roster))
        return false;
    void *roster = mmap(NULL, sizeof(struct roster), PROT_READ | PROT_WRITE, MAP_SHARED,
                        station->roster_file, 0);
    station->roster = roster == MAP_FAILED ? NULL : roster;
    return station->roster;
}

static void close_files(struct station *station)
{
    if (station->roster)
        munmap(station->roster, sizeof *station->roster);
    system_close(&station->arena_file);
    system_close(&station->roster_file);
    station->roster = NULL;
    station->arena_file = station->roster_file = -1;
}

static bool open_existing(struct station *station)
{
    if (open_files(station, 0) && map_roster(station) && station->roster->magic == ROSTER_MAGIC &&
        arena_open(&station->arena, station->arena_file))
        return true;
    close_files(station);
    return false;
}

static void keep_note(const char *text, void *notes)
{
    buffer_put_string(notes, text);
}

static bool create_arena(struct station *station, const struct settings *settings)
{
    struct arena_plan plan = injection_plan(settings);
    AUTO_BUFFER notes = {0};
    plan.event_count = events_resolve(plan.events, settings->event_count, keep_note, &notes);
    if (!arena_create(&station->arena, station->arena_file, settings->local_size, &plan))
        return false;
    for (struct cursor cursor = cursor_over(notes.data, notes.size); cursor_left(&cursor);)
        arena_note(&station->arena, cursor_string(&cursor));
    return true;
}

static bool create(struct station *station, const struct run *run, const struct settings *settings,
                   mode_t user_mask)
{
    if (!open_files(station, O_CREAT | O_EXCL) ||
        (errno = posix_fallocate(station->roster_file, 0, sizeof(struct roster))) ||
        !map_roster(station) || !create_arena(station, settings))
        return false;
    struct roster *roster = station->roster;
    AUTO_FREE char *spec = settings_to_spec(settings);
    roster->run = *run;
    roster->allow_copies = settings->allow_copies;
    roster->measure_only = settings->measure_only;
    roster->is_in_slurm_job = getenv("SLURM_JOB_ID");
    roster->umask = user_mask;
    TEXT_FORMAT(roster->spec, "%s", spec ? spec : "");
    if (!getcwd(roster->directory, sizeof roster->directory))
        *roster->directory = 0;
    describe_environment(roster->environment, sizeof roster->environment);
    roster->magic = ROSTER_MAGIC;
    return true;
}

/* The number in the name of an arena, or 0 for any other file. */
static unsigned number_in(const char *name)
{
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    return *end ? 0 : number;
}

/* The lowest number of a station above `floor`, or 0. */
static unsigned next_number(const struct station *station, unsigned floor)
{
    AUTO_DIR *listing = opendir(station->path);
    unsigned lowest = 0;
    for (const char *name; (name = system_next_entry(listing));) {
        unsigned number = number_in(name);
        if (number > floor && (!lowest || number < lowest))
            lowest = number;
    }
    return lowest;
}

bool station_has_rank(struct station *station, uint32_t rank)
{
    struct arena_walk walk = arena_walk(&station->arena.header->tasks);
    for (const struct arena_task *task; (task = arena_next(&station->arena, &walk, sizeof *task));)
        if (task->rank == rank)
            return true;
    return false;
}

static bool has_room_for(struct station *station, const struct launch *launch)
{
    return !station_has_rank(station, launch->rank) && station->roster->state == STATION_OPEN &&
           strcmp(station->roster->run.key, launch->run.key) == 0;
}

static bool open_or_create(struct station *station, const struct launch *launch,
                           const struct settings *settings, mode_t user_mask)
{
    for (unsigned number; (number = next_number(station, station->number));) {
        station->number = number;
        if (open_existing(station) && has_room_for(station, launch))
            return true;
        close_files(station);
    }
    station->number++;
    if (create(station, &launch->run, settings, user_mask))
        return true;
    int cause = errno;
    station_close(station);
    errno = cause;
    return false;
}

static arena_offset copy_text(struct arena *arena, struct buffer *text)
{
    buffer_put_string(text, "");
    return text->failed ? 0 : arena_copy(arena, text->data, text->size);
}

static arena_offset add_task(struct station *station, uint32_t rank, const char *program,
                             char **command)
{
    struct arena *arena = &station->arena;
    AUTO_BUFFER quoted = {0};
    AUTO_BUFFER binding = {0};
    describe_command(&quoted, command);
    describe_binding(&binding);
    struct station_task record = {
        .task = {.rank = rank,
                 .start = arena_now(arena),
                 .command = copy_text(arena, &quoted),
                 .binding = copy_text(arena, &binding)},
        .program = arena_copy(arena, program, strlen(program) + 1),
    };
    arena_offset task = arena_copy(arena, &record, sizeof record);
    arena_publish(arena, &arena->header->tasks, task);
    station->roster->last_arrival = record.task.start;
    errno = ENOSPC;
    return task;
}

arena_offset station_join(struct station *station, const struct launch *launch,
                          const struct settings *settings, const char *program, char **command,
                          struct error *error)
{
    *station = NO_STATION;
    /* There a sample could wait on the network, and a lost server would hang the program. */
    if (system_is_network_fs(settings->local_dir)) {
        error_set(error, EINVAL, "local-dir %s is on a network file system, not on the node",
                  settings->local_dir);
        return 0;
    }
    mode_t user_mask = umask(S_IRWXG | S_IRWXO);
    bool joined = enter_directory(station, settings->local_dir, &launch->run) &&
                  open_or_create(station, launch, settings, user_mask);
    umask(user_mask);
    arena_offset task = joined ? add_task(station, launch->rank, program, command) : 0;
    if (!task) {
        error_set(error, errno,
                  "cannot keep measurements in %s on %s: %m (local-dir=DIR names another place)",
                  settings->local_dir, launch->run.node);
        if (joined && !station->arena.header->tasks.first)
            station_close(station);
        station_free(station);
    }
    return task;
}

static bool open_directory_of(struct station *station, const char *arena_path)
{
    *station = NO_STATION;
    const char *name = basename(arena_path);
    station->number = number_in(name);
    TEXT_FORMAT(station->path, "%.*s", (int)(name > arena_path ? name - arena_path - 1 : 0),
                arena_path);
    station->directory = open_private_directory(station->path);
    return station->directory >= 0;
}

bool station_open(struct station *station, const char *arena_path)
{
    if (open_directory_of(station, arena_path) && open_existing(station))
        return true;
    station_free(station);
    return false;
}

void station_free(struct station *station)
{
    close_files(station);
    system_close(&station->directory);
    station->directory = -1;
}

char *station_arena_path(const struct station *station, char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" ARENA_NAME, station->path, station->number);
}

void station_each(const char *local_dir, void (*visit)(const char *, void *), void *data)
{
    char prefix[NAME_SIZE], path[PATH_MAX];
    TEXT_FORMAT(prefix, RESULT_PREFIX "%u-", geteuid());
    AUTO_DIR *listing = opendir(local_dir);
    for (const char *name; (name = system_next_entry(listing));) {
        if (strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        struct station station = NO_STATION;
        AUTO_FD directory =
            open_private_directory(TEXT_FORMAT(station.path, "%s/%s", local_dir, name));
        if (directory < 0)
            continue;
        while ((station.number = next_number(&station, station.number)))
            visit(station_arena_path(&station, path), data);
        /* Its creator may have been killed. If it is only slow, it makes the directory again. */
        if (flock(directory, LOCK_EX | LOCK_NB) == 0)
            rmdir(station.path);
    }
}

static bool is_abandoned(struct station *station)
{
    /* It may have been in the making when it did not open. */
    if (open_existing(station))
        return false;
    uint64_t magic = 0;
    struct stat status;
    if (!open_files(station, 0) || fstat(station->roster_file, &status) != 0 ||
        pread(station->roster_file, &magic, sizeof magic, 0) <= 0 || !magic)
        return true;
    bool is_damaged = lseek(station->arena_file, 0, SEEK_END) < (off_t)sizeof(struct arena_header);
    return !station_is_busy(station) &&
           (is_damaged || time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS);
}

void station_remove_if_abandoned(const char *arena_path)
{
    struct station station;
    if (open_directory_of(&station, arena_path) &&
        flock(station.directory, LOCK_EX | LOCK_NB) == 0 && is_abandoned(&station))
        station_close(&station);
    station_free(&station);
}

void station_close(struct station *station)
{
    char name[NAME_SIZE];
    unlinkat(station->directory, TEXT_FORMAT(name, ROSTER_NAME, station->number), 0);
    unlinkat(station->directory, TEXT_FORMAT(name, ARENA_NAME, station->number), 0);
    if (!next_number(station, 0))
        rmdir(station->path);
    if (station->roster)
        station->roster->state = STATION_CLOSED;
}
