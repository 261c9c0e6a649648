/* The archive result.zip: no name may lead out of it, and each member has its listed size. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "common/files/result.h"
#include "common/files/zip.h"
#include "common/format/layout.h"

#define ARCHIVE CASE "/result.zip"

static void check_members(void)
{
    g_autoptr(GBytes) archive = TRY(file_map(ARCHIVE, error));
    g_autoptr(GArray) members = archive ? TRY(zip_list(archive, ARCHIVE, error)) : NULL;
    for (guint i = 0; members && i < members->len; i++) {
        const struct zip_member *member = &g_array_index(members, struct zip_member, i);
        g_autofree char *framed = g_strconcat("/", member->name, "/", NULL);
        g_assert(*member->name != '/' && !strstr(framed, "/../"));
        g_autoptr(GBytes) content = TRY(zip_extract(archive, member, ARCHIVE, error));
        g_assert(!content || g_bytes_get_size(content) == member->size);
    }
}

bool fuzz_zip(void)
{
    check_members();
    g_autoptr(Result) result = TRY(result_open(ARCHIVE, error));
    g_autoptr(GPtrArray) nodes = result ? result_list(result, RESULT_NODES) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        g_autoptr(GBytes) content = TRY(result_read(result, nodes->pdata[i], error));
        if (content)
            g_bytes_hash(content);
    }
    return result;
}
