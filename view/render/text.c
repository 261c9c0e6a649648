/* Tables for a terminal. */
#include "view/render/render.h"

#include <string.h>

#include "common/util/text.h"
#include "view/render/number_format.h"

enum { MARGIN = 2, GAP = 2, MAX_TEXT_WIDTH = 28, MIN_LABEL_WIDTH = 28 };

static unsigned character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

static unsigned text_width(const char *text)
{
    unsigned width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

/* The end of the longest prefix that fits in `width`. */
static const char *fitting_end(const char *text, unsigned width)
{
    for (; *text && character_width(text) <= width; text = g_utf8_next_char(text))
        width -= character_width(text);
    return text;
}

static char *safe_copy(const char *text)
{
    char *copy = g_utf8_make_valid(text, -1);
    g_strdelimit(copy, "\t", ' ');
    text_sanitize(copy);
    return copy;
}

static void pad(GString *out, unsigned count)
{
    while (count--)
        g_string_append_c(out, ' ');
}

static void end_line(GString *out)
{
    while (out->len && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

/* Cuts the middle out of text that is too wide, since both ends of a name matter. */
static void put_fitted(GString *out, const char *text, unsigned width, bool to_the_right)
{
    unsigned full = text_width(text);
    size_t start = out->len;
    if (full > width) {
        unsigned head = (width - 3) / 2;
        g_string_append_len(out, text, fitting_end(text, head) - text);
        g_string_append(out, "...");
        const char *tail = fitting_end(text, full - (width - 3 - head));
        g_string_append(out, text_width(tail) > width - 3 - head ? g_utf8_next_char(tail) : tail);
    } else {
        pad(out, to_the_right ? width - full : 0);
        g_string_append(out, text);
    }
    pad(out, width - text_width(out->str + start));
}

/* The first line is already indented. */
static void put_wrapped(GString *out, const char *unsafe, unsigned indent, unsigned width)
{
    g_autofree char *copy = safe_copy(unsafe);
    for (const char *text = copy;; pad(out, indent)) {
        const char *end = fitting_end(text, MAX(width, indent + 10) - indent);
        const char *space = *end ? memrchr(text, ' ', end - text + 1) : NULL;
        end = space && space > text ? space : end;
        g_string_append_len(out, text, end - text);
        end_line(out);
        text = end + strspn(end, " ");
        if (!*text)
            return;
    }
}

static char *cell_text(const struct table *table, size_t row, size_t index)
{
    const struct column *column = table_column(table, index);
    union cell cell = table_cell(table, row, index);
    if (column->type == CELL_TEXT)
        return safe_copy(cell.text);
    if (column->whole && cell.number == 0)
        return g_strdup("");
    if (column->whole)
        return g_strdup_printf("%s %6s", format_number(cell.number, column->type).text,
                               format_number(cell.number / column->whole, CELL_FRACTION).text);
    return g_strdup(format_number(cell.number, column->type).text);
}

static void put_record(GString *out, const struct table *table, unsigned width)
{
    unsigned title_width = 0;
    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->title)
            title_width = MAX(title_width, text_width(table_column(table, i)->title));
    for (guint i = 0; i < table->columns->len; i++) {
        g_autofree char *text = cell_text(table, 0, i);
        if (!table_column(table, i)->title || !*text)
            continue;
        pad(out, MARGIN);
        put_fitted(out, table_column(table, i)->title, title_width + GAP, false);
        put_wrapped(out, text, MARGIN + title_width + GAP, width);
    }
}

static void put_sentences(GString *out, const struct table *table, unsigned width)
{
    for (size_t row = 0; row < table_row_count(table); row++) {
        const char *bullet = "  * ";
        for (guint i = 0; i < table->columns->len; i++) {
            g_autofree char *text = cell_text(table, row, i);
            if (!table_column(table, i)->title || !*text)
                continue;
            g_string_append(out, bullet);
            put_wrapped(out, text, 4, width);
            bullet = "    ";
        }
    }
}

struct text_layout {
    unsigned *widths; /* 0 for a column that is not shown */
    int label, depth;
    unsigned dropped;
};

/* 0 if it has nothing to show. */
static unsigned natural_width(const struct table *table, guint index)
{
    const struct column *column = table_column(table, index);
    unsigned width = 0;
    for (size_t row = 0; column->title && row < table_row_count(table); row++) {
        g_autofree char *text = cell_text(table, row, index);
        width = MAX(width, text_width(text));
    }
    return width ? MAX(width, text_width(column->title)) : 0;
}

/* Columns are kept from the left while they leave the label its minimum width. The label gets
 * the remaining width; without a label, the first column does. */
static struct text_layout lay_out(const struct table *table, unsigned width)
{
    struct text_layout layout = {.widths = g_new0(unsigned, table->columns->len),
                                 .label = table_find_column(table, "label"),
                                 .depth = table_find_column(table, "depth")};
    unsigned left = width - MARGIN, lacking = 0;
    unsigned reserved = layout.label < 0 ? 0 : MAX(MIN_LABEL_WIDTH, width * 2 / 5);
    for (guint i = 0; i < table->columns->len; i++) {
        unsigned needed = (int)i == layout.label ? 0 : natural_width(table, i);
        lacking = i == 0 && needed > MAX_TEXT_WIDTH ? needed - MAX_TEXT_WIDTH : lacking;
        needed = MIN(needed, MAX_TEXT_WIDTH);
        if (needed && (layout.dropped || needed + GAP + reserved > left)) {
            layout.dropped++;
        } else if (needed) {
            layout.widths[i] = needed;
            left -= needed + GAP;
        }
    }
    if (layout.label >= 0)
        layout.widths[layout.label] = left;
    else if (layout.widths[0])
        layout.widths[0] += MIN(lacking, left);
    return layout;
}

/* A deep row is indented as far as there is room, and says how deep it is. */
static char *indented_label(const struct table *table, const struct text_layout *layout, size_t row)
{
    g_autofree char *label = cell_text(table, row, layout->label);
    int depth = layout->depth < 0 ? 0 : (int)table_cell(table, row, layout->depth).number;
    int deepest = (int)layout->widths[layout->label] * 2 / 5;
    return depth <= deepest ? g_strdup_printf("%*s%s", depth, "", label)
                            : g_strdup_printf("%*d| %s", deepest - 1, depth, label);
}

/* Row -1 is the titles. The label comes last, where it can be long. */
static void put_line(GString *out, const struct table *table, const struct text_layout *layout,
                     gssize row)
{
    pad(out, MARGIN);
    for (guint i = 0; i < table->columns->len; i++) {
        const struct column *column = table_column(table, i);
        if (!layout->widths[i] || (int)i == layout->label)
            continue;
        g_autofree char *text = row < 0 ? safe_copy(column->title) : cell_text(table, row, i);
        put_fitted(out, text, layout->widths[i], column->type != CELL_TEXT);
        pad(out, GAP);
    }
    if (layout->label >= 0) {
        g_autofree char *text = row < 0 ? safe_copy(table_column(table, layout->label)->title)
                                        : indented_label(table, layout, row);
        put_fitted(out, text, layout->widths[layout->label], false);
    }
    end_line(out);
}

static void put_rows(GString *out, const struct table *table, unsigned width)
{
    struct text_layout layout = lay_out(table, width);
    for (gssize row = -1; row < (gssize)table_row_count(table); row++)
        put_line(out, table, &layout, row);
    if (layout.dropped)
        g_string_append_printf(out, "  (%s in --format csv)\n",
                               format_count(layout.dropped, "more column").text);
    g_free(layout.widths);
}

void render_text(GString *out, const struct answer *answer, unsigned width)
{
    size_t start = out->len;
    for (guint i = 0; i < answer->tables->len; i++) {
        const struct table *table = answer->tables->pdata[i];
        bool has_rows = table_row_count(table) > 0;
        if (table->style == TABLE_DRAWING || (!has_rows && !table->note))
            continue;
        if (out->len > start)
            end_line(out);
        if (table->title)
            put_wrapped(out, table->title, 0, width);
        if (has_rows && table->style == TABLE_RECORD)
            put_record(out, table, width);
        else if (has_rows && table->style == TABLE_SENTENCES)
            put_sentences(out, table, width);
        else if (has_rows)
            put_rows(out, table, width);
        if (table->note) {
            pad(out, MARGIN);
            put_wrapped(out, table->note, MARGIN, width);
        }
    }
}
