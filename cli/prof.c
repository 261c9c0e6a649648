/* profile-hpc prof: reduces the nodes' measurements into the database. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/files/interrupt.h"
#include "common/util/message.h"
#include "pipeline/finish/status.h"
#include "prof/manifest.h"
#include "prof/reduce.h"
#include "struct/struct.h"

/* Adds the structures of each file to `given`. `owners` keeps them alive. */
static bool load_structures(char **paths, GPtrArray *given, GPtrArray *owners, struct error *error)
{
    for (; paths && *paths; paths++) {
        g_autoptr(GBytes) bytes = file_map(*paths, error);
        GPtrArray *structures = bytes ? structures_load(bytes, *paths, error) : NULL;
        if (!structures)
            return false;
        struct readers readers = {0};
        readers_limit_by_path(&readers, *paths, -1);
        structures_limit_readers(structures, &readers);
        g_ptr_array_add(owners, structures);
        for (uint32_t s = 0; s < structures->len; s++)
            g_ptr_array_add(given, structures->pdata[s]);
    }
    return true;
}

static struct database *make_database(const char *path, char **structure_paths, struct error *error)
{
    AUTO_FINISH_STATUS status = {0};
    if (!finish_status_open(&status, path, error))
        return NULL;
    const char *directory = status.directory;
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(GPtrArray) owners = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    const GArray *inputs = finish_status_inputs(&status, error);
    bool ok = inputs && load_structures(structure_paths, given, owners, error) &&
              prof_reduce(&(struct reduction){directory, inputs, given, SINGLE_WORKER}, error);
    return ok ? manifest_write(directory, finish_status_is_running(&status), error) : NULL;
}

static int prof(int argc, char **argv)
{
    g_auto(GStrv) structure_paths = NULL;
    const GOptionEntry entries[] = {
        JOBS_OPTION,
        {"structure", 'S', 0, G_OPTION_ARG_FILENAME_ARRAY, &structure_paths,
         "Take a binary's structure from FILE, made by `struct`", "FILE"},
        {0},
    };
    const char *directory = options_parse(argc, argv, entries, "DIR", 1)[0];
    struct error error = {0};
    interrupt_start(directory);
    g_autoptr(Database) db = make_database(directory, structure_paths, &error);
    interrupt_stop();
    if (!db)
        return command_failed(&error);
    const json_t *warnings = json_object_get(db->manifest, "warnings");
    for (size_t w = 0; w < json_array_size(warnings); w++)
        message_print("%s", json_string_value(json_array_get(warnings, w)));
    message_print("%u contexts from %u node file%s", db->context_count, db->node_count,
                  db->node_count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}
COMMAND("prof", prof, "Reduce all nodes' measurements into the database");
