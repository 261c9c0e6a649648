#include "view/render/table.h"

#include <string.h>

static void table_free(void *pointer)
{
    struct table *table = pointer;
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_free(table);
}

struct answer *answer_new(void)
{
    struct answer *answer = g_new(struct answer, 1);
    answer->tables = g_ptr_array_new_with_free_func(table_free);
    answer->strings = g_string_chunk_new(1 << 14);
    return answer;
}

void answer_free(struct answer *answer)
{
    g_ptr_array_unref(answer->tables);
    g_string_chunk_free(answer->strings);
    g_free(answer);
}

const char *answer_keep(struct answer *answer, char *allocated)
{
    const char *kept = g_string_chunk_insert(answer->strings, allocated);
    g_free(allocated);
    return kept;
}

const char *answer_format(struct answer *answer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return answer_keep(answer, text);
}

struct table *answer_table(struct answer *answer, const char *name, const char *title,
                           enum table_style style)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){.name = name,
                            .title = title,
                            .style = style,
                            .columns = g_array_new(FALSE, FALSE, sizeof(struct column)),
                            .cells = g_array_new(FALSE, FALSE, sizeof(union cell))};
    g_ptr_array_add(answer->tables, table);
    return table;
}

void table_remark(struct answer *answer, struct table *table, const char *remark)
{
    table->note = table->note ? answer_format(answer, "%s %s", remark, table->note) : remark;
}

void table_columns(struct table *table, const struct column *columns, size_t count)
{
    g_array_append_vals(table->columns, columns, count);
}

void table_text(struct table *table, const char *text)
{
    union cell cell = {.text = text ? text : ""};
    g_array_append_val(table->cells, cell);
}

void table_number(struct table *table, double number)
{
    union cell cell = {.number = number};
    g_array_append_val(table->cells, cell);
}

void record_text(struct table *table, struct column column, const char *text)
{
    table_columns(table, &column, 1);
    table_text(table, text);
}

void record_number(struct table *table, struct column column, double number)
{
    table_columns(table, &column, 1);
    table_number(table, number);
}

size_t table_row_count(const struct table *table)
{
    return table->columns->len ? table->cells->len / table->columns->len : 0;
}

int table_find_column(const struct table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (strcmp(table_column(table, i)->name, name) == 0)
            return (int)i;
    return -1;
}
