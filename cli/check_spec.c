/* check-spec [SPEC [step]]: the plugin runs this at submission. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "common/launch/contract.h"
#include "common/settings/settings.h"
#include "common/util/message.h"
#include "common/util/system.h"
#include "pipeline/session/launcher.h"
#include "pipeline/supervisor/watchdog.h"

static const uint64_t RESULT_DIR_TIMEOUT = 20 * SECOND; /* less than the plugin waits */

/* The kernel may answer a lookup from its cache, but not the opening of a directory. */
static int open_nearest_directory(void *path)
{
    for (char *slash; (slash = strrchr(path, '/'));) {
        AUTO_DIR *listing = opendir(path);
        if (listing)
            break;
        *slash = 0;
    }
    return EXIT_SUCCESS;
}

/* Tests that the result's file system answers. One stuck process here is better than one on each of
 * the step's nodes. */
static int check_result_dir(const struct settings *settings)
{
    static struct launch launch;
    launch_describe(&launch, settings, "step");
    char *path = launch.run.result;
    if (watchdog_run(open_nearest_directory, path, RESULT_DIR_TIMEOUT) != WATCHDOG_STALLED)
        return EXIT_SUCCESS;
    watchdog_print("the file system of %.*s does not answer; running without a profile",
                   (int)(basename(path) - path), path);
    return SPEC_SKIP_PROFILING;
}

static int check_spec(int argc, char **argv)
{
    struct settings settings;
    struct error error;
    bool is_valid = settings_load(&settings, argc > 1 ? argv[1] : NULL, &error);
    if (is_valid && argc > 2 && !settings_exemption(&settings, NULL))
        return check_result_dir(&settings);
    /* A mistake of the site's must not stop the job, which will run unprofiled and say why. */
    if (is_valid || settings.layer < LAYER_USER)
        return EXIT_SUCCESS;
    message_print("%s", error.message);
    return EXIT_USAGE;
}
COMMAND("check-spec", check_spec, NULL);
