#include "common/files/blocks.h"

#include "common/util/error.h"
#include "common/util/mapping.h"

struct block_writer *blocks_create(const char *path, uint32_t kind, const struct readers *readers,
                                   struct error *error)
{
    return block_writer_create_for(readers, path, kind, error);
}

bool blocks_seal(struct block_writer *writer, struct error *error)
{
    return mapping_check(error) && block_writer_seal(writer, error);
}

void blocks_put_series(struct block_writer *writer, struct series series)
{
#pragma omp parallel for ordered schedule(dynamic) if (series.count > series.chunk_size)
    for (size_t first = 0; first < series.count; first += series.chunk_size) {
        AUTO_BUFFER payload = {0};
        AUTO_BUFFER block = {0};
        series.encode(&payload, series.data, first, MIN(first + series.chunk_size, series.count));
        block_encode(&block, series.type, series.key + first / series.chunk_size * series.key_step,
                     payload.data, payload.size);
        if (payload.failed || block.failed)
            g_error("out of memory");
#pragma omp ordered
        block_writer_put_encoded(writer, block.data, block.size);
    }
}
