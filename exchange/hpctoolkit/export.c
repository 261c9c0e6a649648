/* Exports a result as a database for hpcviewer, Hatchet and Pipit. */
#include "exchange/hpctoolkit/export.h"

#include "common/settings/settings.h"
#include "common/util/error.h"
#include "exchange/common/formats.h"

char *ht_ascii(const char *text)
{
    GString *ascii = g_string_sized_new(strlen(text));
    for (; *text; text++)
        if (g_ascii_isprint(*text))
            g_string_append_c(ascii, *text);
        else
            g_string_append_printf(ascii, "%%%02X", (uint8_t)*text);
    return g_string_free(ascii, false);
}

void ht_align(struct buffer *file, size_t multiple)
{
    buffer_put_fixed(file, 0, -file->size % multiple);
}

void ht_put(struct buffer *file, const char *widths, const uint64_t *numbers)
{
    for (; *widths; widths++) {
        ht_align(file, *widths - '0');
        buffer_put_fixed(file, *numbers++, *widths - '0');
    }
    ht_align(file, 8);
}

uint64_t ht_put_string(struct buffer *file, const char *text)
{
    uint64_t start = file->size;
    g_autofree char *ascii = ht_ascii(text);
    buffer_put_string(file, ascii);
    return start;
}

void ht_begin_file(struct buffer *file, struct ht_file_kind kind)
{
    buffer_put(file, HT_MAGIC, HT_MAGIC_SIZE);
    buffer_put(file, kind.tag, HT_TAG_SIZE);
    HT_PUT(file, "11", HT_VERSION, 0);
    for (unsigned i = 0; i < kind.section_count; i++)
        HT_PUT(file, "88", 0, 0);
}

uint64_t ht_begin_section(struct buffer *file)
{
    ht_align(file, 8);
    return file->size;
}

void ht_end_section(struct buffer *file, unsigned section, uint64_t start)
{
    uint64_t place[] = {htole64(file->size - start), htole64(start)};
    if (!file->failed)
        memcpy(file->data + HT_SECTIONS_START + section * sizeof place, place, sizeof place);
}

bool ht_end_file(struct output *output, struct ht_file_kind kind, struct buffer *head,
                 struct error *error)
{
    output_write(output, kind.footer, HT_FOOTER_SIZE);
    output_seek(output, 0);
    output_put(output, head);
    return output_close(output, error);
}

/* The file's own path under the folder of sources, changed so that it cannot lead out of that
 * folder. */
static char *mirrored_path(const char *file)
{
    g_autofree char *ascii = ht_ascii(file);
    g_auto(GStrv) parts = g_strsplit_set(ascii, "/\\", -1);
    GString *path = g_string_new(HT_SOURCE_FOLDER);
    for (char **part = parts; *part; part++)
        if (**part && !g_str_equal(*part, "."))
            g_string_append_printf(path, "/%s", g_str_equal(*part, "..") ? "__" : *part);
    return g_string_free(path, false);
}

static bool site_allows_copies(void)
{
    struct settings settings;
    return settings_load(&settings, NULL, NULL) && settings.allow_copies;
}

static bool copy_source(struct ht_export *export, uint32_t file, struct error *error)
{
    g_autoptr(GBytes) text = database_source(export->db, file, error);
    if (!text)
        return false;
    size_t size;
    const void *bytes = g_bytes_get_data(text, &size);
    g_autofree char *mirrored = mirrored_path(export->db->files[file]);
    g_autofree char *path = g_build_filename(export->directory, mirrored, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        output_file(export->directory, mirrored, bytes, size, NULL)) {
        export->copies[file] = g_steal_pointer(&mirrored);
        return true;
    }
    /* Another file has that path, or the file system cannot hold it. */
    g_autofree char *base = g_path_get_basename(mirrored);
    export->copies[file] = g_strdup_printf(HT_SOURCE_FOLDER "-%u/%.200s", file, base);
    return output_file(export->directory, export->copies[file], bytes, size, error);
}

bool export_write_hpctoolkit(struct database *db, const struct export_options *options,
                             const char *path, struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(copies, (int)db->file_count);
    struct ht_export export = {
        .db = db, .directory = path, .metric_names = names, .copies = (char **)copies->pdata};
    if (options->streams)
        return error_set(error, EINVAL, "the hpctoolkit format takes all ranks and threads");
    if (!ht_name_metrics(&export, error))
        return false;
    bool allowed = site_allows_copies();
    for (uint32_t file = 1; file < db->file_count && !options->no_sources; file++)
        if (allowed && database_has_source(db, file) && !copy_source(&export, file, error))
            return false;
    return ht_write_yaml(&export, error) && ht_write_meta(&export, error) &&
           ht_write_values(&export, !options->thinned, error);
}
