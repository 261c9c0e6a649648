/* collect: writes out what killed runs left on this node. */
#include <signal.h>
#include <stdlib.h>

#include "cli/command.h"
#include "pipeline/supervisor/leftovers.h"

static int collect(int argc, char **argv)
{
    static struct settings settings;
    struct failure failure;
    int first = settings_load(&settings, NULL, &failure)
                    ? settings_apply_options(&settings, argc, argv, &failure)
                    : OPTIONS_FAILED;
    if (first == OPTIONS_ASK_HELP) {
        puts(
            "Usage: profile-hpc collect [--local-dir DIR]\n\n"
            "Writes into their results, and removes, the measurements that your runs left on this\n"
            "node because they were killed or their file system was full.");
        return EXIT_SUCCESS;
    }
    if (first < 0) {
        say("%s", first == OPTIONS_FAILED ? failure.message : "see `profile-hpc collect --help`");
        return EXIT_USAGE;
    }
    signal(SIGXFSZ, SIG_IGN);
    /* The epilog names its run's key. */
    return leftovers_collect(settings.local_dir, argv[first]) ? EXIT_FAILURE : EXIT_SUCCESS;
}
COMMAND("collect", collect, "Write out what killed runs left on this node");
