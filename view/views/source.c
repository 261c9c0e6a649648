/* A source file, with the cost of each line. */
#include <string.h>

#include "common/util/error.h"
#include "view/query/metric_columns.h"
#include "view/query/tree.h"
#include "view/views/registry.h"

/* Finds a file by its whole path, or else by a suffix that only one file has. 0 after an
 * error. */
static uint32_t find_file(const struct database *db, const char *name, struct error *error)
{
    if (!name) {
        error_set(error, EINVAL, "the source view needs --file, such as --file solve.c");
        return 0;
    }
    g_autofree char *ending = g_strconcat("/", name, NULL);
    uint32_t found = 0, other = 0;
    for (uint32_t file = 1; file < db->file_count; file++) {
        if (strcmp(db->files[file], name) == 0)
            return file;
        if (g_str_has_suffix(db->files[file], ending))
            *(found ? &other : &found) = file;
    }
    if (other)
        error_set(error, EINVAL, "'%s' could be %s or %s; give more of its path", name,
                  db->files[found], db->files[other]);
    else if (!found)
        error_set(error, ENODATA, "no sample fell in a file called '%s'", name);
    return other ? 0 : found;
}

struct line_context {
    uint32_t line, context;
};

static int by_line_then_preorder(const void *a, const void *b)
{
    const struct line_context *x = a, *y = b;
    if (x->line != y->line)
        return x->line < y->line ? -1 : 1;
    return (x->context > y->context) - (x->context < y->context);
}

/* A line has several scopes where it was inlined into several binaries or instantiated often. */
static GArray *line_contexts(const struct profile *profile, uint32_t file)
{
    const struct database *db = profile->db;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct line_context));
    for (const uint32_t *scope = group_begin(profile->scopes_in_file, file);
         scope < group_end(profile->scopes_in_file, file); scope++) {
        const struct scope *line = &db->scopes[*scope].scope;
        if (line->kind != SCOPE_LINE || !line->line)
            continue;
        for (const uint32_t *at = group_begin(profile->instances, *scope);
             at < group_end(profile->instances, *scope); at++) {
            struct line_context entry = {line->line, *at};
            g_array_append_val(found, entry);
        }
    }
    g_array_sort(found, by_line_then_preorder);
    return found;
}

/* Takes the next line off the text; NULL at its end. */
static const char *take_line(struct answer *answer, struct cursor *text)
{
    enum { MAX_LINE_LENGTH = 1000 };
    if (!cursor_left(text))
        return NULL;
    const char *line = (const char *)text->at, *end = memchr(line, '\n', cursor_left(text));
    size_t length = end ? (size_t)(end - line) : cursor_left(text);
    cursor_take(text, length + (end != NULL));
    length -= length && line[length - 1] == '\r';
    return answer_keep(answer, g_utf8_make_valid(line, (gssize)MIN(length, MAX_LINE_LENGTH)));
}

static void add_lines(struct table *table, const struct view_request *request,
                      const struct metric_columns *metrics, const GArray *contexts,
                      struct cursor text)
{
    const struct line_context *next = (struct line_context *)contexts->data;
    size_t left = contexts->len;

    for (uint32_t line = 1; cursor_left(&text) || left; line++) {
        const char *content = take_line(request->answer, &text);
        if (!content)
            line = next->line;
        size_t count = 0;
        while (count < left && next[count].line == line)
            count++;

        table_number(table, line);
        for (guint i = 0; i < metrics->values->len; i++)
            metric_columns_add_cost(table, request, metrics, i,
                                    metric_values_of_set(metric_columns_at(metrics, i),
                                                         count ? &next->context : NULL, count,
                                                         sizeof *next));
        bool for_terminal = request->query.output_mode == OUTPUT_TERMINAL;
        table_text(table, content);
        table_text(table, for_terminal ? content : "");
        next = count ? next + count : next;
        left -= count;
    }
}

bool view_source(struct view_request *request, struct error *error)
{
    struct database *db = request->db;
    uint32_t file = find_file(db, request->query.file, error);
    AUTO_METRIC_COLUMNS metrics = {0};
    if (!file || !metric_columns_init(&metrics, request, false, error))
        return false;
    struct error damage = {0};
    g_autoptr(GBytes) text = database_source(db, file, &damage);
    struct table *table = answer_table(request->answer, "rows", db->files[file], TABLE_ROWS);
    TABLE_COLUMNS(table, COLUMN("line", "Line", CELL_INTEGER));
    metric_columns_add(table, request, &metrics);
    TABLE_COLUMNS(table, COLUMN("text", NULL, CELL_TEXT), INTERNAL_COLUMN("label", "", CELL_TEXT));
    g_autoptr(GArray) contexts = line_contexts(request->profile, file);
    add_lines(table, request, &metrics, contexts,
              text ? cursor_over(g_bytes_get_data(text, NULL), g_bytes_get_size(text))
                   : cursor_over("", 0));
    if (damage.code)
        table->note = answer_format(
            request->answer, "The result's copy of this file is damaged: %s", damage.message);
    else if (!text)
        table->note = "The result holds no copy of this file.";
    return true;
}
