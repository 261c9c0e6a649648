#include "pipeline/session/result_name.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/format/layout.h"
#include "common/launch/contract.h"
#include "common/util/system.h"
#include "pipeline/session/variable.h"

enum { MAX_PROGRAM_NAME = 64 };

void result_name_sanitize(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if (!isalnum(*at) && !strchr("+-._@", *at))
            *at = '_';
}

void result_name_set_default(struct run *run, const char *program)
{
    char pid[16];
    if (run->has_epilog ? getenv(STEP_HAS_PARTS) != NULL
                        : !run->is_script && variable_number("OMPI_NUM_APP_CTX") > 1)
        program = "mpmd";
    const char *job = *run->job ? run->job : run->rank_count > 1 ? run->launcher : NULL;
    bool names_node = run->is_node_only && run->local_count < run->rank_count;
    TEXT_FORMAT(run->name, RESULT_PREFIX "%.*s-%s%s%s%s%s", MAX_PROGRAM_NAME, basename(program),
                job ? job : TEXT_FORMAT(pid, "%d", getpid()), *run->step ? "." : "", run->step,
                names_node ? "-" : "", names_node ? run->node : "");
    result_name_sanitize(run->name);
}

/* "DIR/", "DIR/." and "DIR" must all give "DIR.zip". */
static void trim_path(char *path)
{
    size_t length = strlen(path);
    while (length > 1 && (path[length - 1] == '/' || strcmp(path + length - 2, "/.") == 0))
        path[--length] = 0;
}

/* The value of one of the patterns that Slurm's --output has, or NULL. */
static const char *pattern_value(const struct run *run, char letter)
{
    switch (letter) {
    case 'j':
        return getenv("SLURM_JOB_ID");
    case 's':
        return *run->step ? run->step : NULL;
    case 'x':
        return getenv("SLURM_JOB_NAME");
    case 'A':
        return getenv("SLURM_ARRAY_JOB_ID");
    case 'a':
        return getenv("SLURM_ARRAY_TASK_ID");
    default:
        return letter == '%' ? "%" : NULL;
    }
}

/* Replaces %j and its like. No shell expands an #SBATCH line, so $SLURM_JOB_ID does not work there.
 * `path` becomes "" if the result does not fit. */
static char *expand_patterns(const struct run *run, const char *text, char path[PATH_MAX])
{
    size_t length = 0;
    for (*path = 0; *text && length < PATH_MAX; text++) {
        const char *value = *text == '%' ? pattern_value(run, text[1]) : NULL;
        length +=
            snprintf(path + length, PATH_MAX - length, "%s", value ? value : (char[]){*text, 0});
        text += value != NULL;
    }
    if (length >= PATH_MAX)
        *path = 0;
    return path;
}

void result_name_set_paths(struct run *run, const char *out, const char *out_dir)
{
    char given[PATH_MAX], chosen[PATH_MAX], here[PATH_MAX] = "";
    *run->result = 0;
    trim_path(expand_patterns(run, *out ? out : out_dir, given));
    if (strcmp(given, ".") == 0)
        *given = 0;
    run->is_named_by_user = *out && *given;
    if (run->is_named_by_user)
        TEXT_FORMAT(chosen, "%s", given);
    else
        TEXT_FORMAT(chosen, "%s%s%s", given, *given ? "/" : "", run->name);

    if (run->has_epilog || run->is_script)
        TEXT_FORMAT(here, "%s", variable_text(STEP_DIRECTORY));
    else if (!getcwd(here, sizeof here))
        *here = 0;
    if (*chosen == '/')
        TEXT_FORMAT(run->result, "%s", chosen);
    else if (*chosen && *here)
        TEXT_FORMAT(run->result, "%s/%s", strcmp(here, "/") == 0 ? "" : here, chosen);
    trim_path(run->result);
    if (*variable_text("HOME") == '/')
        TEXT_FORMAT(run->fallback_result, "%s/%s", variable_text("HOME"), run->name);
}

void result_name_after(struct run *run, const char *program)
{
    result_name_set_default(run, program);
    char *paths[] = {run->fallback_result, run->is_named_by_user ? NULL : run->result};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        char *slash = paths[i] ? strrchr(paths[i], '/') : NULL;
        if (slash && slash + 1 + sizeof run->name < paths[i] + PATH_MAX)
            text_format(slash + 1, sizeof run->name, "%s", run->name);
    }
}
