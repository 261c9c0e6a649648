/* A node's arena after a program has scribbled on it, through the writer and on through the
 * reduction. The file `scribbles` has five bytes for each 32-bit word of an invented arena: what is
 * done to the word, and with which number. All zeros leave it whole. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/mman.h>

#include "common/database/database.h"
#include "common/util/clock.h"
#include "pipeline/session/batch_script.h"
#include "pipeline/writer/checkpoint.h"
#include "pipeline/writer/proc_poll.h"
#include "pipeline/writer/writer.h"
#include "prof/inputs.h"

#define RESULT CASE "/result"
enum {
    ARENA_SIZE = 1 << 17,
    WINDOW_SIZE = 1 << ARENA_FIRST_WINDOW_BITS,
    SEED_SIZE = 16000, /* see seed_arena in seeds.bash; it must reach every word */
    STREAMS = 2,
    POINTS = 4,
    LEAF = 3,
    NAMED_LEAF
};

#define COPY(arena, type, ...) arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type))

static arena_offset text(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string) + 1);
}

static arena_offset list(struct arena *arena, struct arena_list *in, arena_offset record)
{
    arena_publish(arena, in, record);
    return record;
}

/* What is copied next follows at once, as a record's flexible array. */
static arena_offset ring(struct arena *arena, const void *words, uint32_t count, arena_offset next)
{
    arena_offset head =
        COPY(arena, struct arena_points, .capacity = count, .next = next, .written = count);
    arena_copy(arena, words, count * sizeof(uint64_t));
    return head;
}

static void invent_stream(struct arena *arena, arena_offset process, uint32_t number)
{
    uint64_t points[POINTS];
    for (uint32_t i = 0; i < POINTS; i++)
        points[i] = arena_point_pack((struct point){(i + 1) * MILLISECOND, i % (LEAF + 1)});
    const struct mpi_event events[] = {{MILLISECOND, 100, EVENT_CALL, .subject = LEAF},
                                       {MILLISECOND, 8, EVENT_SEND, .tag = 1}};
    struct arena_stream stream = {.process = process,
                                  .number = number,
                                  .kind = number ? STREAM_GPU : STREAM_THREAD,
                                  .thread_count = !number,
                                  .name = "app",
                                  .samples = {POINTS},
                                  .blocked_context = LEAF};
    stream.values = COPY(arena, struct arena_values, .capacity = 2, .count = 2);
    for (uint32_t context = LEAF - 1; context <= LEAF; context++)
        COPY(arena, struct arena_value, .context = context, .changed = true, .amount = MILLISECOND);
    stream.timeline = ring(arena, points, POINTS, 0);
    stream.trace = ring(arena, points, 2, ring(arena, points + 2, POINTS - 2, 0));
    stream.events = ring(arena, events, G_N_ELEMENTS(events) * EVENT_WORDS, 0);
    const struct timed_record timed[] = {{MILLISECOND, 100, 1, TIMED_KERNEL, NAMED_LEAF, {8}},
                                         {0, SECOND, 2, TIMED_REGION, LEAF, {0}}};
    stream.timed = ring(arena, timed, G_N_ELEMENTS(timed) * TIMED_WORDS, 0);
    for (uint32_t kind = COUNTER_MPI; kind <= COUNTER_MEMBER && number == 0; kind++) {
        uint32_t key = kind == COUNTER_IO ? text(arena, "data") : 0;
        list(arena, &stream.counters,
             COPY(arena, struct arena_counter, .kind = kind, .context = LEAF, .key = key,
                  .amounts = {2, 1}));
    }
    uint32_t metric = arena_intern_metric(arena, "KERNELS", UNIT_EVENTS, METRIC_DEVICE);
    list(arena, &stream.counters,
         COPY(arena, struct arena_counter, .kind = COUNTER_METRIC, .context = NAMED_LEAF,
              .key = metric, .amounts = {3}));
    list(arena, &arena->header->streams, arena_copy(arena, &stream, sizeof stream));
}

static void invent(struct arena *arena)
{
    struct arena_header *header = arena->header;
    header->origin_monotonic -= 2 * SECOND;
    header->origin_epoch = SECOND;
    arena_offset program = text(arena, CASE "/app");
    arena_offset task =
        list(arena, &header->tasks,
             COPY(arena, struct session_task, {.end = SECOND, .command = program}, program));
    arena_offset process =
        list(arena, &header->processes,
             COPY(arena, struct arena_process, .task = task, .program = program));
    list(arena, &header->modules, COPY(arena, struct arena_module, .build_id_size = 4));
    text(arena, CASE "/app");
    arena_note(arena, "a note");
    for (uint32_t parent = ROOT_CONTEXT, count; parent < LEAF; parent++) {
        uint32_t id = arena_add_context(arena);
        arena_contexts(arena, &count)[id] = (struct arena_context){
            .frame = arena_frame(parent ? 1 : NAMED_MODULE, FRAME_MAIN_THREAD + parent),
            .parent = parent};
    }
    uint32_t count, named = arena_add_context(arena);
    arena_contexts(arena, &count)[named] = (struct arena_context){
        .frame = arena_intern_frame(arena, "kernel", "kernel.cu", 7), .parent = LEAF};
    for (uint32_t number = 0; number < STREAMS; number++)
        invent_stream(arena, process, number);
}

struct region {
    uint32_t *words;
    size_t size;
};

/* Half of the changes come late, after the first checkpoint. */
static void scribble(const struct region regions[2], struct cursor changes, bool is_late)
{
    for (const struct region *region = regions; region < regions + 2; region++)
        for (uint32_t *word = region->words; word < region->words + region->size / 4; word++) {
            uint8_t how = cursor_fixed(&changes, 1);
            uint32_t number = cursor_fixed(&changes, 4);
            const uint32_t results[] = {*word ^ number, *word + 8 * number, *word - 8 * number,
                                        number};
            if ((how >> 2 & 1) == is_late)
                *word = results[how & 3];
        }
}

/* The rounds of a writer while the tasks run. */
static void follow(struct arena *arena, const struct region regions[2], struct cursor changes)
{
    struct node_info info = {.rank_count = 1, .last_seen = SECOND};
    struct binaries binaries = {0};
    scribble(regions, changes, false);
    struct checkpoints *log = checkpoints_create(CASE "/running.phpc", arena, false, NULL);
    for (int round = 0; round < 2; round++) {
        binaries_open_new(&binaries, arena);
        proc_poll_update(arena);
        batch_script_main_program(arena);
        g_assert(checkpoints_write(log, CHECKPOINT_FULL, &info, &binaries, NULL));
        if (round == 0)
            scribble(regions, changes, true);
    }
    checkpoints_free(log);
    binaries_free(&binaries);
    g_assert(check_node(CASE, "running.phpc"));
}

bool fuzz_arena(void)
{
    struct session_control control = {
        .run = {.key = "fuzz", .node = "n", .rank_count = 1, .local_count = 1, .result = RESULT},
        .arrivals = 1,
        .umask = 022};
    struct node_session session = {.control = &control};
    struct arena *arena = &session.arena;
    struct arena_plan plan = {
        .events = {{"REALTIME", "REALTIME", SOURCE_WALL_CLOCK, .frequency = 300}},
        .event_count = 1,
        .trace = true,
        .adapters = (1 << ADAPTER_COUNT) - 1};
    int file = memfd_create("arena", 0);
    g_assert(arena_create(arena, file, ARENA_SIZE, &plan));
    close(file);
    g_mkdir_with_parents(CASE, 0777);
    invent(arena);

    uint32_t context_count;
    const struct region regions[] = {
        {(uint32_t *)arena->header, arena->header->heap.used},
        {(uint32_t *)arena_contexts(arena, &context_count), arena->header->tree.used}};
    g_assert(regions[0].size + regions[1].size <= SEED_SIZE / 5 * sizeof(uint32_t));
    size_t size = 0;
    g_autofree char *changes = case_read("scribbles", &size);
    follow(arena, regions, cursor_over(changes, size));
    g_assert(writer_flush_orphan(&session));
    for (int i = 0; i < 2; i++)
        munmap(regions[i].words, WINDOW_SIZE);

    if (!*control.result_dir)
        return false;
    g_assert(check_node(control.result_dir, "nodes/n.phpc"));
    g_autoptr(Database) db = reduce_result(control.result_dir);
    /* What would stop the reduction of this node would stop that of all others too. */
    AUTO_INPUT_NODE node = {0};
    g_assert(input_node_open(&node, control.result_dir, "nodes/n.phpc", NULL));
    g_assert(db || !node.tables->stream_count || !node.tables->metric_count);
    return db && db->stream_count == STREAMS;
}
