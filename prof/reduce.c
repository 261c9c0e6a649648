#include "prof/reduce.h"

#include "common/util/error.h"
#include "common/util/progress.h"
#include "prof/sampled.h"
#include "prof/sources.h"
#include "prof/store.h"

/* The names of the files that workers exchange. */
#define FRAMES "frames%u" /* by round of pass 1 */
#define NODES "nodes%u"
#define SKELETON "skeleton"
#define STATISTICS "statistics"
#define MAPS "maps"

struct worker {
    const struct reduction *reduction;
    const struct worker_group *workers;
    struct aggregate_plan plan;
    unsigned round; /* of pass 1, which is repeated if a metric overflows */
    struct statistics statistics;
    struct unified_cct unified; /* all but worker 0 have only its skeleton */
    struct block_writer *writer;

    /* Only on worker 0. */
    struct sampled_code sampled;
    struct input_node first;
    struct readers readers;
};

static void worker_clear(struct worker *worker)
{
    block_writer_free(worker->writer);
    input_node_clear(&worker->first);
    statistics_clear(&worker->statistics);
    slots_clear(&worker->plan.slots);
    unify_clear(&worker->unified);
    sampled_clear(&worker->sampled);
    merge_free(worker->plan.merged);
}

bool prof_load_settings(struct settings *settings, const char *spec, struct error *error)
{
    /* Another release or site may have written a SPEC that this one refuses. What it said of
     * sources is then unknown, so none is copied. */
    if (settings_load(settings, spec, NULL))
        return true;
    if (!settings_load(settings, NULL, error))
        return false;
    settings->copy_sources = false;
    return true;
}

static bool send_merged(void *state, uint32_t from, struct error *error)
{
    const struct worker *worker = state;
    const struct merged_cct *merged = worker->plan.merged;
    g_autofree char *frames_name = g_strdup_printf(FRAMES, worker->round);
    g_autofree char *nodes_name = g_strdup_printf(NODES, worker->round);
    g_autofree char *path = workers_file_path(worker->workers, frames_name, from);
    g_autofree uint64_t *divisors = g_new(uint64_t, merged->metrics->len + 1);
    for (uint32_t m = 0; m < merged->metrics->len; m++)
        divisors[m] = merge_metric(merged, m)->divisor;
    const struct extent extents[] = {
        {merged->nodes->data, merged->nodes->len * sizeof(struct input)},
        {divisors, merged->metrics->len * sizeof *divisors}};
    return merge_save(merged, path, error) &&
           workers_write_arrays(worker->workers, nodes_name, from, extents, G_N_ELEMENTS(extents),
                                error);
}

static bool join_merged(void *state, uint32_t from, struct error *error)
{
    const struct worker *worker = state;
    struct merged_cct *merged = worker->plan.merged;
    g_autofree char *frames_name = g_strdup_printf(FRAMES, worker->round);
    g_autofree char *nodes_name = g_strdup_printf(NODES, worker->round);
    g_autofree char *path = workers_await_file(worker->workers, frames_name, from);
    AUTO_BUFFER nodes = {0};
    AUTO_BUFFER divisors = {0};
    struct buffer *const buffers[] = {&nodes, &divisors};
    if (!merge_join(merged, path, error) ||
        !workers_read_arrays(worker->workers, nodes_name, from, buffers, G_N_ELEMENTS(buffers),
                             error))
        return false;
    g_array_append_vals(merged->nodes, nodes.data, nodes.size / sizeof(struct input));
    /* Worker 0's tree is read into an empty one, so its metrics keep their indexes. */
    for (uint32_t m = 0; from == 0 && m < divisors.size / sizeof(uint64_t); m++)
        merge_metric(merged, m)->divisor = ((const uint64_t *)divisors.data)[m];
    return true;
}

static bool merge_and_gather(struct worker *worker, struct error *error)
{
    const struct worker_group *workers = worker->workers;
    const GArray *inputs = worker->reduction->inputs;
    uint32_t first = workers_share_start(workers, workers->index, inputs->len);
    uint32_t end = workers_share_start(workers, workers->index + 1, inputs->len);
    return merge_add_nodes(worker->plan.merged, worker->plan.directory,
                           (const struct input *)inputs->data + first, end - first, error) &&
           workers_gather(workers, send_merged, join_merged, worker, error);
}

/* Refuses to replace a database that has a node whose file can no longer be read. */
static bool loses_no_node(const struct merged_cct *merged, const char *directory,
                          struct error *error)
{
    g_autoptr(Database) earlier = NULL;
    if (!database_open_to_replace(directory, &earlier, error))
        return false;
    const char *lost = earlier ? inputs_find_missing(merged->nodes, earlier) : NULL;
    return !lost || error_set(error, ENOENT,
                              "%s/%s is gone or damaged, so the database that was made with it is "
                              "kept; restore the file from the archive, or remove " RESULT_DATABASE
                              " to reduce what is left",
                              directory, lost);
}

/* Puts the nodes and the metrics in their final order. Only on worker 0. */
static bool order_merged(struct worker *worker, struct error *error)
{
    struct merged_cct *merged = worker->plan.merged;
    const char *directory = worker->plan.directory;
    if (!loses_no_node(merged, directory, error) || !merge_check(merged, error))
        return false;
    merge_sort_nodes(merged);
    input_node_clear(&worker->first);
    if (!input_node_open(&worker->first, directory,
                         g_array_index(merged->nodes, struct input, 0).file, error))
        return false;
    merge_sort_metrics(merged, worker->first.tables->info.spec);
    return true;
}

/* Worker 0 does not wait for the others to read its tree: it goes on to make_tree meanwhile. */
static bool broadcast_merged(struct worker *worker, struct error *error)
{
    const struct worker_group *workers = worker->workers;
    if (workers->index == 0)
        return order_merged(worker, error) &&
               (workers->count == 1 || (send_merged(worker, 0, error) && workers->barrier(error)));
    merge_free(worker->plan.merged);
    worker->plan.merged = merge_new();
    return workers->barrier(error) && join_merged(worker, 0, error);
}

/* Pass 1. After each round every worker has the same tree, so all agree on whether to repeat it. */
static bool merge_all(struct worker *worker, struct error *error)
{
    for (;; worker->round++) {
        if (!merge_and_gather(worker, error) || !broadcast_merged(worker, error))
            return false;
        if (!merge_overflowed(worker->plan.merged))
            return true;
        if (!merge_rescale(worker->plan.merged, error))
            return false;
    }
}

static bool make_tree(struct worker *worker, struct error *error)
{
    struct merged_cct *merged = worker->plan.merged;
    const char *directory = worker->plan.directory;
    struct settings settings;
    if (!prof_load_settings(&settings, worker->first.tables->info.spec, error) ||
        !sampled_find(&worker->sampled, merged, directory, worker->reduction->given, false, error))
        return false;
    progress_stage("unifying the call trees", 0);
    unify_cct(&worker->unified, merged, &worker->sampled);
    worker->readers = result_readers(directory);
    readers_intersect(&worker->readers, &worker->sampled.readers);
    bool copied = sources_copy(directory, &worker->unified, merged, &settings,
                               aggregate_start_epoch(&worker->plan), &worker->readers, error);
    /* Only now is it known which binaries and sources the result reveals, and who may read them. */
    result_restrict(directory, &worker->readers);
    return copied;
}

static bool send_skeleton(const struct worker *worker, struct error *error)
{
    const struct tree_skeleton *skeleton = &worker->unified.skeleton;
    const struct extent extents[] = {
        {skeleton->parent, skeleton->context_count * sizeof(uint32_t)},
        {skeleton->mpi_part, skeleton->context_count},
        {skeleton->context_of, worker->plan.merged->frames.count * sizeof(uint32_t)}};
    return workers_write_arrays(worker->workers, SKELETON, 0, extents, G_N_ELEMENTS(extents),
                                error);
}

static bool receive_skeleton(struct worker *worker, struct error *error)
{
    struct buffer parent = {0}, mpi_part = {0}, context_of = {0};
    struct buffer *const buffers[] = {&parent, &mpi_part, &context_of};
    bool ok =
        workers_read_arrays(worker->workers, SKELETON, 0, buffers, G_N_ELEMENTS(buffers), error);
    worker->unified.skeleton =
        (struct tree_skeleton){.context_count = parent.size / sizeof(uint32_t),
                               .parent = (uint32_t *)parent.data,
                               .mpi_part = mpi_part.data,
                               .context_of = (uint32_t *)context_of.data};
    return ok;
}

/* Worker 0 makes the unified tree, and sends the others what pass 2 needs of it. */
static bool unify_all(struct worker *worker, struct error *error)
{
    const struct worker_group *workers = worker->workers;
    bool ok;
    if (workers->index == 0)
        ok = make_tree(worker, error) &&
             (workers->count == 1 || (send_skeleton(worker, error) && workers->barrier(error)));
    else
        ok = workers->barrier(error) && receive_skeleton(worker, error);
    return ok && slots_init(&worker->plan.slots, worker->plan.merged, worker->plan.skeleton, error);
}

static bool send_statistics(void *state, uint32_t from, struct error *error)
{
    const struct worker *worker = state;
    AUTO_BUFFER encoded = {0};
    statistics_encode(&encoded, &worker->statistics, worker->plan.slots.count);
    return workers_write_arrays(worker->workers, STATISTICS, from,
                                &(struct extent){encoded.data, encoded.size}, 1, error);
}

static bool join_statistics(void *state, uint32_t from, struct error *error)
{
    struct worker *worker = state;
    AUTO_BUFFER encoded = {0};
    if (!workers_read_arrays(worker->workers, STATISTICS, from, (struct buffer *[]){&encoded}, 1,
                             error))
        return false;
    statistics_join_encoded(&worker->statistics, cursor_over(encoded.data, encoded.size));
    return true;
}

/* Worker 0 stores the tree before its share of pass 2, so that the others' statistics are ready
 * when it needs them. It writes its context maps straight into the database. The others write
 * theirs to files, which end_database appends. */
static bool begin_output(struct worker *worker, struct error *error)
{
    const struct worker_group *workers = worker->workers;
    if (workers->index != 0) {
        worker->writer = workers_create_file(workers, MAPS, workers->index, error);
        return worker->writer;
    }
    g_autofree char *path = g_build_filename(worker->plan.directory, RESULT_DATABASE, NULL);
    if (!(worker->writer = blocks_create(path, DATABASE_KIND, &worker->readers, error)))
        return false;
    store_run(worker->writer, &worker->plan, &worker->unified, worker->first.tables,
              inputs_fingerprint(worker->reduction->inputs));
    store_tree(worker->writer, &worker->plan, &worker->unified);
    return true;
}

static bool aggregate_all(struct worker *worker, struct error *error)
{
    const struct worker_group *workers = worker->workers;
    const struct aggregate_plan *plan = &worker->plan;
    statistics_init(&worker->statistics, plan->slots.count);
    uint32_t count = plan->merged->nodes->len;
    return aggregate_nodes(
               &worker->statistics, plan, workers_share_start(workers, workers->index, count),
               workers_share_start(workers, workers->index + 1, count), worker->writer, error) &&
           (workers->index == 0 || blocks_seal(worker->writer, error)) &&
           workers_gather(workers, send_statistics, join_statistics, worker, error);
}

static bool end_database(struct worker *worker, struct error *error)
{
    progress_stage("writing the database", 0);
    for (uint32_t other = 1; other < worker->workers->count; other++)
        if (!workers_copy_blocks(worker->workers, MAPS, other, DB_CONTEXT_MAP, worker->writer,
                                 error))
            return false;
    store_statistics(worker->writer, &worker->plan, &worker->statistics);
    return blocks_seal(worker->writer, error);
}

bool prof_reduce(const struct reduction *reduction, struct error *error)
{
    __attribute__((cleanup(worker_clear))) struct worker worker = {
        .reduction = reduction,
        .workers = &reduction->workers,
        .plan = {.directory = reduction->directory,
                 .merged = merge_new(),
                 .skeleton = &worker.unified.skeleton},
    };
    return merge_all(&worker, error) && unify_all(&worker, error) && begin_output(&worker, error) &&
           aggregate_all(&worker, error) &&
           (reduction->workers.index != 0 || end_database(&worker, error));
}
