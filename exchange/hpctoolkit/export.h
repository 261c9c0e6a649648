/* What the writers of the files of an HPCToolkit database share. */
#pragma once

#include "common/files/output.h"
#include "common/util/error.h"
#include "exchange/common/export.h"
#include "exchange/hpctoolkit/hpctoolkit.h"

/* Each metric is stored four times over: at the context itself; with what is nested in it; the same
 * but for the loops in a loop; and with all that is below it. */
enum ht_scope { HT_POINT, HT_IN_FUNCTION, HT_LEX_AWARE, HT_EXECUTION, HT_SCOPE_COUNT };

/* Over the threads that reach a context. All but the sum are left out for HT_POINT. */
enum ht_statistic { HT_SUM, HT_COUNT, HT_SQUARES, HT_MINIMUM, HT_MAXIMUM, HT_STATISTIC_COUNT };

/* Our contexts keep their numbers, and stream i is profile i + 1. */
struct ht_export {
    struct database *db;
    const char *directory;
    GPtrArray *metric_names;
    unsigned statistic_count; /* 1 where there are too many metrics for more */
    char **copies;            /* for each file, the path of its copy, or NULL */
};

/* Readers want the sum's id to be that of the threads' values too. */
static inline uint16_t ht_metric_id(const struct ht_export *export, uint32_t metric,
                                    enum ht_scope scope, enum ht_statistic statistic)
{
    return (statistic * export->db->metric_count + metric) * HT_SCOPE_COUNT + scope;
}

/* export_metrics.c */
bool ht_name_metrics(struct ht_export *export, struct error *error);
void ht_put_metrics(const struct ht_export *export, struct buffer *file);
bool ht_write_yaml(const struct ht_export *export, struct error *error);
/* export_meta.c */
bool ht_write_meta(const struct ht_export *export, struct error *error);
/* export_rows.c: profile.db and trace.db, and through ht_write_columns cct.db. */
bool ht_write_values(const struct ht_export *export, bool want_trace, struct error *error);

/* Where a profile's values lie in profile.db. */
struct ht_row {
    uint64_t value_count, values, index_count, index;
};

/* export_columns.c: reads the rows back from `profiles`, writes cct.db, and appends the
 * summary, which is rows[0]. `column_sizes` has the number of values of each context. */
bool ht_write_columns(const struct ht_export *export, struct output *profiles, struct ht_row *rows,
                      const uint64_t *column_sizes, struct error *error);

/* The rest is in export.c, and works on the start of a file in memory. */

/* Several readers take only ASCII, so other bytes become %XX. */
char *ht_ascii(const char *text);

void ht_begin_file(struct buffer *file, struct ht_file_kind kind);
uint64_t ht_begin_section(struct buffer *file);
void ht_end_section(struct buffer *file, unsigned section, uint64_t start);
void ht_align(struct buffer *file, size_t multiple);
/* Returns where it lies. */
uint64_t ht_put_string(struct buffer *file, const char *text);
/* Adds the footer, and puts `head` in the room that was left for it. */
bool ht_end_file(struct output *output, struct ht_file_kind kind, struct buffer *head,
                 struct error *error);

/* Puts numbers, each at its own alignment, and pads to a multiple of 8. `widths` has a digit for
 * each: HT_PUT(file, "841", start, count, stride). */
#define HT_PUT(file, widths, ...) ht_put(file, widths, (const uint64_t[]){__VA_ARGS__})
void ht_put(struct buffer *file, const char *widths, const uint64_t *numbers);

/* Values, index records and samples are all a pair of numbers without padding. */
static inline void ht_put_pair(struct buffer *out, uint64_t first, size_t first_width,
                               uint64_t second, size_t second_width)
{
    if (out->capacity - out->size < 16 && !buffer_reserve(out, 16))
        return;
    first = htole64(first), second = htole64(second);
    memcpy(out->data + out->size, &first, sizeof first);
    memcpy(out->data + out->size + first_width, &second, sizeof second);
    out->size += first_width + second_width;
}

static inline void ht_put_value(struct buffer *out, uint64_t key, size_t key_width, double value)
{
    ht_put_pair(out, key, key_width, ht_bits_of(value), 8);
}
