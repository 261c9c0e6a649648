#include "prof/inputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/util/error.h"

GArray *inputs_list(const char *directory, struct error *error)
{
    g_autoptr(Result) result = result_open(directory, error);
    if (!result)
        return NULL;
    if (result_is_archive(result)) {
        error_set(error, EINVAL, "%s is an archive; unpack it and name the directory", directory);
        return NULL;
    }
    g_autoptr(GPtrArray) files = result_list(result, RESULT_NODES);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(struct input));
    for (uint32_t i = 0; i < files->len; i++) {
        g_autofree char *path = g_build_filename(directory, files->pdata[i], NULL);
        struct stat status;
        if (!g_str_has_suffix(path, BLOCK_FILE_SUFFIX) || stat(path, &status) != 0)
            continue;
        struct input input = {.size = status.st_size, .written = status.st_mtime};
        g_strlcpy(input.file, files->pdata[i], sizeof input.file);
        g_array_append_val(inputs, input);
    }
    if (inputs->len)
        return g_steal_pointer(&inputs);
    g_autofree char *nodes = g_build_filename(directory, RESULT_NODES, NULL);
    if (access(nodes, R_OK | X_OK) != 0 && errno != ENOENT)
        error_set_errno(error, "cannot read %s", nodes);
    else
        error_set(error, ENODATA, "%s holds no measurements: no node has written its file",
                  directory);
    return NULL;
}

uint64_t inputs_fingerprint(const GArray *inputs)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < inputs->len; i++) {
        const struct input *input = &g_array_index(inputs, struct input, i);
        hash = XXH64(input->file, strlen(input->file), hash + input->size);
    }
    return hash;
}

uint64_t inputs_size(const GArray *inputs)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < inputs->len; i++)
        size += g_array_index(inputs, struct input, i).size;
    return size;
}

const char *inputs_find_missing(const GArray *inputs, const struct database *db)
{
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < inputs->len; i++)
        g_hash_table_add(files, g_array_index(inputs, struct input, i).file);
    for (uint32_t n = 0; n < db->node_count; n++)
        if (!g_hash_table_contains(files, db->nodes[n].file))
            return db->nodes[n].file;
    return NULL;
}

bool inputs_owned_by_user(const char *directory)
{
    g_autofree char *nodes = g_build_filename(directory, RESULT_NODES, NULL);
    struct stat status;
    return lstat(nodes, &status) == 0 && status.st_uid == geteuid();
}

bool input_node_open(struct input_node *node, const char *directory, const char *file,
                     struct error *error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    if (!(node->bytes = file_map_log(path, error)))
        return false;
    size_t size;
    const void *data = g_bytes_get_data(node->bytes, &size);
    if (!(node->file = node_file_open(data, size, file, error)))
        return false;
    node->tables = node_file_tables(node->file);
    return true;
}

bool input_node_read_contexts(struct input_node *node, struct error *error)
{
    if (!node_file_contexts(node->file, &node->buffer, error))
        return false;
    node->contexts = (const struct node_context *)node->buffer.data;
    return true;
}

void input_node_clear(struct input_node *node)
{
    g_clear_pointer(&node->file, node_file_close);
    g_bytes_unref(node->bytes);
    buffer_free(&node->buffer);
    *node = (struct input_node){0};
}
