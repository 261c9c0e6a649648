/* The viewer's page, which is the same from the server and in a snapshot. */
#pragma once

#include "view/render/table.h"

/* `mode` tells its script where answers come from: "snapshot", "result" or "catalogue".
 * Embedded answers may be appended to what is returned. */
GString *page_new(const char *mode);

/* An answer as the page takes it: JSON, in a zlib stream. */
GBytes *page_answer(const struct answer *answer);

/* Appends an answer, which the script finds by its `key`: a query string, escaped for HTML. */
void page_embed(GString *page, const char *key, const struct answer *answer);
