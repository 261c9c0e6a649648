#include "cli/print.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "view/query/query.h"
#include "view/render/render.h"

static unsigned terminal_width(void)
{
    struct winsize size;
    const char *columns = getenv("COLUMNS");
    guint64 width = 120;
    if (!(columns && g_ascii_string_to_unsigned(columns, 10, 1, 10000, &width, NULL)) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        width = size.ws_col;
    return MAX(width, 40);
}

static const struct table *find_table(const struct answer *answer, const char *name,
                                      struct error *error)
{
    g_autofree const char **names = g_new0(const char *, answer->tables->len + 1);
    for (guint i = 0; i < answer->tables->len; i++)
        names[i] = ((struct table *)answer->tables->pdata[i])->name;
    int index = name ? query_choose_word(name, names, "table", error) : 0;
    return index < 0 ? NULL : answer->tables->pdata[index];
}

bool print_text(const GString *text, struct error *error)
{
    if (!mapping_check(error))
        return false;
    if (fwrite(text->str, 1, text->len, stdout) != text->len || fflush(stdout) != 0)
        return error_set_errno(error, "cannot write the report");
    return true;
}

bool print_answer(const struct answer *answer, enum format format, const char *table_name,
                  struct error *error)
{
    const struct table *table = find_table(answer, table_name, error);
    if (!table || !mapping_check(error))
        return false;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, (void *)table);
    const struct answer *shown = table_name ? &(struct answer){.tables = one} : answer;

    g_autoptr(GString) out = g_string_new(NULL);
    if (format == FORMAT_CSV)
        render_csv(out, stdout, table);
    else if (format == FORMAT_JSON)
        render_json(out, stdout, shown);
    else
        render_text(out, shown, terminal_width());
    return print_text(out, error);
}
