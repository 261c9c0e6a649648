/* CSV and JSON. They are written straight from the cells: a snapshot holds a million of them, and
 * building a Jansson value for each would take longer than all the queries. */
#include "view/render/render.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "common/util/text.h"

void render_decimal(GString *out, double number, unsigned places)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    double scaled = round(fabs(number) * scales[places]);
    if (scaled >= 1e19) {
        g_string_append_printf(out, "%.0f", number);
        return;
    }
    uint64_t digits = (uint64_t)scaled;
    for (; places && digits % 10 == 0; places--)
        digits /= 10;
    char text[32], *end = text + sizeof text, *at = end;
    for (unsigned written = 0; digits || written <= places; written++, digits /= 10) {
        if (places && written == places)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (number < 0 && scaled > 0)
        *--at = '-';
    g_string_append_len(out, at, end - at);
}

static void put_json_string(GString *out, const char *text)
{
    /* Controls are escaped so that a terminal does not obey them; 0xc2 starts those above 0x7f. */
    static const char escaped[] =
        "\"\\\1\2\3\4\5\6\a\b\t\n\v\f\r\16\17\20\21\22\23\24\25\26\27\30\31"
        "\32\33\34\35\36\37\x7f\xc2";
    g_string_append_c(out, '"');
    for (const char *at = text ? text : ""; *at; at = g_utf8_next_char(at)) {
        size_t plain = strcspn(at, escaped);
        g_string_append_len(out, at, (gssize)plain);
        at += plain;
        if (!*at || (*at == '\xc2' && !at[1]))
            break;
        g_string_append_printf(out, "\\u%04x", g_utf8_get_char(at) & 0xff);
    }
    g_string_append_c(out, '"');
}

static void put_csv_string(GString *out, const char *text)
{
    bool quoted = strpbrk(text, ",\"") != NULL;
    if (quoted)
        g_string_append_c(out, '"');
    char first = text[strspn(text, " ")];
    bool reads_as_formula = first && strchr("=+-@", first);
    if (reads_as_formula)
        g_string_append_c(out, '\'');
    size_t start = out->len;
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        g_string_append_c(g_string_append_len(out, text, quote + 1 - text), '"');
    g_string_append(out, text);
    text_sanitize(out->str + start);
    if (quoted)
        g_string_append_c(out, '"');
}

struct data_syntax {
    void (*put_string)(GString *, const char *);
    const char *no_number;
    bool names_each_cell, keeps_internal;
    const char *row_start, *row_end;
};
static const struct data_syntax csv = {put_csv_string, "", false, false, "", "\n"};
static const struct data_syntax json_object = {put_json_string, "null", true, false, "\n  {", "},"};
static const struct data_syntax json_record = {put_json_string, "null", true, false, "{", "},"};
static const struct data_syntax json_array = {put_json_string, "null", false, true, "[", "],"};

static void put_number(GString *out, const struct data_syntax *syntax, double number,
                       unsigned places)
{
    if (isfinite(number))
        render_decimal(out, number, places);
    else
        g_string_append(out, syntax->no_number);
}

static void start_cell(GString *out, const struct data_syntax *syntax, const struct column *column,
                       const char *suffix)
{
    if (!syntax->names_each_cell)
        return;
    put_json_string(out, column->name);
    g_string_insert(out, (gssize)out->len - 1, suffix);
    g_string_append_c(out, ':');
}

/* Removes the comma after a list's last item. */
static void end_list(GString *out, const char *ending)
{
    if (out->len && out->str[out->len - 1] == ',')
        g_string_truncate(out, out->len - 1);
    g_string_append(out, ending);
}

/* Builds each row's path while it is written. Stored paths would be most of a large tree's
 * memory. */
struct row_path {
    GString *text;
    GArray *lengths; /* as size_t: how much of the text belongs to the rows above each depth */
};

static const char *extend_path(struct row_path *path, const struct table *table, size_t row,
                               const char *step)
{
    guint depth = (guint)table_cell(table, row, table_find_column(table, "depth")).number;
    g_array_set_size(path->lengths, depth + 1);
    g_string_truncate(path->text, g_array_index(path->lengths, size_t, depth));
    if (path->text->len && *step)
        g_string_append_c(path->text, ';');
    g_string_append(path->text, step);
    g_array_append_val(path->lengths, path->text->len);
    return path->text->str;
}

static void put_row(GString *out, const struct data_syntax *syntax, const struct table *table,
                    size_t row, struct row_path *path)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const struct column *column = table_column(table, i);
        union cell cell = table_cell(table, row, i);
        if (column->internal && !syntax->keeps_internal)
            continue;
        start_cell(out, syntax, column, "");
        if (column->type == CELL_TEXT)
            syntax->put_string(out, column->is_path ? extend_path(path, table, row, cell.text)
                                                    : cell.text);
        else
            put_number(out, syntax, cell.number, column->type == CELL_SECONDS ? 9 : 4);
        g_string_append_c(out, ',');
        if (column->whole && !syntax->keeps_internal) {
            start_cell(out, syntax, column, "_percent");
            put_number(out, syntax, 100 * cell.number / column->whole, 3);
            g_string_append_c(out, ',');
        }
    }
}

static void put_rows(GString *out, FILE *stream, const struct data_syntax *syntax,
                     const struct table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t));
    for (size_t row = 0; row < table_row_count(table); row++) {
        if (stream && out->len > 1 << 16) {
            if (fwrite(out->str, 1, out->len, stream) != out->len)
                return;
            g_string_truncate(out, 0);
        }
        g_string_append(out, syntax->row_start);
        put_row(out, syntax, table, row, &(struct row_path){text, lengths});
        end_list(out, syntax->row_end);
    }
}

void render_csv(GString *out, FILE *stream, const struct table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const struct column *column = table_column(table, i);
        if (column->internal)
            continue;
        put_csv_string(out, column->name);
        g_string_append_c(out, ',');
        if (column->whole) {
            g_autofree char *name = g_strconcat(column->name, "_percent", NULL);
            put_csv_string(out, name);
            g_string_append_c(out, ',');
        }
    }
    end_list(out, "\n");
    put_rows(out, stream, &csv, table);
}

void render_json(GString *out, FILE *stream, const struct answer *answer)
{
    g_string_append_c(out, '{');
    for (guint i = 0; i < answer->tables->len; i++) {
        const struct table *table = answer->tables->pdata[i];
        bool is_list = table->style != TABLE_RECORD;
        g_string_append_printf(out, "\n\"%s\": %s", table->name, is_list ? "[" : "");
        put_rows(out, stream, is_list ? &json_object : &json_record, table);
        end_list(out, is_list ? "]," : ",");
        if (table->note) {
            g_string_append_printf(out, "\n\"%s_note\": ", table->name);
            put_json_string(out, table->note);
            g_string_append_c(out, ',');
        }
    }
    end_list(out, "\n}\n");
}

static void put_member(GString *out, const char *name, const char *text)
{
    g_string_append_printf(out, "\"%s\":", name);
    put_json_string(out, text);
    g_string_append_c(out, ',');
}

static void describe_column(GString *out, const struct column *column)
{
    static const char *const types[] = {
        [CELL_TEXT] = "text",       [CELL_INTEGER] = "integer", [CELL_COUNT] = "count",
        [CELL_SECONDS] = "seconds", [CELL_BYTES] = "bytes",     [CELL_FRACTION] = "fraction",
        [CELL_NUMBER] = "number"};
    g_string_append_c(out, '{');
    put_member(out, "name", column->name);
    put_member(out, "title", column->title);
    put_member(out, "type", types[column->type]);
    g_string_append_printf(out, "\"internal\":%s,\"whole\":", column->internal ? "true" : "false");
    put_number(out, &json_array, column->whole, 9);
    g_string_append(out, "},");
}

void render_viewer_json(GString *out, const struct answer *answer)
{
    static const char *const styles[] = {[TABLE_ROWS] = "rows",
                                         [TABLE_RECORD] = "record",
                                         [TABLE_SENTENCES] = "sentences",
                                         [TABLE_DRAWING] = "drawing"};
    g_string_append_c(out, '{');
    for (guint i = 0; i < answer->tables->len; i++) {
        const struct table *table = answer->tables->pdata[i];
        g_string_append_printf(out, "\"%s\":{", table->name);
        put_member(out, "title", table->title);
        put_member(out, "style", styles[table->style]);
        put_member(out, "note", table->note);
        g_string_append(out, "\"columns\":[");
        for (guint column = 0; column < table->columns->len; column++)
            describe_column(out, table_column(table, column));
        end_list(out, "],\"rows\":[");
        put_rows(out, NULL, &json_array, table);
        end_list(out, "]},");
    }
    end_list(out, "}");
}
