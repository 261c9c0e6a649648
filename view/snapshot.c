#include "view/snapshot.h"

#include "common/text.h"
#include "view/embed.h"
#include "view/page.h"
#include "view/query.h"
#include "view/write.h"

char *view_headline(struct database *db, GError **error)
{
    g_autoptr(Profile) profile = profile_new(db);
    g_autoptr(Answer) answer = query_answer(profile, &(struct query){0}, error);
    if (!answer)
        return NULL;
    const struct table *job = answer->tables->pdata[0];
    char *line = g_strdup(table_cell(job, 0, table_find_column(job, "headline")).text);
    text_disarm(line);
    return line;
}

char *view_summary_text(struct database *db, GError **error)
{
    enum { WIDTH = 100 };
    g_autoptr(Profile) profile = profile_new(db);
    g_autoptr(Answer) answer = query_answer(profile, &(struct query){0}, error);
    if (!answer)
        return NULL;
    GString *text = g_string_new(NULL);
    write_text(text, answer, WIDTH);
    return g_string_free(text, FALSE);
}

GBytes *view_page(struct database *db, bool with_sources, GError **error)
{
    g_autoptr(Profile) profile = profile_new(db);
    g_autoptr(GString) page = page_new("snapshot");
    if (!embed_answers(page, profile, with_sources, error))
        return NULL;
    return g_string_free_to_bytes(g_steal_pointer(&page));
}
