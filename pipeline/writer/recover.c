#include "pipeline/writer/recover.h"

#include <errno.h>
#include <string.h>

#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/session/result_dir.h"
#include "pipeline/writer/writer.h"

static const uint64_t KEEP_STRANDED = SECOND * 3 * 86400;
enum { PEN_ATTEMPTS = 12 };

struct search {
    const char *key;
    const char *own_path; /* of an arena that is known to be in use */
    dev_t own_device;     /* of its result, or 0 */
    unsigned count, skipped;
};

static bool is_gone(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* A result that the user has removed is not made again, and one that was finished without this
 * node's last seconds is left as it is. */
static bool is_wanted(const struct roster *roster)
{
    char manifest[PATH_MAX];
    if (!*roster->claimed)
        return !is_gone(roster->directory);
    TEXT_FORMAT(manifest, "%s/" RESULT_MANIFEST, roster->claimed);
    if (destination_is_lost(&roster->run, roster->claimed))
        return false;
    if (roster->state == STATION_STRANDED)
        unlink(manifest);
    return access(manifest, F_OK) != 0;
}

static bool is_left_over(const struct station *station, const char *key)
{
    return station->roster->state != STATION_CLOSED && !station_is_busy(station) &&
           (key ? strcmp(key, station->roster->run.key) == 0 : !station_expects_more(station));
}

static bool has_expired(const struct station *station)
{
    return arena_now(&station->arena) - station->roster->last_seen > KEEP_STRANDED;
}

static bool may_stall(const struct station *station, const struct search *search)
{
    const struct roster *roster = station->roster;
    return search->own_path && roster->is_stalled &&
           (!search->own_device || search->own_device != roster->result_device);
}

char *leftovers_describe(const struct station *station, char *text, size_t size)
{
    return text_format(text, size,
                       "the measurements of %s are in %s there, and `profile-hpc collect` on that "
                       "node writes them%s",
                       station->roster->run.node, station->path,
                       station->roster->is_in_slurm_job
                           ? ", unless your site clears that directory when the job ends"
                           : "");
}

static bool collect(struct station *station, const struct search *search)
{
    struct roster *roster = station->roster;
    const char *key = search->key;
    char advice[2 * PATH_MAX];
    AUTO_FD pen = station_take_pen(station, false);
    for (int attempt = 0; key && pen < 0 && attempt < PEN_ATTEMPTS; attempt++) {
        system_sleep(MILLISECOND << attempt);
        pen = station_take_pen(station, false);
    }
    uint32_t arrivals = roster->arrivals;
    if (pen < 0 || !is_left_over(station, key))
        return true;
    bool is_done =
        !arrivals || roster->saved == arrivals ||
        (may_stall(station, search) ? has_expired(station)
                                    : !is_wanted(roster) || writer_save_leftover(station));
    if (!is_done)
        message_print("%s; %s", roster->trouble.message,
                      leftovers_describe(station, advice, sizeof advice));
    if (station_lock_door(station) && roster->arrivals == arrivals &&
        (is_done || has_expired(station)))
        station_close(station);
    station_unlock_door(station);
    return is_done;
}

static void collect_one(const char *arena_path, void *data)
{
    struct search *search = data;
    struct station station;
    if (!station_open(&station, arena_path)) {
        station_remove_if_abandoned(arena_path);
        return;
    }
    if (is_left_over(&station, search->key) && !collect(&station, search))
        search->count++;
    station_free(&station);
}

unsigned leftovers_collect(const char *local_dir, const char *key)
{
    struct search search = {.key = key};
    station_each(local_dir, collect_one, &search);
    return search.count;
}

static void count_one(const char *arena_path, void *data)
{
    struct search *search = data;
    struct station station;
    if (strcmp(arena_path, search->own_path) != 0) {
        bool is_open = station_open(&station, arena_path);
        if (is_open && may_stall(&station, search) && !has_expired(&station))
            search->skipped++;
        else
            search->count += !is_open || is_left_over(&station, NULL);
        station_free(&station);
    }
}

bool leftovers_sweep(const struct station *station)
{
    char local_dir[PATH_MAX], own_path[PATH_MAX];
    struct search search = {.own_path = station_arena_path(station, own_path),
                            .own_device = station->roster->result_device};
    TEXT_FORMAT(local_dir, "%.*s", (int)(basename(station->path) - station->path - 1),
                station->path);
    station_each(local_dir, count_one, &search);
    /* What an earlier run could not write may hang, and must not hold up this one. */
    if (search.count && fork() == 0) {
        system_close_fds_except(NULL, 0);
        station_each(local_dir, collect_one, &search);
        _exit(EXIT_SUCCESS);
    }
    return !search.skipped;
}

static void count_stalled(const char *arena_path, void *data)
{
    struct search *search = data;
    struct station station;
    if (station_open(&station, arena_path) && strcmp(search->key, station.roster->run.key) == 0)
        search->count += station.roster->is_stalled;
    station_free(&station);
}

bool leftovers_are_stalled(const char *local_dir, const char *key)
{
    struct search search = {.key = key};
    station_each(local_dir, count_stalled, &search);
    return search.count;
}
