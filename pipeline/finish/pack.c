#include "pipeline/finish/pack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files/paths.h"
#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/format/roofline.h"
#include "common/util/binary_id.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/message.h"
#include "common/util/progress.h"
#include "common/util/system.h"
#include "common/util/text.h"
#include "prof/manifest.h"
#include "prof/sampled.h"

enum { COPY_SIZE = 1 << 18 };
#define ANY_SIZE UINT64_MAX

static char *archive_path(const struct database *db)
{
    g_autofree char *directory = path_with_name(result_path(db->result));
    return g_strconcat(directory, ARCHIVE_SUFFIX, NULL);
}

struct packer {
    struct database *db;
    struct archive *zip;
    const char *path;       /* of the archive */
    char *top;              /* its one folder */
    struct result *earlier; /* the archive that it replaces, or NULL */
    const char *summary;
    GBytes *page;
    mode_t mode;
    time_t time;
};

static bool zip_failed(const struct packer *packer, struct error *error)
{
    int cause = archive_errno(packer->zip);
    return error_set(error, cause > 0 ? cause : EIO, "cannot write %s: %s", packer->path,
                     cause > 0 ? g_strerror(cause) : archive_error_string(packer->zip));
}

/* A block file is compressed already, and is stored so that it can be read where it lies. */
static bool begin_member(const struct packer *packer, const char *name, size_t size,
                         struct error *error)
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

static bool add_bytes(const struct packer *packer, const char *name, GBytes *bytes,
                      struct error *error)
{
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    return begin_member(packer, name, size, error) &&
           (!size || archive_write_data(packer->zip, data, size) >= 0 || zip_failed(packer, error));
}

static bool add_text(const struct packer *packer, const char *name, const char *text,
                     struct error *error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return add_bytes(packer, name, bytes, error);
}

static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    errno = EINVAL;
    int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd >= 0)
        fstat(fd, status);
    return fd;
}

static bool add_open_file(const struct packer *packer, const char *name, int fd,
                          const struct stat *status, struct error *error)
{
    size_t size = status->st_size;
    if (!begin_member(packer, name, size, error))
        return false;
    g_autofree char *chunk = g_malloc(COPY_SIZE);
    while (size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk, MIN(size, COPY_SIZE)));
        if (count <= 0)
            return error_set(error, count ? errno : ESTALE, "cannot read %s: %s", name,
                             g_strerror(count ? errno : ESTALE));
        if (archive_write_data(packer->zip, chunk, count) < 0)
            return zip_failed(packer, error);
        size -= count;
    }
    /* While a job runs, its nodes' files grow and its key is touched. */
    struct stat after;
    return !manifest_is_current(packer->db) ||
           (fstat(fd, &after) == 0 &&
            clock_from_timespec(after.st_mtim) == clock_from_timespec(status->st_mtim)) ||
           error_set(error, ESTALE, "%s was changed while it was packed; try again", name);
}

/* A link is refused: in a result from elsewhere it could lead to any file of the user's. */
static bool add_file(const struct packer *packer, const char *name, uint64_t size,
                     struct error *error)
{
    g_autofree char *path = g_build_filename(result_path(packer->db->result), name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return error_set(error, ELOOP, "%s is a link, and is not packed; put the file itself there",
                         path);
    struct stat status;
    AUTO_FD fd = open_regular(path, &status);
    if (fd < 0)
        return error_set_errno(error, "cannot read %s", path);
    if (size != ANY_SIZE && size != (uint64_t)status.st_size)
        return error_set(error, ESTALE,
                         "%s has changed since the database was made, and is not packed", path);
    return add_open_file(packer, name, fd, &status, error);
}

static bool add_file_if_there(const struct packer *packer, const char *name, struct error *error)
{
    return !result_has(packer->db->result, name) || add_file(packer, name, ANY_SIZE, error);
}

/* The kept copy, or else the binary where it ran from if it is still the same, or else the earlier
 * archive's. */
static bool add_binary(const struct packer *packer, const struct db_module *module,
                       struct error *error)
{
    g_autofree char *name = g_strconcat(RESULT_BINARIES "/", module->id, NULL);
    g_autofree char *kept = sampled_binary_copy_path(result_path(packer->db->result), module->id);
    const char *paths[] = {kept, module->path};
    for (size_t i = 0; kept && i < G_N_ELEMENTS(paths); i++) {
        struct stat status;
        AUTO_FD fd = open_regular(paths[i], &status);
        char id[BINARY_ID_SIZE];
        if (fd >= 0 && binary_id(fd, id) && g_str_equal(id, module->id))
            return add_open_file(packer, name, fd, &status, error);
    }
    g_autoptr(GBytes) packed =
        kept && packer->earlier ? result_read(packer->earlier, name, NULL) : NULL;
    if (packed)
        return add_bytes(packer, name, packed, error);
    if (*module->path == '/')
        message_print("%s is gone or has changed, so the archive lacks it", module->path);
    return true;
}

/* Another finish may have replaced the files that `db` was read from. */
static bool add_members(const struct packer *packer, struct pack_options options,
                        struct error *error)
{
    struct database *db = packer->db;
    progress_stage("writing the archive", db->node_count);
    g_autofree char *manifest = manifest_dump(db->manifest);
    bool ok = add_bytes(packer, RESULT_PAGE, packer->page, error) &&
              add_text(packer, RESULT_SUMMARY, packer->summary, error) &&
              add_text(packer, RESULT_MANIFEST, manifest, error) &&
              add_file_if_there(packer, RESULT_RUN_KEY, error) &&
              add_bytes(packer, RESULT_DATABASE, database_bytes(db), error) &&
              add_file_if_there(packer, RESULT_STRUCTURE, error) &&
              add_file_if_there(packer, RESULT_ROOFLINE, error) &&
              (!options.sources || add_file_if_there(packer, RESULT_SOURCES, error));
    for (uint32_t n = 0; ok && n < db->node_count; n++) {
        ok = add_file(packer, db->nodes[n].file, db->nodes[n].file_size, error);
        progress_advance();
    }
    for (uint32_t m = 1; ok && options.binaries && m < db->module_count; m++)
        ok = add_binary(packer, &db->modules[m], error);
    return ok;
}

/* Who may read the archive. Each place that add_binary could take a binary from limits that. */
static struct readers archive_readers(const struct packer *packer, struct pack_options options)
{
    const struct database *db = packer->db;
    struct readers readers = result_readers(result_path(db->result));
    if (packer->earlier)
        readers_limit_by_file(&readers, packer->path);
    for (uint32_t m = 1; options.binaries && m < db->module_count; m++) {
        const struct db_module *module = &db->modules[m];
        if (!g_path_is_absolute(module->path))
            continue;
        g_autofree char *kept = sampled_binary_copy_path(result_path(db->result), module->id);
        if (kept && g_file_test(kept, G_FILE_TEST_EXISTS))
            readers_limit_by_file(&readers, kept);
        if (g_file_test(module->path, G_FILE_TEST_EXISTS))
            readers_limit_by_path(&readers, module->path, -1);
    }
    return readers;
}

static bool write_archive(struct packer packer, struct pack_options options, struct error *error)
{
    const char *path = packer.path;
    AUTO_ATOMIC_FILE target = {0};
    struct stat status;
    struct readers readers = archive_readers(&packer, options);
    if (!atomic_file_create(&target, path, 0, &readers, error))
        return false;
    g_autofree char *top = g_path_get_basename(path);
    top[strlen(top) - strlen(ARCHIVE_SUFFIX)] = 0;
    packer.zip = archive_write_new();
    packer.top = top;
    /* unzip restores the mode, but not the group that it was meant for. */
    packer.mode =
        !readers.is_limited && fstat(target.fd, &status) == 0 ? status.st_mode & 0666 : 0600;
    packer.time = time(NULL);
    archive_write_set_format_zip(packer.zip);
    archive_write_set_options(packer.zip, "zip:compression-level=1");
    archive_write_set_bytes_per_block(packer.zip, COPY_SIZE);
    archive_write_set_bytes_in_last_block(packer.zip, 1);
    bool ok = (archive_write_open_fd(packer.zip, target.fd) == ARCHIVE_OK ||
               zip_failed(&packer, error)) &&
              add_members(&packer, options, error) &&
              (archive_write_close(packer.zip) == ARCHIVE_OK || zip_failed(&packer, error));
    archive_write_free(packer.zip);
    return ok && mapping_check(error) && atomic_file_publish(&target, error);
}

/* A result without a key gives `*key` NULL. */
static bool read_run_key(struct result *result, GBytes **key, struct error *error)
{
    struct error cause;
    *key = result_read(result, RESULT_RUN_KEY, &cause);
    return *key || cause.code == ENOENT || error_copy(error, &cause);
}

struct result *pack_open_archive(const struct database *db, struct error *error)
{
    g_autofree char *path = archive_path(db);
    struct error cause;
    g_autoptr(Result) archive = result_open(path, &cause);
    if (!archive && cause.code != EBADMSG && cause.code != EINVAL) {
        error_copy(error, &cause);
        return NULL;
    }
    if (archive && result_is_archive(archive)) {
        g_autoptr(GBytes) its = NULL;
        g_autoptr(GBytes) ours = NULL;
        if (!read_run_key(archive, &its, error) || !read_run_key(db->result, &ours, error))
            return NULL;
        if (its && ours ? g_bytes_equal(its, ours) : its == ours)
            return g_steal_pointer(&archive);
    }
    error_set(
        error, EEXIST,
        "%s is in the way: it is not this run's archive; move it, and run `profile-hpc pack` again",
        path);
    return NULL;
}

static bool may_replace(const struct database *db, const struct result *earlier, const char *path,
                        struct error *error)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t n = 0; n < db->node_count; n++)
        g_hash_table_add(kept, (char *)db->nodes[n].file);
    g_autoptr(GPtrArray) files = result_list(earlier, RESULT_NODES);
    for (uint32_t f = 0; f < files->len; f++)
        if (!g_hash_table_contains(kept, files->pdata[f]))
            return error_set(error, EEXIST, "%s is kept: it holds %s, which the database lacks",
                             path, (const char *)files->pdata[f]);
    return true;
}

struct pack_options pack_choose_options(const struct result *earlier,
                                        const struct settings *settings)
{
    struct pack_options options = {settings->copy_sources, settings->cache_binaries};
    if (earlier) {
        g_autoptr(GPtrArray) binaries = result_list(earlier, RESULT_BINARIES);
        options.sources &= result_has(earlier, RESULT_SOURCES);
        options.binaries |= binaries->len && settings->allow_copies;
    }
    return options;
}

bool pack_write(struct database *db, struct snapshot *snapshot, struct pack_options options,
                struct error *error)
{
    const char *directory = result_path(db->result);
    progress_stage("drawing the snapshot", 0);
    g_autofree char *summary = snapshot_summary(snapshot, error);
    if (!summary ||
        !result_publish_file(directory, RESULT_SUMMARY, summary, strlen(summary), error))
        return false;
    g_autoptr(GBytes) page = snapshot_page(snapshot, options.sources, error);
    if (!page || !result_publish_file(directory, RESULT_PAGE, g_bytes_get_data(page, NULL),
                                      g_bytes_get_size(page), error))
        return false;
    g_autofree char *path = archive_path(db);
    struct error cause;
    g_autoptr(Result) earlier = pack_open_archive(db, &cause);
    if (!earlier && cause.code != ENOENT)
        return error_copy(error, &cause);
    struct packer packer = {
        .db = db, .path = path, .earlier = earlier, .summary = summary, .page = page};
    return (!earlier || may_replace(db, earlier, path, error)) &&
           write_archive(packer, options, error);
}

char *pack_describe_archive(struct database *db)
{
    g_autofree char *path = archive_path(db);
    g_autoptr(Result) archive = result_open(path, NULL);
    uint32_t sources = 0;
    if (archive && result_has(archive, RESULT_SOURCES))
        for (uint32_t f = 1; f < db->file_count; f++)
            sources += database_has_source(db, f);
    struct stat status;
    uint64_t size = stat(path, &status) == 0 ? status.st_size : 0;
    g_autofree char *shown = path_for_shell(path);
    return g_strdup_printf("%s (%s, %u source file%s)", shown, text_size(size).text, sources,
                           sources == 1 ? "" : "s");
}
