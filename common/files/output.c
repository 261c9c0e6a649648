#include "common/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/atomic_file.h"
#include "common/util/error.h"
#include "common/util/system.h"

enum { WRITE_SIZE = 1 << 16 };

static bool cannot_write(const char *path, int cause, struct error *error)
{
    return error_set(error, cause, "cannot write %s: %s", path, g_strerror(cause));
}

void output_restrict_standard(const struct readers *readers)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        readers_restrict(readers, STDOUT_FILENO);
}

static void set_error(struct output *output, int error)
{
    output->error = output->error ?: error;
}

void output_open(struct output *output, const char *path)
{
    bool standard = g_str_equal(path, STANDARD_OUTPUT);
    *output = (struct output){.path = g_strdup(standard ? "the standard output" : path)};
    output->fd = standard ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    set_error(output, output->fd < 0 ? errno : 0);
}

void output_open_in(struct output *output, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    output_open(output, path);
}

static void write_all(struct output *output, const uint8_t *bytes, size_t size)
{
    if (!output->error && !system_write_all(output->fd, bytes, size))
        output->error = errno;
}

static void write_pending(struct output *output)
{
    set_error(output, output->pending.failed ? ENOMEM : 0);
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
    set_error(output, bytes->failed ? ENOMEM : 0);
    output_write(output, bytes->data, bytes->size);
    bytes->size = 0;
}

void output_seek(struct output *output, uint64_t offset)
{
    write_pending(output);
    set_error(output, lseek(output->fd, (off_t)offset, SEEK_SET) < 0 ? errno : 0);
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
    set_error(output, output->fd >= 0 && close(output->fd) != 0 ? errno : 0);
    output->fd = -1;
    return output_check(output, error);
}

void output_clear(struct output *output)
{
    if (output->path && output->fd >= 0)
        close(output->fd);
    g_clear_pointer(&output->path, g_free);
    buffer_free(&output->pending);
}

bool output_file(const char *directory, const char *name, const void *bytes, size_t size,
                 struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (!atomic_file_make_parents(path, error))
        return false;
    g_auto(Output) output;
    output_open(&output, path);
    output_write(&output, bytes, size);
    return output_close(&output, error);
}
