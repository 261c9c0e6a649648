/* collect: writes out what killed runs left on this node. */
#include <signal.h>
#include <stdlib.h>

#include "cli/command.h"
#include "common/util/message.h"
#include "pipeline/supervisor/watchdog.h"
#include "pipeline/writer/recover.h"

static struct settings settings;

static int recover_orphans(void *key)
{
    return recover_sessions(settings.local_dir, key) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int collect(int argc, char **argv)
{
    struct error error;
    int first = settings_load(&settings, NULL, &error)
                    ? settings_apply_options(&settings, argc, argv, &error)
                    : OPTIONS_FAILED;
    if (first == OPTIONS_ASK_HELP) {
        puts(
            "Usage: profile-hpc collect [--local-dir DIR]\n\n"
            "Writes into their results, and removes, the measurements that your runs left on this\n"
            "node because they were killed or their file system was full or did not answer.");
        return EXIT_SUCCESS;
    }
    if (first < 0) {
        message_print("%s",
                      first == OPTIONS_FAILED ? error.message : "see `profile-hpc collect --help`");
        return EXIT_USAGE;
    }
    signal(SIGXFSZ, SIG_IGN);
    /* The epilog names its run's key. */
    int status = watchdog_run(recover_orphans, argv[first], WATCHDOG_TIMEOUT);
    if (status == WATCHDOG_STALLED)
        watchdog_print("a result's file system does not answer; try again when it does");
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
COMMAND("collect", collect, "Write out what killed runs left on this node");
