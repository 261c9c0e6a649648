#include "roofline/roofs.h"

#include <glib.h>
#include <malloc.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "common/format/roofline.h"
#include "common/util/clock.h"
#include "roofline/kernels.h"

enum { MEBIBYTE = 1 << 20, MIN_MEMORY = 32 * MEBIBYTE, MEMORY_DATA_OVER_CACHE = 8 };
static const uint64_t TRIAL_TIME = 2 * MILLISECOND, KERNEL_TIME = 200 * MILLISECOND;

struct team {
    unsigned threads;
    int *cpus;
    void **data; /* each thread's own */
    bool was_busy;
};

struct trial {
    double work;
    uint64_t wall, cpu;
};

static struct trial run_trial(const struct team *team, kernel_function *kernel, size_t size,
                              size_t rounds)
{
    double work = 0;
    _Atomic int arrived = 0;
    uint64_t start = UINT64_MAX, end = 0, cpu = 0;
#pragma omp parallel num_threads(team->threads) reduction(+ : work) reduction(min : start) reduction(max : end, cpu)
    {
        void *data = team->data[omp_get_thread_num()];
        /* OpenMP's barrier may sleep, and the threads would not start together. */
        for (arrived++; arrived < omp_get_num_threads();)
            continue;
        start = clock_read(CLOCK_MONOTONIC);
        cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        work = kernel(data, size, rounds);
        cpu = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
        end = clock_read(CLOCK_MONOTONIC);
    }
    return (struct trial){work, MAX(end - start, 1), cpu};
}

static double rate_of(const struct trial *trial)
{
    return trial->work / (double)trial->wall * SECOND;
}

static bool was_disturbed(const struct trial *trial)
{
    return trial->cpu < trial->wall * 9 / 10;
}

static int compare_trials(gconstpointer a, gconstpointer b)
{
    return was_disturbed(a) != was_disturbed(b)
               ? was_disturbed(a) - was_disturbed(b)
               : (rate_of(a) < rate_of(b)) - (rate_of(a) > rate_of(b));
}

/* The median rate of the short trials that were not preempted. The best trial's rate would be one
 * that no real loop can sustain. */
static double steady_rate(struct team *team, kernel_function *kernel, size_t size)
{
    g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(struct trial));
    guint undisturbed = 0;
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + KERNEL_TIME;
    for (size_t rounds = 1; trials->len < 3 || clock_read(CLOCK_MONOTONIC) < deadline;) {
        struct trial trial = run_trial(team, kernel, size, rounds);
        if (trial.cpu < TRIAL_TIME) {
            rounds *= trial.cpu < TRIAL_TIME / 16 ? 8 : 2;
            continue;
        }
        g_array_append_val(trials, trial);
        undisturbed += !was_disturbed(&trial);
    }
    team->was_busy |= undisturbed <= trials->len / 2;
    g_array_sort(trials, compare_trials);
    return rate_of(&g_array_index(trials, struct trial, undisturbed / 2));
}

static char *cache_property(int cpu, int index, const char *name)
{
    g_autofree char *file = g_strdup_printf("cache/index%d/%s", index, name);
    return cpu_property(cpu, file);
}

/* A thread's share of one of its caches; 0 past the last. */
static size_t cache_share(const cpu_set_t *cpus, int cpu, int index)
{
    g_autofree char *kibibytes = cache_property(cpu, index, "size");
    g_autofree char *sharers = g_strdup_printf("cache/index%d/shared_cpu_list", index);
    return strtoul(kibibytes ?: "", NULL, 10) * 1024 / MAX(cpus_listed_in(cpus, cpu, sharers), 1);
}

uint64_t roofs_cache_capacity(const cpu_set_t *cpus)
{
    uint64_t sum = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        size_t largest = 0, share;
        for (int index = 0; CPU_ISSET(cpu, cpus) && (share = cache_share(cpus, cpu, index));
             index++)
            largest = MAX(largest, share);
        sum += largest;
    }
    return sum;
}

struct level {
    char name[24];
    size_t size; /* of each thread's data */
};

/* Each level gets data that fit well into a thread's share of it, and not into the level before. */
static GArray *find_levels(const cpu_set_t *cpus, int cpu)
{
    GArray *levels = g_array_new(FALSE, FALSE, sizeof(struct level));
    size_t below = 0, share;
    for (int index = 0; (share = cache_share(cpus, cpu, index)); index++) {
        g_autofree char *type = cache_property(cpu, index, "type");
        g_autofree char *number = cache_property(cpu, index, "level");
        if (!type || !number || strcmp(type, "Instruction") == 0)
            continue;
        struct level level = {.size = (below ? MIN(share / 2, 4 * below) : share / 4 * 3) /
                                      KERNEL_BLOCK * KERNEL_BLOCK};
        g_snprintf(level.name, sizeof level.name, "L%s bandwidth", number);
        if (level.size > below)
            g_array_append_val(levels, level);
        below = MAX(below, share);
    }
    g_array_append_vals(
        levels,
        &(struct level){ROOF_MEMORY,
                        MAX(MEMORY_DATA_OVER_CACHE * below, MIN_MEMORY) / MEBIBYTE * MEBIBYTE},
        1);
    return levels;
}

/* Each thread touches its data first, which puts them in its own memory node. */
static void bind_and_allocate(struct team *team, size_t size)
{
    omp_set_dynamic(false);
#pragma omp parallel num_threads(team->threads)
    {
        int thread = omp_get_thread_num();
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(team->cpus[thread], &own);
        sched_setaffinity(0, sizeof own, &own);
        team->data[thread] = memalign(MEBIBYTE, size);
        if (!team->data[thread])
            g_error("out of memory");
        memset(team->data[thread], 0, size);
    }
}

static void add_peaks(json_t *roofs, struct team *team, const struct kernels *kernels)
{
    const char *const names[] = {ROOF_SCALAR, ROOF_DOUBLE, ROOF_SINGLE};
    kernel_function *const peaks[] = {kernels->scalar_peak, kernels->double_peak,
                                      kernels->single_peak};
    for (size_t i = 0; i < G_N_ELEMENTS(peaks); i++)
        json_array_append_new(roofs, json_pack("{ss sf}", "name", names[i], "flop_per_second",
                                               steady_rate(team, peaks[i], 0)));
}

static void add_bandwidth(json_t *roofs, struct team *team, const struct kernels *kernels,
                          const struct level *level)
{
    double best = 0;
    for (size_t sweep = 0; sweep < G_N_ELEMENTS(kernels->sweeps); sweep++)
        best = fmax(best, steady_rate(team, kernels->sweeps[sweep], level->size));
    json_array_append_new(roofs,
                          json_pack("{ss sf sI}", "name", level->name, "bytes_per_second", best,
                                    "data_bytes", (json_int_t)level->size * team->threads));
}

static json_t *measure(struct roofs_request *request)
{
    g_autofree int *cpus = g_new0(int, CPU_SETSIZE);
    g_autofree void **data = g_new0(void *, CPU_SETSIZE);
    struct team team = {.cpus = cpus, .data = data};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &request->choice.cpus))
            cpus[team.threads++] = cpu;

    g_autoptr(GArray) found = find_levels(&request->choice.cpus, cpus[0]);
    const struct level *levels = (const struct level *)found->data;
    guint fitting = found->len;
    while (request->memory && fitting > 1 &&
           levels[fitting - 1].size * team.threads > request->memory)
        fitting--;
    bind_and_allocate(&team, levels[fitting - 1].size);

    struct kernels kernels = kernels_for_this_processor();
    json_t *roofs = json_array();
    add_peaks(roofs, &team, &kernels);
    for (guint i = 0; i < fitting; i++)
        add_bandwidth(roofs, &team, &kernels, &levels[i]);
    for (unsigned thread = 0; thread < team.threads; thread++)
        free(data[thread]);
    request->was_busy = team.was_busy;
    request->lacks_memory = fitting < found->len;
    return roofs;
}

json_t *roofs_get(struct roofs_request *request)
{
    g_autofree char *model = g_strcanon(g_strndup(request->processor, 100),
                                        G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    g_autofree char *directory = g_build_filename(g_get_user_cache_dir(), "profile-hpc", NULL);
    const unsigned *used = request->choice.used;
    g_autofree char *path = g_strdup_printf("%s/roofs-%s-%d-on-%u-%u-%u.json", directory, model,
                                            CPU_COUNT(&request->choice.cpus), used[PART_CORE],
                                            used[PART_SOCKET], used[PART_LAST_CACHE]);
    json_t *roofs = request->ignores_cache ? NULL : json_load_file(path, 0, NULL);
    if (json_array_size(roofs) > 0)
        return roofs;
    json_decref(roofs);

    roofs = measure(request);
    g_autofree char *text = json_dumps(roofs, JSON_INDENT(1));
    if (!request->was_busy && !request->lacks_memory && *model &&
        g_mkdir_with_parents(directory, 0700) == 0)
        g_file_set_contents(path, text, -1, NULL);
    return roofs;
}
