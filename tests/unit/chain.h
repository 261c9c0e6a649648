/* The measurements of one thread whose tree is a single chain, as only an import could have it. */
#pragma once

#include <glib.h>

#include "common/format/layout.h"
#include "common/format/nodefile_writer.h"

/* Which links have CHAIN_AMOUNT of which metrics. */
enum chain_samples { LAST_HAS_ALL, EACH_HAS_ALL, EACH_HAS_ITS_OWN };

/* From `main`, `depth` links lead down, which are `link` and `other_link` by turns. */
struct chain {
    struct node_name link, other_link;
    uint32_t depth, metrics;
    enum chain_samples samples;
    bool allocates; /* the last metrics are those of MEMLEAK */
};

enum { CHAIN_AMOUNT = 1000 * 1000, CHAIN_FIRST_LINK = 3 };

static inline void chain_put_metrics(struct node_writer *writer, const struct chain *chain,
                                     uint64_t end)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct metric *metrics = g_new(struct metric, chain->metrics);
    for (uint32_t i = 0; i < chain->metrics; i++) {
        uint32_t from_end = chain->metrics - 1 - i;
        char *name = chain->allocates && from_end < adapters[ADAPTER_HEAP].metric_count
                         ? g_strdup(adapters[ADAPTER_HEAP].metrics[from_end].name)
                         : g_strdup_printf("M%u", i);
        g_ptr_array_add(names, name);
        metrics[i] = (struct metric){.name = name, .asked_for = name};
    }
    struct node_info info = {.name = "n", .rank_count = 1, .last_seen = end, .complete = true};
    node_writer_info(writer, &info, metrics, chain->metrics);
}

static inline void chain_write(const struct chain *chain, const char *directory)
{
    enum { MAIN = NODE_FIRST_NAME, LINK, OTHER_LINK };
    g_autofree char *nodes = g_build_filename(directory, RESULT_NODES, NULL);
    g_autofree char *path = g_build_filename(nodes, "n" BLOCK_FILE_SUFFIX, NULL);
    g_mkdir_with_parents(nodes, 0777);
    struct node_writer *writer = node_writer_create(path, NULL);
    uint32_t count = CHAIN_FIRST_LINK + chain->depth;
    struct point last = {CHAIN_AMOUNT, count - 1};
    chain_put_metrics(writer, chain, last.time);
    node_writer_module(writer, 1, &(struct node_module){"/usr/lib64/libc.so.6", ""});
    node_writer_name(writer, MAIN, &(struct node_name){.name = "main", .kind = SCOPE_FUNCTION});
    node_writer_name(writer, LINK, &chain->link);
    node_writer_name(writer, OTHER_LINK, &chain->other_link);
    node_writer_task(writer, 0, &(struct node_task){.ended = true, .command = "chain"});
    node_writer_process(writer, 0, &(struct node_process){.program = "chain"});
    node_writer_stream(writer, &(struct node_stream){.thread_count = 1});

    g_autofree struct node_context *contexts = g_new0(struct node_context, count);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct value));
    contexts[1].address = FRAME_MAIN_THREAD;
    contexts[2] = (struct node_context){.parent = 1, .address = MAIN};
    for (uint32_t id = CHAIN_FIRST_LINK; id < count; id++) {
        contexts[id] =
            (struct node_context){.parent = id - 1, .address = id % 2 ? LINK : OTHER_LINK};
        for (uint32_t m = 0; m < chain->metrics; m++)
            if (chain->samples == EACH_HAS_ITS_OWN
                    ? m == id - CHAIN_FIRST_LINK
                    : chain->samples == EACH_HAS_ALL || id == last.context)
                g_array_append_vals(values, &(struct value){id, m, CHAIN_AMOUNT}, 1);
    }
    node_writer_contexts(writer, ROOT_CONTEXT, contexts, count);
    node_writer_values(writer, 0, (struct value *)values->data, values->len);
    node_writer_timeline(writer, 0, &last, 1);
    g_assert(node_writer_seal(writer, NULL));
    node_writer_free(writer);
}
