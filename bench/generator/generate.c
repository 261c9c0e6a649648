#include "bench/generator/generate.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench/generator/counts.h"
#include "bench/generator/program.h"
#include "common/database/database_format.h"
#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/format/nodefile_writer.h"
#include "common/util/clock.h"
#include "common/util/error.h"

enum { RATE = 300, TIMELINE_POINTS = 1024, STEP_SAMPLES = 60, WINDOW_SHARE = 200 };
enum { MAX_METRICS = 3 + ADAPTER_COUNT * COUNTER_AMOUNTS };
#define INTERVAL (SECOND / RATE)
#define EPOCH (UINT64_C(1750000000) * SECOND)

static const struct metric metrics[] = {
    {.name = "CPUTIME", .asked_for = "CPUTIME", .unit = UNIT_NANOSECONDS, .frequency = RATE},
    {.name = "CYCLES", .asked_for = "CYCLES", .unit = UNIT_EVENTS, .frequency = RATE},
    {.name = "CACHE-MISSES", .asked_for = "CACHE-MISSES", .unit = UNIT_EVENTS, .period = 200000},
};

struct node {
    const struct invented_run *run;
    const struct program *program;
    uint32_t index, metric_count;
    GRand *random;
    struct node_writer *writer;
    GArray *contexts;
    uint32_t *context_of; /* by frame of the program; 0 until a thread gets there */
    uint64_t *amounts;    /* of the current thread, by context */
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as a call path
static uint32_t context_for(struct node *node, uint32_t frame)
{
    if (frame != ROOT_CONTEXT && !node->context_of[frame]) {
        struct node_context context =
            g_array_index(node->program->frames, struct node_context, frame);
        context.parent = context_for(node, context.parent);
        node->context_of[frame] = node->contexts->len;
        g_array_append_val(node->contexts, context);
    }
    return node->context_of[frame];
}

/* Most samples fall on a few places that all ranks share, by Zipf's law. The rest fall in a part of
 * the tree that differs from rank to rank. */
static uint32_t pick_leaf(struct node *node, enum activity activity, uint32_t rank)
{
    const GArray *leaves = node->program->leaves[activity];
    double draw = g_rand_double(node->random);
    uint64_t ranks = (uint64_t)node->run->nodes * node->run->ranks;
    uint64_t window = MAX(leaves->len / WINDOW_SHARE, leaves->len / ranks + 1), at;
    if (g_rand_int_range(node->random, 0, 4) == 0) {
        at = leaves->len * (uint64_t)rank / ranks + (uint64_t)(draw * (double)window);
    } else {
        uint64_t popularity = (uint64_t)pow(MIN(leaves->len, 4096), draw) - 1;
        at = (popularity / 8 + 1) * 7919 * 8 + popularity % 8;
    }
    return context_for(node, g_array_index(leaves, uint32_t, at % leaves->len));
}

/* Each step of the run ends with the main threads waiting for the ranks that have more to do. */
static enum activity activity_at(uint32_t rank, uint32_t thread, uint32_t sample)
{
    uint32_t work = STEP_SAMPLES * (rank % 8 == 3 ? 95 : 65 + rank % 5 * 3) / 100;
    return thread ? WORKER_COMPUTES : sample % STEP_SAMPLES < work ? MAIN_COMPUTES : MAIN_WAITS;
}

static uint32_t add_libc_call(struct node *node, uint32_t rank, uint32_t function)
{
    struct node_context call = {pick_leaf(node, MAIN_COMPUTES, rank), MODULE_LIBC,
                                program_address_of(function, 0)};
    return g_array_append_val(node->contexts, call)->len - 1;
}

static void put_calls(struct node *node, uint32_t stream, uint32_t rank, GArray *values)
{
    const struct invented_run *run = node->run;
    g_autofree struct invented_calls *calls = g_new(struct invented_calls, run->counted);
    for (int i = 0; i < run->counted; i++) {
        calls[i].mpi = pick_leaf(node, MAIN_WAITS, rank);
        for (int level = 0; level < 2; level++)
            calls[i].mpi = g_array_index(node->contexts, struct node_context, calls[i].mpi).parent;
        calls[i].write = add_libc_call(node, rank, WRITE);
        calls[i].malloc = add_libc_call(node, rank, MALLOC);
    }
    generator_put_counters(node->writer, run, stream, rank, calls, node->metric_count, values);
    if (run->trace)
        generator_put_messages(node->writer, run, stream, rank, calls, INTERVAL);
}

static void put_values(struct node *node, uint32_t stream, const struct point *points,
                       GArray *values)
{
    for (int i = 0; i < node->run->samples; i++) {
        uint32_t context = points[i].context;
        uint64_t time = node->amounts[context];
        const uint64_t amounts[] = {time, time * 5 / 2, time / INTERVAL / 2 * metrics[2].period};
        for (uint32_t m = 0; m < MIN(node->metric_count, G_N_ELEMENTS(amounts)); m++)
            if (amounts[m])
                g_array_append_vals(values, &(struct value){context, m, amounts[m]}, 1);
        node->amounts[context] = 0;
    }
    node_writer_values(node->writer, stream, (struct value *)values->data, values->len);
}

static void put_thread(struct node *node, uint32_t task, uint32_t rank, uint32_t thread)
{
    uint32_t count = node->run->samples, id = task * node->run->threads + thread;
    g_autofree struct point *points = g_new(struct point, count);
    uint64_t time = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t weight = INTERVAL - 10 * MICROSECOND + g_rand_int_range(node->random, 0, 20000);
        time += weight;
        /* The collector's times are as coarse. */
        points[i] =
            (struct point){time >> 12 << 12, pick_leaf(node, activity_at(rank, thread, i), rank)};
        node->amounts[points[i].context] += weight;
    }
    uint64_t samples[MAX_METRICS] = {0};
    for (uint32_t m = 0; m < node->metric_count; m++)
        samples[m] = metrics[m].period ? count / 2 : count;
    node_writer_stream(node->writer, &(struct node_stream){.id = id,
                                                           .process = task,
                                                           .number = thread,
                                                           .thread_count = 1,
                                                           .name = "hydra",
                                                           .end = time,
                                                           .user_time = time,
                                                           .samples = samples});
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct value));
    if (node->run->counted && thread == 0)
        put_calls(node, id, rank, values);
    put_values(node, id, points, values);
    if (node->run->trace)
        node_writer_trace(node->writer, id, points, count);
    uint32_t stride = chunks_for(count, TIMELINE_POINTS);
    for (uint32_t i = 0; i < count / stride; i++)
        points[i] = points[(i + 1) * stride - 1];
    node_writer_timeline(node->writer, id, points, count / stride);
}

static void put_rank(struct node *node, uint32_t task, uint64_t end)
{
    const struct invented_run *run = node->run;
    uint32_t rank = run->cyclic ? task * run->nodes + node->index : node->index * run->ranks + task;
    g_autofree char *binding =
        g_strdup_printf("%u-%u", task * run->threads, (task + 1) * run->threads - 1);
    node_writer_task(node->writer, task,
                     &(struct node_task){.rank = rank,
                                         .end = end,
                                         .ended = true,
                                         .binding = binding,
                                         .command = "hydra --steps 100 blast.in"});
    node_writer_process(node->writer, task,
                        &(struct node_process){.task = task,
                                               .pid = 1000 + (int32_t)task,
                                               .program = program_modules[MODULE_APP].path,
                                               .end = end,
                                               .peak_memory = (900ULL + rank % 100) << 20});
    for (int thread = 0; thread < run->threads; thread++)
        put_thread(node, task, rank, thread);
}

static void put_node(struct node *node, const char *name)
{
    const struct invented_run *run = node->run;
    uint64_t end = run->samples * (INTERVAL + 10 * MICROSECOND);
    g_autofree char *spec =
        g_strconcat("CPUTIME@f300", run->metrics > 1 ? ",CYCLES@f300" : "",
                    run->metrics > 2 ? ",CACHE-MISSES@200000" : "", run->trace ? ",trace" : "",
                    run->counted ? ",mpi,io,MEMLEAK" : "", NULL);
    struct node_info info = {.name = name,
                             .machine = "x86_64",
                             .processor = "an invented processor",
                             .run_key = "generated",
                             .directory = "/opt/hydra",
                             .spec = spec,
                             .rank_count = run->nodes * run->ranks,
                             .origin = EPOCH + node->index % 7 * MILLISECOND,
                             .last_seen = end,
                             .traced = run->trace,
                             .complete = true};
    struct metric all[MAX_METRICS];
    memcpy(all, metrics, sizeof metrics);
    uint32_t counted = run->counted ? generator_counted_metrics(all + node->metric_count) : 0;
    node_writer_info(node->writer, &info, all, node->metric_count + counted);
    for (uint32_t module = MODULE_APP; module < MODULE_END; module++)
        node_writer_module(node->writer, module, &program_modules[module]);
    for (int task = 0; task < run->ranks; task++)
        put_rank(node, task, end);
    node_writer_contexts(node->writer, 0, (struct node_context *)node->contexts->data,
                         node->contexts->len);
}

static bool write_node(const struct invented_run *run, const struct program *program,
                       const char *directory, uint32_t index, struct error *error)
{
    g_autofree char *name = g_strdup_printf("n%u", index + 1);
    g_autofree char *path =
        g_strdup_printf("%s/" RESULT_NODES "/%s" BLOCK_FILE_SUFFIX, directory, name);
    g_autoptr(GRand) random = g_rand_new_with_seed_array((uint32_t[]){run->seed, index}, 2);
    g_autoptr(GArray) contexts =
        g_array_set_size(g_array_new(false, true, sizeof(struct node_context)), 1);
    g_autofree uint32_t *context_of = g_new0(uint32_t, program->frames->len);
    g_autofree uint64_t *amounts =
        g_new0(uint64_t, program->frames->len + (size_t)2 * run->counted * run->ranks);
    struct node node = {.run = run,
                        .program = program,
                        .index = index,
                        .metric_count = run->metrics - (run->metrics == 3 && index % 2 == 0),
                        .random = random,
                        .writer = node_writer_create(path, error),
                        .contexts = contexts,
                        .context_of = context_of,
                        .amounts = amounts};
    if (!node.writer)
        return false;
    put_node(&node, name);
    bool ok = node_writer_seal(node.writer, error);
    node_writer_free(node.writer);
    return ok;
}

bool generate(const struct invented_run *run, const char *directory, struct error *error)
{
    if (MIN(MIN(run->nodes, run->ranks), MIN(run->threads, run->samples)) < 1 ||
        run->contexts < 1 || run->counted < 0 || run->metrics < 1 ||
        run->metrics > (int)G_N_ELEMENTS(metrics))
        return error_set(error, EINVAL,
                         "every number must be at least 1, and there are at most 3 metrics");
    if (run->shape && !g_strv_contains((const char *[]){"deep", "wide", NULL}, run->shape))
        return error_set(error, EINVAL, "a shape is deep or wide");
    g_autofree char *nodes = g_build_filename(directory, RESULT_NODES, NULL);
    if (mkdir(directory, 0777) != 0 || mkdir(nodes, 0777) != 0)
        return error_set_errno(error, "cannot make %s", directory);

    g_autoptr(GRand) random = g_rand_new_with_seed(run->seed);
    __attribute__((cleanup(program_clear))) struct program program;
    program_invent(&program, run->contexts, run->shape, random);
    if (!result_publish_file(directory, RESULT_RUN_KEY, "generated\n", strlen("generated\n"),
                             error) ||
        !program_save(&program, directory, error))
        return false;
    bool ok = true;
#pragma omp parallel for schedule(dynamic)
    for (int n = 0; n < run->nodes; n++) {
        struct error failed;
        if (!write_node(run, &program, directory, n, &failed))
#pragma omp critical
            ok = ok && error_copy(error, &failed);
    }
    return ok;
}
