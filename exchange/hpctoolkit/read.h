/* What the readers of the files of an HPCToolkit database share. */
#pragma once

#include "common/files/result.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"
#include "exchange/hpctoolkit/hpctoolkit.h"

/* A mapped file. A read that leads out of it gives zeros and marks it, so a caller checks once. */
struct ht_file {
    char *path;
    GBytes *bytes;
    const uint8_t *data;
    uint64_t size;
    /* What may still be read. Records that all point to the same bytes would otherwise make a small
     * file cost without bound. */
    uint64_t array_allowance, string_allowance;
    const char *damage; /* NULL, or what is wrong */
};

bool ht_open(struct ht_file *file, const char *directory, struct ht_file_kind kind,
             struct error *error);
void ht_close(struct ht_file *file);
void ht_damaged(struct ht_file *file, const char *damage);
bool ht_check(const struct ht_file *file, struct error *error);

static inline bool ht_holds(struct ht_file *file, uint64_t offset, uint64_t count, uint64_t size)
{
    uint64_t length;
    if (!__builtin_mul_overflow(count, size, &length) && offset <= file->size &&
        length <= file->size - offset)
        return true;
    ht_damaged(file, "a pointer leads out of it");
    return false;
}

static inline uint64_t ht_number(struct ht_file *file, uint64_t offset, size_t width)
{
    return ht_holds(file, offset, 1, width) ? ht_number_at(file->data + offset, width) : 0;
}

const char *ht_string(struct ht_file *file, uint64_t offset);
uint64_t ht_section(struct ht_file *file, unsigned section);

struct ht_array {
    uint64_t start, count, stride;
};
/* Empty unless it lies in the file. Later minor versions may have strides above `size`. */
struct ht_array ht_array(struct ht_file *file, uint64_t start, uint64_t count, uint64_t stride,
                         uint64_t size);
/* The array that most sections begin by describing: its start, its count and its stride. */
struct ht_array ht_section_array(struct ht_file *file, unsigned section, uint64_t size);

static inline uint64_t ht_item(struct ht_array array, uint64_t index)
{
    return array.start + index * array.stride;
}

/* import_tree.c: the tree of meta.db, in our terms. Context 0 is the root, and a parent comes
 * before its children. */
struct ht_context {
    uint32_t parent;
    uint32_t name;        /* an enum named_frame, an index among the names, or HT_NO_NAME */
    uint16_t propagation; /* a bit for each scope in which its values count for its parent too */
};
/* For a line of an unknown file, which our trees leave out. */
enum { HT_NO_NAME = 0 };

struct ht_tree {
    GArray *contexts;    /* struct ht_context */
    GHashTable *by_id;   /* HPCToolkit's id to an index among the contexts */
    GArray *names;       /* struct node_name; those below NODE_FIRST_NAME are unused */
    GPtrArray *modules;  /* their paths; the first is unused */
    GHashTable *sources; /* a file's name to the path of its copy in the database */
    GStringChunk *strings;
};
void ht_read_tree(struct ht_file *meta, struct ht_tree *tree);
void ht_tree_clear(struct ht_tree *tree);

/* 0 for an id that is not in the tree. */
static inline uint32_t ht_find_context(const struct ht_tree *tree, uint32_t id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tree->by_id, GUINT_TO_POINTER(id)));
}

/* import_streams.c */
struct ht_stream {
    uint64_t profile;        /* the offset of its record in profile.db */
    struct ht_array samples; /* in trace.db */
    uint32_t node;           /* from 0, without gaps */
    uint32_t node_number, rank, number;
    enum stream_kind kind;
    const char *name;
};
/* struct ht_stream, by node and then rank. `traces` need not be open. */
GArray *ht_read_streams(struct ht_file *meta, struct ht_file *rows, struct ht_file *traces,
                        GStringChunk *strings);
uint64_t ht_sample_time(struct ht_file *traces, const struct ht_stream *stream, uint64_t sample);
/* Replaces what `out` held by an array of struct point, in the tree's contexts. */
void ht_read_points(struct ht_file *traces, const struct ht_stream *stream,
                    const struct ht_tree *tree, uint64_t origin, struct buffer *out);

/* import_values.c: from HPCToolkit's sums over subtrees to each context's own amount. */
struct ht_metrics {
    GArray *metrics; /* struct metric, of those that have any values */
    GArray *series;  /* by the ids of profile.db */
};
void ht_read_metrics(struct ht_file *meta, struct ht_file *rows, const GArray *streams,
                     GStringChunk *strings, struct ht_metrics *metrics);
void ht_metrics_clear(struct ht_metrics *metrics);

/* Replaces what `out` held by an array of struct value, in the tree's contexts. */
void ht_read_values(struct ht_file *rows, uint64_t profile, const struct ht_tree *tree,
                    const struct ht_metrics *metrics, struct buffer *out);
