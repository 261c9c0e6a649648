/* profile-hpc pack: writes the snapshot archive. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/interrupt.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "pipeline/finish/pack.h"
#include "pipeline/finish/status.h"
#include "prof/reduce.h"

static bool pack_result(const char *directory, bool no_sources, bool binaries, struct error *error)
{
    AUTO_FINISH_STATUS status = {0};
    struct database *db = finish_status_open(&status, directory, error)
                              ? finish_status_database(&status, error)
                              : NULL;
    struct settings settings;
    if (!db || !prof_load_settings(&settings, db->run.spec, error))
        return false;
    if (result_is_archive(db->result))
        return error_set(error, EINVAL, "%s is an archive; unpack it and name the directory",
                         directory);
    if (finish_status_is_outdated(&status))
        return error_set(error, ESTALE,
                         "the measurements in %s have changed; run `profile-hpc finish`",
                         directory);
    if (binaries && !settings.allow_copies)
        return error_set(error, EACCES, "cannot add binaries: this site forbids copying them");
    if (!no_sources && database_sources_warning(db))
        message_print("%s", database_sources_warning(db));
    struct pack_options options = {.sources = settings.copy_sources && !no_sources,
                                   .binaries = settings.cache_binaries || binaries};
    g_autoptr(Snapshot) snapshot = snapshot_new(db);
    if (!pack_write(db, snapshot, options, error))
        return false;
    g_autofree char *archive = pack_describe_archive(db);
    message_print("snapshot %s", archive);
    return true;
}

static int pack_command(int argc, char **argv)
{
    gboolean no_sources = false, binaries = false;
    const GOptionEntry entries[] = {
        {"no-sources", 0, 0, G_OPTION_ARG_NONE, &no_sources, "Leave all source text out", NULL},
        {"cache-binaries", 0, 0, G_OPTION_ARG_NONE, &binaries,
         "Add the sampled binaries, for analysis afresh elsewhere", NULL},
        {0},
    };
    const char *directory = options_parse(argc, argv, entries, "DIR", 1)[0];
    struct error error = {0};
    interrupt_start(NULL);
    bool ok = pack_result(directory, no_sources, binaries, &error);
    interrupt_stop();
    return ok ? EXIT_SUCCESS : command_failed(&error);
}
COMMAND("pack", pack_command, "Write the snapshot archive");
