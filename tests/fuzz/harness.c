#include "tests/fuzz/fuzz.h"

#include <omp.h>

#include "common/util/system.h"

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"settings", fuzz_settings},   {"blocks", fuzz_blocks}, {"nodes", fuzz_nodes},
    {"database", fuzz_database},   {"zip", fuzz_zip},       {"binary", fuzz_binary},
    {"structure", fuzz_structure}, {"import", fuzz_import}, {"callgrind", fuzz_callgrind},
    {"arena", fuzz_arena},         {"slurm", fuzz_slurm},   {"cfi", fuzz_cfi},
#ifdef HAVE_MICROHTTPD
    {"server", fuzz_server},
#endif
};

static fuzz_target *chosen;

/* Takes the place of GLib's, since ASan sees a read beyond the end of a copy but not of a map. */
GBytes *g_mapped_file_get_bytes(GMappedFile *file)
{
    return g_bytes_new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}

void harness_start(const char *target)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(target, targets[i].name) == 0)
            chosen = targets[i].run;
    if (!chosen)
        g_error("FUZZ_TARGET names no target");
    g_autofree char *here = g_get_current_dir(), *folder = g_build_filename(here, CASE, NULL);
    g_setenv("XDG_CONFIG_HOME", folder, true);
    g_unsetenv("DEBUGINFOD_URLS");
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

bool harness_run(const uint8_t *input, size_t size)
{
    omp_set_num_threads(1);
    system_remove_tree(CASE);
    input_to_folder(cursor_over(input, size), CASE);
    return chosen();
}

char *case_read(const char *name, size_t *size)
{
    g_autofree char *path = g_build_filename(CASE, name, NULL);
    char *content;
    return g_file_get_contents(path, &content, size, NULL) ? content : g_strdup("");
}
