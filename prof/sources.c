#include "prof/sources.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/database/database_format.h"
#include "common/files/blocks.h"
#include "common/util/clock.h"
#include "common/util/progress.h"

enum {
    MAX_SOURCE_SIZE = 8 << 20,
    MAX_STORED = 64 << 20, /* compressed */
    CLOCK_SLACK = 2,       /* seconds between a file server and a node */
};

static bool has_source_name(const char *path)
{
    static const char *const endings[] = {
        "c",   "c++", "cc",  "cp",  "cpp", "cppm", "cxx", "cl",  "cu",   "cuh", "hip", "h",
        "h++", "hh",  "hpp", "hxx", "inc", "inl",  "ipp", "ixx", "tcc",  "tpp", "txx", "def",
        "f",   "f03", "f08", "f18", "f77", "f90",  "f95", "fh",  "for",  "fpp", "ftn", "fypp",
        "cuf", "s",   "asm", "adb", "ads", "chpl", "d",   "go",  "ispc", "jl",  "l",   "ll",
        "py",  "pxd", "pxi", "pyx", "rs",  "upc",  "y",   "yy",  "zig",  NULL};
    const char *base = strrchr(path, '/'), *dot = base ? strrchr(base, '.') : NULL;
    if (!dot) /* as C++ names its standard headers */
        return strstr(path, "/include/c++/");
    g_autofree char *ending = g_ascii_strdown(dot + 1, -1);
    return dot != base + 1 && g_strv_contains(endings, ending);
}

/* Checks the file that a symbolic link leads to, since a binary's debug information can name
 * anything. */
static bool read_source(const char *path, struct buffer *text, time_t *changed,
                        struct readers *readers)
{
    g_autofree char *real = realpath(path, NULL);
    struct stat status;
    if (!real || !has_source_name(real) || stat(real, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_SOURCE_SIZE || !buffer_reserve(text, status.st_size + 1))
        return false;
    int fd = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return false;
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, text->data, status.st_size));
    struct stat after;
    /* Text that was rewritten meanwhile could be part old and part new. */
    bool is_whole = size > 0 && size == status.st_size && fstat(fd, &after) == 0 &&
                    after.st_size == size &&
                    clock_from_timespec(after.st_mtim) == clock_from_timespec(status.st_mtim);
    readers_limit_by_path(readers, real, fd);
    close(fd);
    text->size = status.st_size;
    *changed = status.st_mtime;
    return is_whole && !memchr(text->data, 0, size);
}

struct source_copier {
    struct block_file earlier;
    char *source_map; /* in the form of source_locate */
    time_t start;
};

/* System headers are exempt: their time is that of the package's installation. */
static bool is_newer(const struct source_copier *copier, const char *path, time_t changed,
                     const char *binary)
{
    struct stat status;
    time_t built = stat(binary, &status) == 0 ? MIN(status.st_mtime, copier->start) : copier->start;
    return changed > built + CLOCK_SLACK && !g_str_has_prefix(path, "/usr/include/") &&
           !g_str_has_prefix(path, "/usr/lib/");
}

/* Encodes the file's block, if it gets one. `binary` is as in `named_by`; with NULL the file is
 * not looked for. Limits `readers` if it takes new text. Returns whether the text is newer
 * than the binary. */
static bool copy_file(const struct source_copier *copier, const char *file, const char *binary,
                      struct buffer *block, struct readers *readers)
{
    g_autofree char *name = g_utf8_make_valid(file, -1);
    g_autofree char *path = binary ? source_locate(file, binary, copier->source_map) : NULL;
    AUTO_BUFFER text = {0};
    time_t changed;
    struct readers of_text = *readers;
    bool found = path && read_source(path, &text, &changed, &of_text);

    AUTO_BUFFER kept = {0};
    const struct block *old =
        block_file_find(&copier->earlier, SOURCE_TEXT, database_source_key(name), NULL);
    if (old && block_file_read(&copier->earlier, old, &kept, NULL)) {
        buffer_put(block, old->encoded, old->encoded_size);
        found = found && kept.size == text.size && memcmp(kept.data, text.data, text.size) == 0;
    } else if (found) {
        block_encode(block, SOURCE_TEXT, database_source_key(name), text.data, text.size);
        *readers = of_text;
    }
    return found && is_newer(copier, path, changed, binary);
}

static char *join_source_map(const struct settings *settings)
{
    size_t length = strlen(settings->source_map);
    return length ? g_strdelimit(g_strndup(settings->source_map, length - 1), "\n", ':') : NULL;
}

static void warn_of_newer(struct merged_cct *merged, const char *first, uint32_t count)
{
    if (count == 1)
        merge_warn(merged, "%s is newer than its binary, so its lines may have moved", first);
    if (count > 1)
        merge_warn(merged,
                   "%s and %u more source files are newer than their binaries, so their "
                   "lines may have moved",
                   first, count - 1);
}

/* The file's permissions depend on all the sources in it, so the blocks are kept in memory first.
 */
static void encode_sources(GPtrArray *blocks, const struct source_copier *copier,
                           const struct unified_cct *unified, struct merged_cct *merged,
                           struct readers *readers)
{
    const struct readers at_start = *readers;
    size_t stored = 0;
    const char *first_newer = NULL;
    uint32_t newer_count = 0;
    progress_stage("copying source files", unified->files->len);
#pragma omp parallel for ordered schedule(dynamic)
    for (uint32_t f = 1; f < unified->files->len; f++) {
        AUTO_BUFFER block = {0};
        struct readers of_file = at_start;
        bool newer = copy_file(copier, unified->files->pdata[f], unified->named_by->pdata[f],
                               &block, &of_file);
#pragma omp ordered
        if (stored + block.size > MAX_STORED) {
            merge_warn(merged, "some source files were not copied: together they pass %d MiB",
                       MAX_STORED >> 20);
        } else {
            g_ptr_array_add(blocks, g_bytes_new(block.data, block.failed ? 0 : block.size));
            stored += block.size;
            readers_intersect(readers, &of_file);
            if (newer && !newer_count++)
                first_newer = unified->files->pdata[f];
        }
        progress_advance();
    }
    warn_of_newer(merged, first_newer, newer_count);
}

bool sources_copy(const char *directory, const struct unified_cct *unified,
                  struct merged_cct *merged, const struct settings *settings, uint64_t start_epoch,
                  struct readers *readers, struct error *error)
{
    /* Somebody else's measurements could name any file, and that user could read the copy. */
    if (!settings->copy_sources || !inputs_owned_by_user(directory))
        return true;
    g_autofree char *path = g_build_filename(directory, RESULT_SOURCES, NULL);
    g_autofree char *source_map = join_source_map(settings);
    struct source_copier copier = {.source_map = source_map,
                                   .start = (time_t)(start_epoch / SECOND)};
    g_autoptr(GBytes) earlier = file_map(path, NULL);
    if (earlier)
        block_file_open(&copier.earlier, g_bytes_get_data(earlier, NULL), g_bytes_get_size(earlier),
                        SOURCES_KIND, path, NULL);
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    encode_sources(blocks, &copier, unified, merged, readers);
    block_file_close(&copier.earlier);

    g_autoptr(BlockWriter) writer = blocks_create(path, SOURCES_KIND, readers, error);
    for (uint32_t b = 0; writer && b < blocks->len; b++)
        block_writer_put_encoded(writer, g_bytes_get_data(blocks->pdata[b], NULL),
                                 g_bytes_get_size(blocks->pdata[b]));
    return writer && blocks_seal(writer, error);
}
