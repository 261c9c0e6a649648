#include "roofline/node.h"

#include <omp.h>
#include <string.h>

#include "common/containers/sorted.h"
#include "common/database/working_threads.h"
#include "common/files/result.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"
#include "prof/reduce.h"
#include "roofline/file.h"
#include "roofline/roofs.h"

/* The processors of all the node's tasks, as far as this process may use them. */
static cpu_set_t cpus_of_run(const struct node_tables *node)
{
    cpu_set_t cpus = {0};
    for (uint32_t i = 0; i < node->task_count; i++)
        cpus_add_list(&cpus, node->tasks[i].binding);
    sched_setaffinity(0, sizeof cpus, &cpus);
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

static uint64_t cpu_time(const struct node_stream *stream)
{
    return stream->user_time + stream->system_time;
}

static GPtrArray *working_streams(const struct node_tables *node)
{
    uint64_t most = 0;
    for (uint32_t i = 0; i < node->stream_count; i++)
        most = MAX(most, cpu_time(&node->streams[i]));
    GPtrArray *working = g_ptr_array_new();
    for (uint32_t i = 0; i < node->stream_count; i++)
        if (thread_competes_for_roofs(cpu_time(&node->streams[i]), most))
            g_ptr_array_add(working, &node->streams[i]);
    return working;
}

/* The time at which the largest number of streams were alive. */
static uint64_t busiest_moment(const GPtrArray *streams)
{
    struct change {
        uint64_t time;
        int alive;
    };
    g_autoptr(GArray) changes = ARRAY_OF(struct change);
    for (guint i = 0; i < streams->len; i++) {
        const struct node_stream *stream = streams->pdata[i];
        g_array_append_vals(changes, ((struct change[]){{stream->start, 1}, {stream->end, -1}}), 2);
    }
    sort_by_address(changes);
    uint64_t moment = 0;
    for (int i = 0, alive = 0, most = 0; i < (int)changes->len; i++) {
        struct change change = g_array_index(changes, struct change, i);
        alive += change.alive;
        moment = alive > most ? change.time : moment;
        most = MAX(most, alive);
    }
    return moment;
}

struct workers {
    unsigned threads, processes;
};

static struct workers count_workers(const struct node_tables *node)
{
    g_autoptr(GPtrArray) working = working_streams(node);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    uint64_t moment = busiest_moment(working);
    unsigned threads = 0;
    for (guint i = 0; i < working->len; i++) {
        const struct node_stream *stream = working->pdata[i];
        if (stream->start <= moment && moment < stream->end) {
            threads++;
            g_hash_table_add(processes, GUINT_TO_POINTER(stream->process));
        }
    }
    return (struct workers){CLAMP(threads, 1, (unsigned)omp_get_thread_limit()),
                            MAX(g_hash_table_size(processes), 1)};
}

static bool has_instructions(const struct node_tables *node)
{
    for (uint32_t i = 0; i < node->metric_count; i++)
        if (strcmp(node->metrics[i].name, INSTRUCTIONS_NAME) == 0)
            return true;
    return false;
}

static bool add_roofs(const char *directory, const struct node_tables *node, uint64_t job_memory,
                      struct error *error)
{
    struct settings settings;
    if (!prof_load_settings(&settings, node->info.spec, error))
        return false;
    cpu_set_t cpus = cpus_of_run(node);
    struct workers workers = count_workers(node);
    /* Slurm would mark a step as failed if this ran out of memory. */
    struct roofs_request request = {.processor = node->info.processor,
                                    .choice = cpus_choose(&cpus, workers.threads, cpu_locate),
                                    .memory = job_memory / 2,
                                    .ignores_cache = settings.roofs == ROOFS_AFRESH};

    json_auto_t *file = roofline_load(directory);
    json_object_set_new(file, "processor", json_string(request.processor));
    json_object_set_new(file, "threads", json_integer(CPU_COUNT(&request.choice.cpus)));
    json_object_set_new(
        file, "cache_share",
        json_integer((json_int_t)(roofs_cache_capacity(&request.choice.cpus) / workers.processes)));
    json_object_set_new(file, "roofs", roofs_get(&request));
    if (request.was_busy)
        roofline_add_note(
            file, "the node was busy while its roofs were measured, so they may be too low");
    if (request.lacks_memory)
        roofline_add_note(file, "the memory's bandwidth was not measured, since the job has too "
                                "little memory; raise --mem for one run");
    if (settings.roofline && !has_instructions(node))
        roofline_add_note(file, "no loop has a point, since one run needs an instruction counter; "
                                "`profile-hpc roofline` does without, in two runs");
    return roofline_publish(file, directory, error);
}

bool roofline_add_roofs(const char *directory, const char *node_file, uint64_t job_memory,
                        struct error *error)
{
    g_autoptr(GBytes) bytes = file_map_log(node_file, error);
    if (!bytes)
        return false;
    struct node_file *file =
        node_file_open(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), node_file, error);
    if (!file)
        return false;
    bool added = add_roofs(directory, node_file_tables(file), job_memory, error);
    node_file_close(file);
    return added;
}
