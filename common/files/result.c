#include "common/files/result.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files/zip.h"
#include "common/format/layout.h"
#include "common/format/roofline.h"
#include "common/util/error.h"
#include "common/util/mapping.h"

struct result {
    char *path;
    struct readers *readers; /* NULL unless result_set_readers was called */
    /* The rest is NULL for a directory. */
    GBytes *archive;
    GArray *members;
    GHashTable *by_name; /* the members, by their names in the result */
};

static GBytes *map_as(const char *path, enum mapping_kind kind, struct error *error)
{
    /* Opening a FIFO would otherwise wait for ever. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct stat status;
    bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    struct mapping *mapping = regular ? mapping_open(fd, path, kind) : NULL;
    if (!mapping)
        error_set(error, regular ? errno : EINVAL, "cannot read %s: %s", path,
                  regular ? g_strerror(errno) : "it is not a regular file");
    close(fd);
    return mapping ? g_bytes_new_with_free_func(mapping->data, mapping->size,
                                                (GDestroyNotify)mapping_close, mapping)
                   : NULL;
}

GBytes *file_map(const char *path, struct error *error)
{
    return map_as(path, MAPPING_FIXED, error);
}

GBytes *file_map_log(const char *path, struct error *error)
{
    return map_as(path, MAPPING_LOG, error);
}

struct readers result_readers(const char *directory)
{
    static const char *const made_of_originals[] = {RESULT_STRUCTURE, RESULT_SOURCES,
                                                    RESULT_DATABASE};
    struct readers readers = {0};
    readers_limit_by_file(&readers, directory);
    for (size_t i = 0; i < G_N_ELEMENTS(made_of_originals); i++) {
        g_autofree char *path = g_build_filename(directory, made_of_originals[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            readers_limit_by_file(&readers, path);
    }
    return readers;
}

void result_restrict(const char *directory, const struct readers *readers)
{
    static const char *const own_names[] = {RESULT_RUN_KEY,
                                            RESULT_NODES,
                                            RESULT_BINARIES,
                                            RESULT_STRUCTURE,
                                            RESULT_DATABASE,
                                            RESULT_SOURCES,
                                            RESULT_MANIFEST,
                                            RESULT_SUMMARY,
                                            RESULT_PAGE,
                                            RESULT_ROOFLINE,
                                            NULL};
    g_autoptr(GDir) entries = readers->is_limited ? g_dir_open(directory, 0, NULL) : NULL;
    if (!entries)
        return;
    bool holds_other_files = false;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (!g_strv_contains(own_names, name))
            holds_other_files |= *name != '.';
        else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            readers_restrict_tree(readers, path);
    }
    int fd = holds_other_files ? -1 : open(directory, O_PATH | O_CLOEXEC);
    if (fd >= 0) {
        readers_restrict(readers, fd);
        close(fd);
    }
}

bool result_publish_file(const char *directory, const char *name, const void *data, size_t size,
                         struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct readers readers = result_readers(directory);
    AUTO_ATOMIC_FILE fd = {0};
    return atomic_file_create(&fd, path, 0, &readers, error) &&
           atomic_file_write(&fd, data, size, error) && mapping_check(error) &&
           atomic_file_publish(&fd, error);
}

bool result_make_scratch(const char *directory, struct atomic_file *folder, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, "scratch", NULL);
    return atomic_file_create(folder, path, ATOMIC_FILE_DIRECTORY, &READERS_OWNER_ONLY, error);
}

void result_sweep(const char *directory)
{
    static const char *const folders[] = {RESULT_NODES, RESULT_BINARIES};
    atomic_file_sweep_directory(directory, ATOMIC_FILE_STALE_AGE);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_build_filename(directory, folders[i], NULL);
        if (!g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
            atomic_file_sweep_directory(folder, ATOMIC_FILE_STALE_AGE);
    }
    g_autofree char *archive = g_strconcat(directory, ARCHIVE_SUFFIX, NULL);
    atomic_file_sweep(archive, ATOMIC_FILE_STALE_AGE);
}

void result_set_readers(struct result *result, const struct readers *readers)
{
    result->readers = result->readers ?: g_new(struct readers, 1);
    *result->readers = *readers;
}

void result_limit_readers(const struct result *result, struct readers *readers)
{
    if (result->readers) {
        readers_intersect(readers, result->readers);
        return;
    }
    readers_limit_by_path(readers, result->path, -1);
    if (!result->archive) {
        struct readers of_files = result_readers(result->path);
        readers_intersect(readers, &of_files);
    }
}

/* The length of the folder's name, with its slash, if this file marks that folder as a result. */
static ssize_t marked_folder(const char *name)
{
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    return g_str_equal(base, RESULT_MANIFEST) || g_str_equal(base, RESULT_RUN_KEY) ? base - name
                                                                                   : -1;
}

/* Whoever repacked the archive may have put the result at its top, or deeper down. */
static char *find_top_folder(const struct result *result, struct error *error)
{
    g_autofree char *top = NULL;
    for (guint i = 0; i < result->members->len; i++) {
        const char *name = g_array_index(result->members, struct zip_member, i).name;
        ssize_t length = marked_folder(name);
        if (length < 0)
            continue;
        g_autofree char *folder = g_strndup(name, length);
        if (top && !g_str_equal(top, folder)) {
            error_set(error, EBADMSG,
                      "%s holds more than one result ('%s' and '%s'); unzip it and name one",
                      result->path, top, folder);
            return NULL;
        }
        if (!top)
            top = g_steal_pointer(&folder);
    }
    if (!top)
        error_set(error, EBADMSG, "%s is a zip archive, but holds no result of profile-hpc",
                  result->path);
    return g_steal_pointer(&top);
}

/* Parsing a block file or JSON can take a few hundred times its size in memory, so the archive may
 * not multiply that again. A block file is compressed already and gets a small allowance; a
 * manifest gets a larger one, since its command line may compress very well. */
static bool check_proportion(const struct result *result, struct error *error)
{
    enum { MAX_RATIO = 16 };
    static const struct {
        const char *suffix;
        size_t allowance;
    } kinds[] = {{BLOCK_FILE_SUFFIX, 64 << 10}, {".json", 4 << 20}};
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        size_t size = 0;
        for (guint i = 0; i < result->members->len; i++) {
            const struct zip_member *member = &g_array_index(result->members, struct zip_member, i);
            size += g_str_has_suffix(member->name, kinds[k].suffix) ? member->size : 0;
        }
        if (size > kinds[k].allowance + g_bytes_get_size(result->archive) * MAX_RATIO)
            return error_set(error, EBADMSG,
                             "%s is refused: its %s files unpack to far more than a result's",
                             result->path, kinds[k].suffix);
    }
    return true;
}

static bool open_archive(struct result *result, struct error *error)
{
    result->archive = file_map(result->path, error);
    result->members = result->archive ? zip_list(result->archive, result->path, error) : NULL;
    g_autofree char *top = result->members ? find_top_folder(result, error) : NULL;
    if (!top || !check_proportion(result, error))
        return false;
    result->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < result->members->len; i++) {
        struct zip_member *member = &g_array_index(result->members, struct zip_member, i);
        if (g_str_has_prefix(member->name, top) &&
            !g_hash_table_insert(result->by_name, member->name + strlen(top), member))
            return error_set(error, EBADMSG, "%s is refused: it holds '%s' twice", result->path,
                             member->name);
    }
    return true;
}

static bool check_directory(const struct result *result, struct error *error)
{
    if (result_has(result, RESULT_MANIFEST) || result_has(result, RESULT_RUN_KEY) ||
        result_has(result, RESULT_NODES))
        return true;
    if (access(result->path, R_OK | X_OK) != 0)
        return error_set_errno(error, "cannot read %s", result->path);
    if (result_has(result, "meta.db"))
        return error_set(error, EBADMSG,
                         "%s is HPCToolkit's database; `profile-hpc import` converts it",
                         result->path);
    return error_set(error, EBADMSG, "%s is not a result of profile-hpc: it has no %s and no %s/",
                     result->path, RESULT_MANIFEST, RESULT_NODES);
}

static char *path_as_meant(const char *typed)
{
    static const char *const top_files[] = {
        RESULT_MANIFEST,  RESULT_DATABASE, RESULT_PAGE, RESULT_SUMMARY,
        RESULT_STRUCTURE, RESULT_SOURCES,  NULL};
    size_t length = strlen(typed);
    while (length > 1 && typed[length - 1] == '/')
        length--;
    g_autofree char *path = g_strndup(typed, length);
    g_autofree char *base = g_path_get_basename(path);
    if (g_strv_contains(top_files, base) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_path_get_dirname(path);
    return g_steal_pointer(&path);
}

struct result *result_open(const char *path, struct error *error)
{
    g_autoptr(Result) result = g_new0(struct result, 1);
    result->path = path_as_meant(path);
    bool opened = g_file_test(result->path, G_FILE_TEST_IS_DIR) ? check_directory(result, error)
                                                                : open_archive(result, error);
    return opened ? g_steal_pointer(&result) : NULL;
}

void result_close(struct result *result)
{
    if (!result)
        return;
    g_clear_pointer(&result->by_name, g_hash_table_unref);
    g_clear_pointer(&result->members, g_array_unref);
    g_clear_pointer(&result->archive, g_bytes_unref);
    g_free(result->readers);
    g_free(result->path);
    g_free(result);
}

const char *result_path(const struct result *result)
{
    return result->path;
}

bool result_is_archive(const struct result *result)
{
    return result->archive;
}

bool result_has(const struct result *result, const char *name)
{
    if (result->archive)
        return g_hash_table_contains(result->by_name, name);
    g_autofree char *path = g_build_filename(result->path, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

GBytes *result_read(struct result *result, const char *name, struct error *error)
{
    if (!result->archive) {
        g_autofree char *path = g_build_filename(result->path, name, NULL);
        return (g_str_has_prefix(name, RESULT_NODES "/") ? file_map_log : file_map)(path, error);
    }
    const struct zip_member *member = g_hash_table_lookup(result->by_name, name);
    if (!member) {
        error_set(error, ENOENT, "%s holds no %s", result->path, name);
        return NULL;
    }
    /* A block file has checksums of its own, so it can do without the CRC over all of it. */
    if (member->stored && g_str_has_suffix(name, BLOCK_FILE_SUFFIX))
        return g_bytes_new_from_bytes(result->archive, member->offset, member->size);
    return zip_extract(result->archive, member, result->path, error);
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_name(GPtrArray *names, const char *folder, const char *base)
{
    if (*base != '.' && !strchr(base, '/'))
        g_ptr_array_add(names, g_strconcat(folder, "/", base, NULL));
}

GPtrArray *result_list(const struct result *result, const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (result->archive) {
        g_autofree char *prefix = g_strconcat(folder, "/", NULL);
        GHashTableIter members;
        g_hash_table_iter_init(&members, result->by_name);
        for (gpointer name; g_hash_table_iter_next(&members, &name, NULL);)
            if (g_str_has_prefix(name, prefix))
                add_name(names, folder, (const char *)name + strlen(prefix));
    } else {
        g_autofree char *path = g_build_filename(result->path, folder, NULL);
        g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
        for (const char *base; directory && (base = g_dir_read_name(directory));)
            add_name(names, folder, base);
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}
