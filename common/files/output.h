/* Buffered writing of a file or the standard output, for large exports. */
#pragma once

#include <glib.h>
#include <string.h>

#include "common/util/bytes.h"
#include "common/util/error.h"
#include "common/util/readers.h"

#define STANDARD_OUTPUT "-"

/* If the standard output is a file that is still empty, such as a shell has just made for us,
 * closes it to all but `readers`. */
void output_restrict_standard(const struct readers *readers);

/* A file that is being written. It remembers its first failure, which closing reports. */
typedef struct output {
    char *path;
    int fd, error;
    uint64_t size; /* where the next write goes */
    struct buffer pending;
} Output;

void output_open(struct output *output, const char *path);
void output_open_in(struct output *output, const char *directory, const char *name);
/* For output_write, when the bytes do not fit among the pending ones. */
void output_write_more(struct output *output, const void *bytes, size_t size);
static inline void output_write(struct output *output, const void *bytes, size_t size)
{
    struct buffer *pending = &output->pending;
    if (size >= pending->capacity - pending->size) {
        output_write_more(output, bytes, size);
    } else if (size) {
        memcpy(pending->data + pending->size, bytes, size);
        pending->size += size;
    }
    output->size += size;
}
static inline void output_text(struct output *output, const char *text)
{
    output_write(output, text, strlen(text));
}
void output_number(struct output *output, uint64_t number);
/* Writes up to 20 digits and no NUL, and returns their end. printf would take most of the time of
 * a large trace. */
char *output_format_decimal(char *text, uint64_t number);
/* Empties `bytes`. */
void output_put(struct output *output, struct buffer *bytes);
void output_seek(struct output *output, uint64_t offset);
bool output_check(const struct output *output, struct error *error);
bool output_flush(struct output *output, struct error *error);
bool output_close(struct output *output, struct error *error);
void output_clear(struct output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

/* Writes a whole file, and makes the directories that lead to it. */
bool output_file(const char *directory, const char *name, const void *bytes, size_t size,
                 struct error *error);
