#include "common/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files/result.h"
#include "common/util/error.h"
#include "common/util/mapping.h"

enum { WRITE_SIZE = 1 << 16, WALK_DESCRIPTORS = 16, MAX_REMOVALS = 100 };

/* The lock is held for good once they are abandoned, so that no thread makes a folder again. */
static GMutex drafts_lock;
static GSList *drafts;

static bool cannot_write(const char *path, int cause, struct error *error)
{
    return error_set(error, cause, "cannot write %s: %s", path, g_strerror(cause));
}

static bool check_vacant(const char *path, bool is_directory, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || cannot_write(path, errno, error);
    g_autoptr(GDir) directory =
        is_directory && S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    return (directory && !g_dir_read_name(directory)) ||
           error_set(error, EEXIST, "%s exists; remove it, or choose another name with -o", path);
}

static bool create_empty(const char *path, bool is_directory, const struct readers *readers)
{
    if (!is_directory) {
        int fd = readers_create(readers, path, O_WRONLY);
        return fd >= 0 && close(fd) == 0;
    }
    if (mkdir(path, 0777) != 0)
        return false;
    readers_restrict_tree(readers, path);
    return true;
}

bool atomic_path_begin(struct atomic_path *draft, const char *path, bool is_directory,
                       const struct readers *readers, struct error *error)
{
    size_t length = strlen(path);
    while (is_directory && length > 1 && path[length - 1] == '/')
        length--;
    draft->final_path = g_strndup(path, length);
    if (!length)
        return error_set(error, EINVAL, "the output needs a name");
    if (!check_vacant(draft->final_path, is_directory, error))
        return false;
    draft->readers = *readers;
    /* An empty directory that is replaced may have been made private for this purpose. */
    if (g_file_test(draft->final_path, G_FILE_TEST_IS_DIR))
        readers_limit_by_file(&draft->readers, draft->final_path);
    /* Not hidden: what SIGKILL leaves can be large. */
    g_autofree char *name = g_strdup_printf("%s.partial-%08x", draft->final_path, g_random_int());
    g_autofree char *folder = g_path_get_dirname(name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&drafts_lock);
    if (g_mkdir_with_parents(folder, 0777) != 0 ||
        !create_empty(name, is_directory, &draft->readers))
        return cannot_write(path, errno, error);
    draft->path = g_steal_pointer(&name);
    drafts = g_slist_prepend(drafts, draft);
    return true;
}

bool atomic_path_publish(struct atomic_path *draft, struct error *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&drafts_lock);
    if (!mapping_check(error) || !check_vacant(draft->final_path, true, error))
        return false;
    readers_restrict_tree(&draft->readers, draft->path);
    if (rename(draft->path, draft->final_path) != 0)
        return cannot_write(draft->final_path, errno, error);
    drafts = g_slist_remove(drafts, draft);
    g_clear_pointer(&draft->path, g_free);
    return true;
}

void output_restrict_standard(const struct readers *readers)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        readers_restrict(readers, STDOUT_FILENO);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}

void atomic_path_clear(struct atomic_path *draft)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&drafts_lock);
    drafts = g_slist_remove(drafts, draft);
    if (draft->path)
        remove_tree(draft->path);
    g_clear_pointer(&draft->path, g_free);
    g_clear_pointer(&draft->final_path, g_free);
}

void atomic_path_abandon_all(void)
{
    g_mutex_lock(&drafts_lock);
    for (GSList *link = drafts; link; link = link->next) {
        const char *path = ((struct atomic_path *)link->data)->path;
        /* Files may be added until their folder is gone. */
        for (int round = 0; round < MAX_REMOVALS && access(path, F_OK) == 0; round++)
            remove_tree(path);
    }
}

static void remember(struct output *output, int error)
{
    output->error = output->error ?: error;
}

void output_open(struct output *output, const char *path)
{
    bool standard = g_str_equal(path, STANDARD_OUTPUT);
    *output = (struct output){.path = g_strdup(standard ? "the standard output" : path)};
    output->file = standard ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    remember(output, output->file < 0 ? errno : 0);
}

void output_open_in(struct output *output, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    output_open(output, path);
}

static void write_all(struct output *output, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size && !output->error;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(output->file, bytes + done, size - done));
        if (count <= 0)
            remember(output, count ? errno : ENOSPC);
        done += count;
    }
}

static void write_pending(struct output *output)
{
    remember(output, output->pending.failed ? ENOMEM : 0);
    write_all(output, output->pending.data, output->pending.size);
    output->pending.size = 0;
}

void output_write_more(struct output *output, const void *bytes, size_t size)
{
    write_pending(output);
    if (size > WRITE_SIZE / 2)
        write_all(output, bytes, size);
    else if (buffer_reserve(&output->pending, WRITE_SIZE))
        buffer_put(&output->pending, bytes, size);
}

char *output_format_decimal(char *text, uint64_t number)
{
    char *end = text + 1;
    for (uint64_t rest = number; rest /= 10;)
        end++;
    for (char *at = end; at > text; number /= 10)
        *--at = (char)('0' + number % 10);
    return end;
}

void output_number(struct output *output, uint64_t number)
{
    char text[20];
    output_write(output, text, output_format_decimal(text, number) - text);
}

void output_put(struct output *output, struct buffer *bytes)
{
    remember(output, bytes->failed ? ENOMEM : 0);
    output_write(output, bytes->data, bytes->size);
    bytes->size = 0;
}

void output_seek(struct output *output, uint64_t offset)
{
    write_pending(output);
    remember(output, lseek(output->file, (off_t)offset, SEEK_SET) < 0 ? errno : 0);
    output->size = offset;
}

bool output_check(const struct output *output, struct error *error)
{
    return !output->error || cannot_write(output->path, output->error, error);
}

bool output_flush(struct output *output, struct error *error)
{
    write_pending(output);
    return output_check(output, error);
}

bool output_close(struct output *output, struct error *error)
{
    write_pending(output);
    /* NFS reports a full disk only now. */
    remember(output, output->file >= 0 && close(output->file) != 0 ? errno : 0);
    output->file = -1;
    return output_check(output, error);
}

void output_clear(struct output *output)
{
    if (output->path && output->file >= 0)
        close(output->file);
    g_clear_pointer(&output->path, g_free);
    buffer_free(&output->pending);
}

bool output_file(const char *directory, const char *name, const void *bytes, size_t size,
                 struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mutex_lock(&drafts_lock);
    int cause = g_mkdir_with_parents(folder, 0777) == 0 ? 0 : errno;
    g_mutex_unlock(&drafts_lock);
    if (cause)
        return cannot_write(path, cause, error);
    g_auto(Output) output;
    output_open(&output, path);
    output_write(&output, bytes, size);
    return output_close(&output, error);
}
