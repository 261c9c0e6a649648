#include "view/page/page.h"

#include <libdeflate.h>

#include "view/render/render.h"

/* The build joins the scripts of web/ into one file, and tells the assembler where to look. */
#define EMBED_TEXT(symbol, file)                                                                   \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ": .incbin \"" file               \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char symbol[] __attribute__((visibility("hidden")))
EMBED_TEXT(viewer_script, "view/viewer.js");
EMBED_TEXT(viewer_style, "view/viewer.css");

static char *script_digest(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)viewer_script, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The policy lets no script run but ours, and lets nothing be fetched but from our server. */
GString *page_new(const char *mode)
{
    g_autofree char *digest = script_digest();
    GString *page = g_string_new(NULL);
    g_string_printf(page,
                    "<!doctype html>\n<html lang=\"en\" data-mode=\"%s\">\n"
                    "<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "script-src 'sha256-%s'; style-src 'unsafe-inline'; connect-src 'self'; "
                    "img-src data:; base-uri 'none'; form-action 'none'\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width\">\n"
                    "<link rel=\"icon\" href=\"data:,\">\n<title>profile-hpc</title>\n"
                    "<style>%s</style>\n<script>%s</script>\n<body>\n"
                    "<noscript>This page needs JavaScript. summary.txt does not.</noscript>\n",
                    mode, digest, viewer_style, viewer_script);
    return page;
}

GBytes *page_answer(const struct answer *answer)
{
    enum { COMPRESSION_LEVEL = 2 };
    g_autoptr(GString) json = g_string_sized_new(1 << 16);
    render_viewer_json(json, answer);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    size_t size = libdeflate_zlib_compress_bound(compressor, json->len);
    void *stream = g_malloc(size);
    size = libdeflate_zlib_compress(compressor, json->str, json->len, stream, size);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(g_realloc(stream, size), size);
}

void page_embed(GString *page, const char *key, const struct answer *answer)
{
    g_autoptr(GBytes) packed = page_answer(answer);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    g_string_append_printf(page, "<script type=\"text/plain\" data-query=\"%s\">%s</script>\n", key,
                           text);
}
