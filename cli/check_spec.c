/* check-spec [SPEC]: the plugin runs this at submission. */
#include <stdlib.h>

#include "cli/command.h"
#include "common/settings.h"

static int check_spec(int argc, char **argv)
{
    struct settings settings;
    struct failure failure;
    /* A mistake of the site's must not stop the job, which will run unprofiled and say why. */
    if (settings_load(&settings, argc > 1 ? argv[1] : NULL, &failure) ||
        settings.layer < LAYER_USER)
        return EXIT_SUCCESS;
    say("%s", failure.message);
    return EXIT_USAGE;
}
COMMAND("check-spec", check_spec, NULL);
