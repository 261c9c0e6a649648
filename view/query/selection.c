#include "view/query/selection.h"

#include <string.h>

#include "common/util/error.h"
#include "common/util/rangeset.h"

/* NULL selects all. */
static bool parse_list(struct rangeset *set, const char *list, const char *what,
                       struct error *error)
{
    return rangeset_parse(set, list ?: "0-4294967295") ||
           error_set(error, EINVAL, "'%s' is no list of %s; write one as 0-3,8", list, what);
}

GArray *selection_streams(const struct database *db, const struct selection *selection,
                          struct error *error)
{
    AUTO_RANGESET ranks = {0};
    AUTO_RANGESET threads = {0};
    if (!parse_list(&ranks, selection->ranks, "ranks", error) ||
        !parse_list(&threads, selection->threads, "threads", error))
        return NULL;
    g_autoptr(GArray) streams = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < db->stream_count; i++)
        if (rangeset_has(&ranks, db->ranks[db->streams[i].rank].rank) &&
            rangeset_has(&threads, db->streams[i].number))
            g_array_append_val(streams, i);
    if (streams->len || selection_has_all_streams(selection))
        return g_steal_pointer(&streams);
    g_autofree char *of_threads = g_strconcat("thread ", selection->threads, " of ", NULL);
    g_autofree char *of_ranks = g_strconcat("rank ", selection->ranks, NULL);
    error_set(error, ENODATA, "nothing was measured on %s%s; the view 'threads' lists what was",
              selection->threads ? of_threads : "", selection->ranks ? of_ranks : "any rank");
    return NULL;
}
