/* Iterates over the streams of a database, node by node, on OpenMP's threads. */
#pragma once

#include "common/database/database.h"
#include "common/util/error.h"

struct stream_visit {
    struct node_reader *reader; /* of the stream's node */
    uint32_t stream;
    uint32_t position;      /* in the list */
    struct buffer *scratch; /* the thread's own */
    struct buffer *out; /* only in database_visit_in_order: empty, for what is to be delivered */
};
typedef bool stream_visitor(const struct stream_visit *visit, void *data, struct error *error);

/* `streams` are their indexes, as uint32_t; NULL for all. One thread visits all those of a node, in
 * the order of the list, and opens its file once. The first failure ends the walk. */
bool database_visit_streams(struct database *db, const GArray *streams, stream_visitor *visit,
                            void *data, struct error *error);

/* For writing a file: the threads share a node's streams too, in batches of `batch_size`. `deliver`
 * gets one stream at a time, in an order that depends on the database and the list alone, so that
 * only a batch for each thread is in memory. */
struct stream_delivery {
    bool (*deliver)(uint32_t stream, const struct buffer *out, void *data, struct error *error);
    uint32_t batch_size;
    int thread_count;
};
bool database_visit_in_order(struct database *db, const GArray *streams, stream_visitor *visit,
                             const struct stream_delivery *delivery, void *data,
                             struct error *error);
