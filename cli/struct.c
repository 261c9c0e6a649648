/* profile-hpc struct: analyses what a run sampled, or a whole binary. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/options.h"
#include "common/format/layout.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/message.h"
#include "prof/sampled.h"
#include "struct/struct.h"

static GPtrArray *analyse_whole(const char *path, struct error *error)
{
    struct binary_request request = {.path = path};
    structure_analyse(&request, 1);
    const char *warning = structure_warning(request.structure);
    g_autoptr(GPtrArray) structures =
        g_ptr_array_new_with_free_func((GDestroyNotify)structure_free);
    g_ptr_array_add(structures, request.structure);
    if (!mapping_check(error))
        return NULL;
    if (!*structure_id(request.structure)) {
        error_set(error, EBADMSG, "%s", warning);
        return NULL;
    }
    if (warning)
        message_print("%s", warning);
    return g_steal_pointer(&structures);
}

static void print_counts(const GPtrArray *structures)
{
    size_t functions = 0, loops = 0;
    for (guint i = 0; i < structures->len; i++) {
        for (uint32_t index = 0; index < structure_scope_count(structures->pdata[i]); index++) {
            const struct scope *scope = structure_scope(structures->pdata[i], index);
            functions += scope->kind == SCOPE_FUNCTION && scope->address;
            loops += scope->kind == SCOPE_LOOP;
        }
    }
    printf("%zu functions, %zu loops\n", functions, loops);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static int run_struct(int argc, char **argv)
{
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        JOBS_OPTION,
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE, for `prof -S` (default: BINARY's name with .struct" BLOCK_FILE_SUFFIX ")",
         "FILE"},
        {0},
    };
    const char *input = options_parse(argc, argv, entries, "BINARY|DIR", 1)[0];
    bool is_result = g_file_test(input, G_FILE_TEST_IS_DIR);
    if (!output && !is_result) {
        g_autofree char *name = g_path_get_basename(input);
        output = g_strconcat(name, ".struct" BLOCK_FILE_SUFFIX, NULL);
    }
    if (output && is_same_file(input, output)) {
        message_print("cannot write %s over itself; give -o another name", input);
        return EXIT_USAGE;
    }

    struct error error = {0};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) structures =
        is_result ? sampled_analyse(input, warnings, &error) : analyse_whole(input, &error);
    for (guint i = 0; i < warnings->len; i++)
        message_print("%s", (const char *)warnings->pdata[i]);
    if (!structures || (output && !structures_save((struct structure **)structures->pdata,
                                                   structures->len, output, &error)))
        return command_failed(&error);
    print_counts(structures);
    return EXIT_SUCCESS;
}
COMMAND("struct", run_struct, "Find the functions, loops, inlined calls and lines in binaries");
