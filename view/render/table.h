/* Every view answers with tables, and the functions of render.h know nothing else. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum cell_type {
    CELL_TEXT,
    CELL_INTEGER, /* an identifier, not a quantity: a rank, a line */
    CELL_COUNT,
    CELL_SECONDS,
    CELL_BYTES,
    CELL_FRACTION, /* 1 is shown as 100% */
    CELL_NUMBER,
};

struct column {
    const char *name;  /* in CSV and JSON, where it must never change */
    const char *title; /* NULL if people are not shown it */
    enum cell_type type;
    double whole;  /* if not 0, each value also appears as a share of this */
    bool internal; /* left out of CSV and JSON */
    bool is_path;  /* written as a path: the cells of its ancestors by "depth", joined with ";" */
};

/* NAN and "" are empty cells. */
union cell {
    const char *text;
    double number;
};

/* Some column names have a meaning. "label" names the row, and is indented by "depth". The
 * viewer links a row to the context in its column "context". */
enum table_style {
    TABLE_ROWS,
    TABLE_RECORD,    /* one row, shown as a list of titles and values */
    TABLE_SENTENCES, /* each row is a paragraph */
    TABLE_DRAWING,   /* for the viewer to draw; not shown as text */
};

struct table {
    const char *name, *title; /* the title may be NULL */
    enum table_style style;
    GArray *columns, *cells;
    const char *note; /* what was left out, or how to read it; may be NULL */
};

struct answer {
    GPtrArray *tables;
    GStringChunk *strings;
};

struct answer *answer_new(void);
void answer_free(struct answer *answer);
typedef struct answer Answer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)

/* Tables do not copy text. These make text that lives as long as the answer. */
G_GNUC_PRINTF(2, 3) const char *answer_format(struct answer *answer, const char *format, ...);
const char *answer_keep(struct answer *answer, char *allocated);

struct table *answer_table(struct answer *answer, const char *name, const char *title,
                           enum table_style style);

/* Puts a sentence before the table's note. */
void table_remark(struct answer *answer, struct table *table, const char *remark);

/* All columns come first, and then the cells, row by row. */
void table_columns(struct table *table, const struct column *columns, size_t count);
#define TABLE_COLUMNS(table, ...)                                                                  \
    table_columns(table, (struct column[]){__VA_ARGS__},                                           \
                  sizeof((struct column[]){__VA_ARGS__}) / sizeof(struct column))
#define COLUMN(name, title, type) SHARE_COLUMN(name, title, type, 0)
#define SHARE_COLUMN(name, title, type, whole)                                                     \
    ((struct column){name, title, type, whole, false, false})
#define INTERNAL_COLUMN(name, title, type) ((struct column){name, title, type, 0, true, false})
#define PATH_COLUMN(name) ((struct column){name, NULL, CELL_TEXT, 0, false, true})

/* A total as the `whole` of a SHARE_COLUMN, which must not be 0 even if nothing was measured. */
static inline double share_denominator(double total)
{
    return total > 0 ? total : 1;
}

void table_text(struct table *table, const char *text);
void table_number(struct table *table, double number);

/* A record needs no list of columns: these add a column with its one cell. */
void record_text(struct table *table, struct column column, const char *text);
void record_number(struct table *table, struct column column, double number);

static inline const struct column *table_column(const struct table *table, size_t column)
{
    return &g_array_index(table->columns, struct column, column);
}

static inline union cell table_cell(const struct table *table, size_t row, size_t column)
{
    return g_array_index(table->cells, union cell, row * table->columns->len + column);
}

size_t table_row_count(const struct table *table);
/* -1 if there is none. */
int table_find_column(const struct table *table, const char *name);
