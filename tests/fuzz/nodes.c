/* Node files, through their reader and the reduction, and on through every view. */
#include "tests/fuzz/fuzz.h"

#include "prof/manifest.h"
#include "prof/reduce.h"

static bool check_stream(struct node_file *file, uint32_t stream)
{
    const struct node_tables *tables = node_file_tables(file);
    g_assert(tables->processes[tables->streams[stream].process].task < tables->task_count);
    AUTO_BUFFER out = {0};
    bool read = node_file_values(file, stream, &out, NULL), whole = read;
    const struct value *values = (struct value *)out.data;
    for (size_t i = 0; read && i < out.size / sizeof *values; i++) {
        g_assert(values[i].context < tables->context_count);
        g_assert(values[i].metric < tables->metric_count);
        g_assert(!i || values[i - 1].metric < values[i].metric ||
                 values[i - 1].context < values[i].context);
    }
    struct time_window late = {tables->info.last_seen / 2, UINT64_MAX};
    read = node_file_timed(file, stream, late, &out, NULL);
    const struct timed_record *timed = (struct timed_record *)out.data;
    for (size_t i = 0; read && i < out.size / sizeof *timed; i++)
        g_assert(timed[i].context < tables->context_count &&
                 (!i || timed[i - 1].start <= timed[i].start));
    whole &= read;
    whole &= node_file_events(file, stream, late, &out, NULL);
    read = stream % 2 ? node_file_timeline(file, stream, &out, NULL)
                      : node_file_trace(file, stream, late, &out, NULL);
    const struct point *points = (struct point *)out.data;
    for (size_t i = 0; read && i < out.size / sizeof *points; i++)
        g_assert(points[i].context < tables->context_count &&
                 (!i || points[i - 1].time < points[i].time));
    return whole && read;
}

/* What nodefile.h promises of any file that it accepts. */
bool check_node(const char *directory, const char *file)
{
    AUTO_INPUT_NODE node = {0};
    if (!TRY(input_node_open(&node, directory, file, error)) ||
        !TRY(input_node_read_contexts(&node, error)))
        return false;
    for (uint32_t id = 1; id < node.tables->context_count; id++) {
        const struct node_context *context = &node.contexts[id];
        g_assert(context->parent < id && context->module < node.tables->module_count);
        g_assert(context->module || context->address < node.tables->name_count);
    }
    bool whole = true;
    for (uint32_t stream = 0; stream < node.tables->stream_count; stream++)
        whole &= check_stream(node.file, stream);
    return whole;
}

struct database *reduce_result(const char *directory)
{
    g_autoptr(GArray) inputs = TRY(inputs_list(directory, error));
    if (!inputs ||
        !TRY(prof_reduce(&(struct reduction){directory, inputs, NULL, SINGLE_WORKER}, error)))
        return NULL;
    /* The reduction must not write what the reader refuses. */
    struct error error = {0};
    struct database *db = manifest_write(directory, false, &error);
    if (!db)
        g_error("%s", error.message);
    return db;
}

bool fuzz_nodes(void)
{
    g_autoptr(GArray) inputs = TRY(inputs_list(CASE, error));
    bool whole = inputs;
    for (guint i = 0; inputs && i < inputs->len; i++)
        whole &= check_node(CASE, g_array_index(inputs, struct input, i).file);
    g_autoptr(Database) db = reduce_result(CASE);
    if (db)
        use_database(db);
    return whole && db;
}
