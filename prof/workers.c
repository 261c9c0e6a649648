#include "prof/workers.h"

#include <unistd.h>

#include "common/files/result.h"
#include "common/util/error.h"

#define MESSAGE_KIND FOURCC('W', 'O', 'R', 'K')
#define MESSAGE_PIECE FOURCC('P', 'A', 'R', 'T') /* by array; an array's pieces are in order */

enum {
    FAN_IN = 8,
    PIECE_SIZE = 1 << 20,
    FILE_TIMEOUT_MS = 90000, /* NFS remembers for up to a minute that a file is not there */
    POLL_MS = 20,
};

bool workers_gather(const struct worker_group *workers, workers_step send, workers_step join,
                    void *state, struct error *error)
{
    for (uint64_t stride = 1; stride < workers->count; stride *= FAN_IN) {
        bool joins = workers->index % (stride * FAN_IN) == 0;
        bool sends = workers->index % stride == 0 && !joins;
        if ((sends && !send(state, workers->index, error)) || !workers->barrier(error))
            return false;
        uint64_t end = MIN(workers->index + stride * FAN_IN, workers->count);
        for (uint64_t other = workers->index + stride; joins && other < end; other += stride)
            if (!join(state, other, error))
                return false;
    }
    return true;
}

char *workers_file_path(const struct worker_group *workers, const char *name, uint32_t worker)
{
    return g_strdup_printf("%s/%s-%u", workers->folder, name, worker);
}

char *workers_await_file(const struct worker_group *workers, const char *name, uint32_t worker)
{
    char *path = workers_file_path(workers, name, worker);
    for (int waited = 0; waited < FILE_TIMEOUT_MS && access(path, F_OK) != 0; waited += POLL_MS) {
        /* Opening its folder makes NFS ask the server again. */
        GDir *folder = g_dir_open(workers->folder, 0, NULL);
        if (folder)
            g_dir_close(folder);
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return path;
}

struct block_writer *workers_create_file(const struct worker_group *workers, const char *name,
                                         uint32_t worker, struct error *error)
{
    g_autofree char *path = workers_file_path(workers, name, worker);
    return blocks_create(path, MESSAGE_KIND, &READERS_OWNER_ONLY, error);
}

static void encode_piece(struct buffer *out, const void *data, size_t first, size_t end)
{
    buffer_put(out, (const char *)data + first, end - first);
}

bool workers_write_arrays(const struct worker_group *workers, const char *name, uint32_t worker,
                          const struct extent *extents, size_t count, struct error *error)
{
    g_autoptr(BlockWriter) writer = workers_create_file(workers, name, worker, error);
    if (!writer)
        return false;
    for (size_t e = 0; e < count; e++)
        blocks_put_series(writer, (struct series){.type = MESSAGE_PIECE,
                                                  .key = e,
                                                  .count = extents[e].size,
                                                  .chunk_size = PIECE_SIZE,
                                                  .encode = encode_piece,
                                                  .data = extents[e].data});
    return blocks_seal(writer, error);
}

struct message_file {
    GBytes *bytes;
    struct block_file file;
};

static void message_close(struct message_file *message)
{
    block_file_close(&message->file);
    g_bytes_unref(message->bytes);
}
#define AUTO_MESSAGE __attribute__((cleanup(message_close))) struct message_file

static bool message_open(struct message_file *message, const struct worker_group *workers,
                         const char *name, uint32_t worker, struct error *error)
{
    g_autofree char *path = workers_await_file(workers, name, worker);
    if (!(message->bytes = file_map(path, error)))
        return false;
    return block_file_open(&message->file, g_bytes_get_data(message->bytes, NULL),
                           g_bytes_get_size(message->bytes), MESSAGE_KIND, path, error);
}

bool workers_read_arrays(const struct worker_group *workers, const char *name, uint32_t worker,
                         struct buffer *const *buffers, size_t count, struct error *error)
{
    AUTO_MESSAGE message = {0};
    AUTO_BUFFER piece = {0};
    if (!message_open(&message, workers, name, worker, error))
        return false;
    for (size_t b = 0; b < count; b++) {
        size_t piece_count;
        const struct block *pieces = block_file_find(&message.file, MESSAGE_PIECE, b, &piece_count);
        for (size_t p = 0; p < piece_count; p++) {
            if (!block_file_read(&message.file, &pieces[p], &piece, error))
                return false;
            buffer_put(buffers[b], piece.data, piece.size);
        }
        if (buffers[b]->failed)
            return error_set(error, ENOMEM, "cannot read %s: out of memory", message.file.name);
    }
    return true;
}

bool workers_copy_blocks(const struct worker_group *workers, const char *name, uint32_t worker,
                         uint32_t type, struct block_writer *writer, struct error *error)
{
    AUTO_MESSAGE message = {0};
    if (!message_open(&message, workers, name, worker, error))
        return false;
    size_t count;
    const struct block *blocks = block_file_all(&message.file, type, &count);
    for (size_t b = 0; b < count; b++)
        block_writer_put_encoded(writer, blocks[b].encoded, blocks[b].encoded_size);
    return true;
}
