#include "view/page/snapshot.h"

#include "common/util/text.h"
#include "view/page/embed.h"
#include "view/page/page.h"
#include "view/query/query.h"
#include "view/render/render.h"

struct snapshot {
    struct profile *profile;
    struct answer *summary; /* once it has been asked for */
};

struct snapshot *snapshot_new(struct database *db)
{
    struct snapshot *snapshot = g_new0(struct snapshot, 1);
    snapshot->profile = profile_new(db);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    g_clear_pointer(&snapshot->summary, answer_free);
    profile_free(snapshot->profile);
    g_free(snapshot);
}

static bool find_summary(struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->summary)
        snapshot->summary = query_answer(snapshot->profile, &(struct query){0}, error);
    return snapshot->summary;
}

char *snapshot_headline(struct snapshot *snapshot, struct error *error)
{
    if (!find_summary(snapshot, error))
        return NULL;
    const struct table *job = snapshot->summary->tables->pdata[0];
    char *line = g_strdup(table_cell(job, 0, table_find_column(job, "headline")).text);
    text_sanitize(line);
    return line;
}

char *snapshot_summary(struct snapshot *snapshot, struct error *error)
{
    enum { WIDTH = 100 };
    if (!find_summary(snapshot, error))
        return NULL;
    GString *text = g_string_new(NULL);
    render_text(text, snapshot->summary, WIDTH);
    return g_string_free(text, FALSE);
}

GBytes *snapshot_page(struct snapshot *snapshot, bool with_sources, struct error *error)
{
    g_autoptr(GString) page = page_new("snapshot");
    if (!embed_answers(page, snapshot->profile, with_sources, error))
        return NULL;
    return g_string_free_to_bytes(g_steal_pointer(&page));
}
