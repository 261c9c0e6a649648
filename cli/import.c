#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/atomic_path.h"
#include "common/files/interrupt.h"
#include "common/format/layout.h"
#include "common/util/error.h"
#include "common/util/message.h"
#include "exchange/hpctoolkit/import.h"
#include "pipeline/finish/finish.h"

static bool import_into(const char *database, const char *out, struct error *error)
{
    struct settings settings;
    if (!settings_load(&settings, NULL, error))
        return false;
    g_auto(AtomicPath) target = {0};
    if (!atomic_path_begin(&target, out, true, &(struct readers){0}, error))
        return false;
    g_autofree char *archive = g_strconcat(target.file.path, ARCHIVE_SUFFIX, NULL);
    if (g_file_test(archive, G_FILE_TEST_EXISTS))
        return error_set(error, EEXIST, "%s exists; remove it, or choose another name with -o",
                         archive);
    return import_hpctoolkit(database, target.file.temporary, settings.copy_sources, error) &&
           atomic_path_publish(&target, error) &&
           finish_result(target.file.path, &(struct finish_options){.place = "here"}, error);
}

static int import(int argc, char **argv)
{
    g_autofree char *out = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &out, "Write the result to DIR/ and DIR.zip",
         "DIR"},
        JOBS_OPTION,
        {0},
    };
    const char *database = options_parse(argc, argv, entries, "DATABASE", 1)[0];
    if (!out) {
        message_print("import needs -o DIR, the directory of the new result");
        return EXIT_USAGE;
    }
    struct error error = {0};
    interrupt_start(NULL);
    bool imported = import_into(database, out, &error);
    interrupt_stop();
    return imported ? EXIT_SUCCESS : command_failed(&error);
}
COMMAND("import", import, "Make a result of a database that HPCToolkit wrote");
