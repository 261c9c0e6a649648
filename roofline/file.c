#include "roofline/file.h"

#include <glib/gstdio.h>
#include <string.h>

#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/format/roofline.h"
#include "common/util/error.h"
#include "common/util/message.h"

json_t *roofline_load(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, RESULT_ROOFLINE, NULL);
    return json_load_file(path, 0, NULL)
               ?: json_pack("{si s[] ss}", "format_version", FORMAT_VERSION, "loops", "note", "");
}

void roofline_add_note(json_t *file, const char *sentence)
{
    message_print("%s", sentence);
    const char *earlier = json_string_value(json_object_get(file, "note")) ?: "";
    g_autofree char *note = g_strdup_printf("%s%s%c%s.", earlier, *earlier ? " " : "",
                                            g_ascii_toupper(*sentence), sentence + 1);
    json_object_set_new(file, "note", json_string(note));
}

bool roofline_publish(const json_t *file, const char *directory, struct error *error)
{
    g_autofree char *text = json_dumps(file, JSON_INDENT(1));
    if (!text)
        return error_set(error, EBADMSG, "cannot encode " RESULT_ROOFLINE);
    if (!result_publish_file(directory, RESULT_ROOFLINE, text, strlen(text), error))
        return false;
    g_autofree char *page = g_build_filename(directory, RESULT_PAGE, NULL);
    g_unlink(page);
    return true;
}
