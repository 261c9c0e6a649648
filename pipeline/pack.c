#include "pipeline/pack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/binary_id.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/failure.h"
#include "common/layout.h"
#include "common/roofline.h"
#include "prof/files.h"
#include "prof/progress.h"
#include "prof/sampled.h"
#include "view/snapshot.h"

enum { COPY_SIZE = 1 << 18 };

char *archive_path(const struct database *db)
{
    g_autofree char *directory = named_directory(result_path(db->result));
    return g_strconcat(directory, ARCHIVE_SUFFIX, NULL);
}

struct packer {
    struct database *db;
    struct archive *zip;
    const char *path; /* of the archive */
    char *top;        /* its one folder */
    mode_t mode;
    time_t time;
};

static bool zip_failed(const struct packer *packer, GError **error)
{
    int cause = archive_errno(packer->zip);
    return error_set(error, "cannot write %s: %s", packer->path,
                     cause > 0 ? g_strerror(cause) : archive_error_string(packer->zip));
}

/* A block file is compressed already, and is stored so that it can be read where it lies. */
static bool begin_member(const struct packer *packer, const char *name, size_t size, GError **error)
{
    g_autofree char *path = g_strconcat(packer->top, "/", name, NULL);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | packer->mode);
    archive_entry_set_size(entry, (int64_t)size);
    archive_entry_set_mtime(entry, packer->time, 0);
    if (g_str_has_suffix(name, BLOCK_FILE_SUFFIX))
        archive_write_zip_set_compression_store(packer->zip);
    else
        archive_write_zip_set_compression_deflate(packer->zip);
    int status = archive_write_header(packer->zip, entry);
    archive_entry_free(entry);
    return status >= ARCHIVE_WARN || zip_failed(packer, error);
}

static bool add_bytes(const struct packer *packer, const char *name, GBytes *bytes, GError **error)
{
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    return begin_member(packer, name, size, error) &&
           (!size || archive_write_data(packer->zip, data, size) >= 0 || zip_failed(packer, error));
}

static void close_file(const int *file)
{
    if (*file >= 0)
        close(*file);
}
#define AUTO_FILE __attribute__((cleanup(close_file))) int

static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    errno = EINVAL;
    int file = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file >= 0)
        fstat(file, status);
    return file;
}

static bool add_open_file(const struct packer *packer, const char *name, int file, size_t size,
                          GError **error)
{
    if (!begin_member(packer, name, size, error))
        return false;
    g_autofree char *chunk = g_malloc(COPY_SIZE);
    while (size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(file, chunk, MIN(size, COPY_SIZE)));
        if (count <= 0)
            return error_set(error, "cannot read %s: %s", name, g_strerror(count ? errno : ESTALE));
        if (archive_write_data(packer->zip, chunk, count) < 0)
            return zip_failed(packer, error);
        size -= count;
    }
    return true;
}

/* A link is refused: in a result from elsewhere it could lead to any file of the user's. */
static bool add_file(const struct packer *packer, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(result_path(packer->db->result), name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return error_set(error, "%s is a link, and is not packed; put the file itself there", path);
    struct stat status;
    AUTO_FILE file = open_regular(path, &status);
    if (file < 0)
        return error_set(error, "cannot read %s: %s", path, g_strerror(errno));
    return add_open_file(packer, name, file, status.st_size, error);
}

static bool add_file_if_there(const struct packer *packer, const char *name, GError **error)
{
    return !result_has(packer->db->result, name) || add_file(packer, name, error);
}

/* The kept copy, or else the binary where it ran from if it is still the same. */
static bool add_binary(const struct packer *packer, const struct db_module *module, GError **error)
{
    g_autofree char *kept = kept_binary_path(result_path(packer->db->result), module->id);
    const char *paths[] = {kept, module->path};
    for (size_t i = 0; kept && i < G_N_ELEMENTS(paths); i++) {
        struct stat status;
        AUTO_FILE file = open_regular(paths[i], &status);
        char id[BINARY_ID_SIZE];
        if (file >= 0 && binary_id(file, id) && g_str_equal(id, module->id)) {
            g_autofree char *name = g_strconcat(RESULT_BINARIES "/", id, NULL);
            return add_open_file(packer, name, file, status.st_size, error);
        }
    }
    if (*module->path == '/')
        say("%s is gone or has changed, so the archive lacks it", module->path);
    return true;
}

static bool add_members(const struct packer *packer, struct pack_options options, GBytes *page,
                        GError **error)
{
    struct database *db = packer->db;
    progress_stage("writing the archive", db->node_count);
    bool ok = add_bytes(packer, RESULT_PAGE, page, error) &&
              add_file(packer, RESULT_SUMMARY, error) && add_file(packer, RESULT_MANIFEST, error) &&
              add_file_if_there(packer, RESULT_RUN_KEY, error) &&
              add_file(packer, RESULT_DATABASE, error) &&
              add_file_if_there(packer, RESULT_STRUCTURE, error) &&
              add_file_if_there(packer, RESULT_ROOFLINE, error) &&
              (!options.sources || add_file_if_there(packer, RESULT_SOURCES, error));
    for (uint32_t n = 0; ok && n < db->node_count; n++) {
        ok = add_file(packer, db->nodes[n].file, error);
        progress_advance();
    }
    for (uint32_t m = 1; ok && options.binaries && m < db->module_count; m++)
        ok = add_binary(packer, &db->modules[m], error);
    return ok;
}

static bool write_archive(struct database *db, const char *path, struct pack_options options,
                          GBytes *page, GError **error)
{
    AUTO_REPLACEMENT draft = {0};
    struct stat status;
    if (!replacement_create(&draft, path, error))
        return false;
    g_autofree char *top = g_path_get_basename(path);
    top[strlen(top) - strlen(ARCHIVE_SUFFIX)] = 0;
    struct packer packer = {.db = db,
                            .zip = archive_write_new(),
                            .path = path,
                            .top = top,
                            .mode = fstat(draft.output.file, &status) == 0 ? status.st_mode & 0666
                                                                           : 0600,
                            .time = time(NULL)};
    archive_write_set_format_zip(packer.zip);
    archive_write_set_options(packer.zip, "zip:compression-level=1");
    archive_write_set_bytes_per_block(packer.zip, COPY_SIZE);
    archive_write_set_bytes_in_last_block(packer.zip, 1);
    bool ok = (archive_write_open_fd(packer.zip, draft.output.file) == ARCHIVE_OK ||
               zip_failed(&packer, error)) &&
              add_members(&packer, options, page, error) &&
              (archive_write_close(packer.zip) == ARCHIVE_OK || zip_failed(&packer, error));
    archive_write_free(packer.zip);
    return ok && replacement_publish(&draft, error);
}

static bool is_own_archive(const struct database *db, const char *path)
{
    g_autoptr(Result) archive = result_open(path, NULL);
    if (!archive || !result_is_archive(archive))
        return false;
    g_autoptr(GBytes) its = result_read(archive, RESULT_RUN_KEY, NULL);
    g_autoptr(GBytes) ours = result_read(db->result, RESULT_RUN_KEY, NULL);
    return its && ours ? g_bytes_equal(its, ours) : its == ours;
}

bool pack(struct database *db, struct pack_options options, GError **error)
{
    const char *directory = result_path(db->result);
    progress_stage("drawing the snapshot", 0);
    g_autofree char *summary = view_summary_text(db, error);
    if (!summary || !publish_file(directory, RESULT_SUMMARY, summary, strlen(summary), error))
        return false;
    g_autoptr(GBytes) page = view_page(db, options.sources, error);
    if (!page || !publish_file(directory, RESULT_PAGE, g_bytes_get_data(page, NULL),
                               g_bytes_get_size(page), error))
        return false;
    g_autofree char *path = archive_path(db);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !is_own_archive(db, path))
        return error_set(error,
                         "%s is in the way: it is not this run's archive; move it, and run "
                         "`profile-hpc pack` again",
                         path);
    return write_archive(db, path, options, page, error);
}

/* 0 if there is no such file. */
static uint64_t time_of(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? clock_from_timespec(status.st_mtim) : 0;
}

bool is_packed(const struct database *db)
{
    const char *directory = result_path(db->result);
    g_autofree char *archive = archive_path(db);
    uint64_t made = time_of(directory, RESULT_MANIFEST);
    return time_of(directory, RESULT_SUMMARY) >= made && time_of(directory, RESULT_PAGE) >= made &&
           time_of(archive, NULL) >= made && is_own_archive(db, archive);
}

char *describe_archive(struct database *db)
{
    g_autofree char *path = archive_path(db);
    g_autoptr(Result) archive = result_open(path, NULL);
    uint32_t sources = 0;
    if (archive && result_has(archive, RESULT_SOURCES))
        for (uint32_t f = 1; f < db->file_count; f++)
            sources += database_has_source(db, f);
    struct stat status;
    double size = stat(path, &status) == 0 ? (double)status.st_size : 0;
    double unit = size < 1e6 ? 1e3 : size < 1e9 ? 1e6 : 1e9;
    g_autofree char *shown = shown_path(path);
    return g_strdup_printf("%s (%.*f %s, %u source file%s)", shown, size >= 1e6, size / unit,
                           size < 1e6   ? "kB"
                           : size < 1e9 ? "MB"
                                        : "GB",
                           sources, sources == 1 ? "" : "s");
}
