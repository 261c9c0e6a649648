/* How the processes at a station wait for each other: the door, presence, the pen and the bell. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "common/util/clock.h"
#include "common/util/system.h"
#include "pipeline/session/session.h"

static const uint64_t WAIT_FOR_LATECOMERS = 30 * SECOND;

bool station_lock_door(const struct station *station)
{
    return system_flock(station->directory, DOOR_TIMEOUT);
}

void station_unlock_door(const struct station *station)
{
    flock(station->directory, LOCK_UN);
}

/* A lock of this kind belongs to the process, and so its children do not inherit it. */
static void set_presence(const struct station *station, short type)
{
    fcntl(station->roster_file, F_SETLK, &(struct flock){.l_type = type});
}

void station_arrive(struct station *station)
{
    set_presence(station, F_RDLCK);
    station->roster->arrivals++;
}

void station_leave(struct station *station)
{
    set_presence(station, F_UNLCK);
}

bool station_is_busy(const struct station *station)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(station->roster_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool station_expects_more(const struct station *station)
{
    const struct roster *roster = station->roster;
    return roster->state == STATION_OPEN && roster->arrivals < roster->run.local_count &&
           arena_now(&station->arena) - roster->last_arrival < WAIT_FOR_LATECOMERS;
}

int station_take_pen(const struct station *station, bool wait)
{
    /* The lock needs an open file of its own, and the arena's name may be gone. */
    char path[32];
    int pen = system_open(AT_FDCWD, TEXT_FORMAT(path, "/proc/self/fd/%d", station->arena_file),
                          O_RDWR, 0);
    if (pen >= 0 && TEMP_FAILURE_RETRY(flock(pen, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0)
        return pen;
    system_close(&pen);
    return -1;
}

void station_ring(struct station *station)
{
    station->roster->bell++;
    syscall(SYS_futex, &station->roster->bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void station_listen(struct station *station, uint32_t heard, uint64_t limit)
{
    struct timespec timeout = clock_to_timespec(limit);
    syscall(SYS_futex, &station->roster->bell, FUTEX_WAIT, heard, &timeout, NULL, 0);
}
