#include "view/query/selection.h"

#include <string.h>

#include "common/util/error.h"

struct range {
    guint64 first, last;
};

static bool parse_range(char *text, struct range *range)
{
    char *dash = strchr(text, '-');
    if (dash)
        *dash = 0;
    const char *first = g_strstrip(text), *last = dash ? g_strstrip(dash + 1) : first;
    return g_ascii_string_to_unsigned(first, 10, 0, UINT32_MAX, &range->first, NULL) &&
           g_ascii_string_to_unsigned(last, 10, range->first, UINT32_MAX, &range->last, NULL);
}

static GArray *parse_list(const char *list, const char *what, struct error *error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    g_auto(GStrv) parts = g_strsplit(list ? list : "0-4294967295", ",", -1);
    for (char **part = parts; *part; part++) {
        struct range range;
        if (!parse_range(*part, &range)) {
            error_set(error, EINVAL, "'%s' is no list of %s; write one as 0-3,8", list, what);
            return NULL;
        }
        g_array_append_val(ranges, range);
    }
    return g_steal_pointer(&ranges);
}

uint64_t list_size(const char *list)
{
    g_autoptr(GArray) ranges = parse_list(list, "", NULL);
    uint64_t size = 0;
    for (guint i = 0; ranges && i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        size += range.last - range.first + 1;
    }
    return size;
}

static bool list_has(const GArray *ranges, uint32_t number)
{
    for (guint i = 0; i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        if (range.first <= number && number <= range.last)
            return true;
    }
    return false;
}

GArray *selection_streams(const struct database *db, const struct selection *selection,
                          struct error *error)
{
    g_autoptr(GArray) ranks = parse_list(selection->ranks, "ranks", error);
    g_autoptr(GArray) threads = ranks ? parse_list(selection->threads, "threads", error) : NULL;
    if (!threads)
        return NULL;
    g_autoptr(GArray) streams = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (list_has(ranks, db->ranks[db->streams[i].rank].rank) &&
            list_has(threads, db->streams[i].number))
            g_array_append_val(streams, i);
    if (streams->len || selection_has_all_streams(selection))
        return g_steal_pointer(&streams);
    g_autofree char *of_threads = g_strconcat("thread ", selection->threads, " of ", NULL);
    g_autofree char *of_ranks = g_strconcat("rank ", selection->ranks, NULL);
    error_set(error, ENODATA, "nothing was measured on %s%s; the view 'threads' lists what was",
              selection->threads ? of_threads : "", selection->ranks ? of_ranks : "any rank");
    return NULL;
}
