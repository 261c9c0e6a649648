/* Reads what the database holds for each context, when it is first asked for. */
#include "common/database/database_private.h"

#include <math.h>
#include <string.h>

#include "common/util/error.h"

struct stored_spread {
    uint64_t minimum, maximum;       /* a maximum of 0: one has it all */
    uint32_t at_minimum, at_maximum; /* in the file's order */
    float deviation;
};

static void unlock(GRecMutex **lock)
{
    g_rec_mutex_unlock(*lock);
}
#define LOCK_FOR_SCOPE(db)                                                                         \
    __attribute__((cleanup(unlock))) GRecMutex *held = &(db)->private->lock;                       \
    g_rec_mutex_lock(held)

static uint32_t population(const struct database *db, enum spread_over over)
{
    return over == OVER_RANKS ? db->rank_count : db->stream_count;
}

static void *take_ownership(struct database *db, void *memory)
{
    g_ptr_array_add(db->private->owned, memory);
    return memory;
}

static bool read_numbers(struct database *db, enum database_block type, uint64_t key,
                         uint64_t *numbers, size_t count, struct error *error)
{
    AUTO_BUFFER payload = {0};
    struct cursor in;
    if (!database_block(db, type, key, &payload, &in, error))
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[i] = cursor_varint(&in);
    return database_check(db, &in, "amounts", error);
}

bool database_read_self(struct database *db, uint32_t metric, uint64_t *self, struct error *error)
{
    LOCK_FOR_SCOPE(db);
    for (uint32_t first = 0; first < db->context_count; first += DB_CHUNK)
        if (!read_numbers(db, DB_SELF, chunk_key(metric, first / DB_CHUNK), self + first,
                          MIN(DB_CHUNK, db->context_count - first), error))
            return false;
    return true;
}

const uint64_t *database_self(struct database *db, uint32_t metric, struct error *error)
{
    LOCK_FOR_SCOPE(db);
    struct metric_state *state = &db->private->metrics[metric];
    if (state->self)
        return state->self;
    g_autofree uint64_t *self = g_new(uint64_t, db->context_count);
    if (!database_read_self(db, metric, self, error))
        return NULL;
    return state->self = take_ownership(db, g_steal_pointer(&self));
}

const uint64_t *database_inclusive(struct database *db, uint32_t metric, struct error *error)
{
    LOCK_FOR_SCOPE(db);
    struct metric_state *state = &db->private->metrics[metric];
    if (state->inclusive || !database_self(db, metric, error))
        return state->inclusive;
    g_autofree uint64_t *inclusive = g_new(uint64_t, db->context_count);
    memcpy(inclusive, state->self, db->context_count * sizeof *inclusive);
    struct cursor sums = {.failed = !database_accumulate(inclusive, db->parent, db->context_count)};
    if (!database_check(db, &sums, "amounts", error))
        return NULL;
    return state->inclusive = take_ownership(db, g_steal_pointer(&inclusive));
}

const uint64_t *database_stream_totals(const struct database *db, uint32_t metric)
{
    return db->private->metrics[metric].stream_totals[0];
}

const uint64_t *database_stream_mpi(const struct database *db, uint32_t metric, unsigned part)
{
    return db->private->metrics[metric].stream_totals[part];
}

static bool find_slots(struct database *db, uint32_t metric, struct error *error)
{
    struct metric_state *state = &db->private->metrics[metric];
    if (state->slot_of)
        return true;
    if (!database_inclusive(db, metric, error))
        return false;
    state->slot_of = DATABASE_NEW(db, uint32_t, db->context_count);
    state->slot_count =
        database_number_slots(state->slot_of, state->inclusive, db->parent, db->context_count, 0);
    for (enum spread_over over = OVER_RANKS; over <= OVER_STREAMS; over++)
        state->spreads[over] =
            DATABASE_NEW(db, struct stored_spread *, chunks_for(state->slot_count, DB_CHUNK));
    return true;
}

static struct stored_spread *read_spreads(struct database *db, uint32_t metric,
                                          enum spread_over over, uint32_t chunk,
                                          struct error *error)
{
    AUTO_BUFFER payload = {0};
    struct cursor in;
    enum database_block type = over == OVER_RANKS ? DB_RANK_SPREAD : DB_STREAM_SPREAD;
    if (!database_block(db, type, chunk_key(metric, chunk), &payload, &in, error))
        return NULL;
    uint32_t count = MIN(DB_CHUNK, db->private->metrics[metric].slot_count - chunk * DB_CHUNK);
    g_autofree struct stored_spread *spreads = g_new0(struct stored_spread, count);
    struct stored_spread *end = spreads + count;
    for (struct stored_spread *at = spreads; at < end; at++)
        at->at_minimum = cursor_below(&in, population(db, over));
    for (struct stored_spread *at = spreads; at < end; at++)
        at->at_maximum = cursor_below(&in, population(db, over));
    for (struct stored_spread *at = spreads; at < end; at++)
        at->maximum = cursor_varint(&in);
    for (struct stored_spread *at = spreads; at < end; at++)
        at->minimum = at->maximum ? cursor_varint(&in) : 0;
    for (struct stored_spread *at = spreads; at < end; at++) {
        uint32_t bits = at->maximum ? cursor_fixed(&in, sizeof bits) : 0;
        memcpy(&at->deviation, &bits, sizeof bits);
        if (!isfinite(at->deviation))
            cursor_fail(&in);
    }
    if (!database_check(db, &in, "statistics", error))
        return NULL;
    return take_ownership(db, g_steal_pointer(&spreads));
}

bool database_spread(struct database *db, uint32_t metric, enum spread_over over, uint32_t context,
                     struct spread *spread, struct error *error)
{
    LOCK_FOR_SCOPE(db);
    struct metric_state *state = &db->private->metrics[metric];
    *spread = (struct spread){0};
    if (!find_slots(db, metric, error))
        return false;
    uint32_t slot = state->slot_of[context];
    if (slot == NO_SLOT)
        return true;
    struct stored_spread **chunk = &state->spreads[over][slot / DB_CHUNK];
    if (!*chunk && !(*chunk = read_spreads(db, metric, over, slot / DB_CHUNK, error)))
        return false;

    const struct stored_spread *stored = &(*chunk)[slot % DB_CHUNK];
    uint32_t count = population(db, over);
    spread->sum = state->inclusive[context];
    spread->mean = (double)spread->sum / count;
    spread->minimum = count == 1 ? spread->sum : stored->minimum;
    spread->maximum = stored->maximum ? stored->maximum : spread->sum;
    spread->deviation = stored->maximum ? stored->deviation : spread->mean * sqrt(count - 1);
    spread->at_minimum = db->private->index_at[over][stored->at_minimum];
    spread->at_maximum = db->private->index_at[over][stored->at_maximum];
    return true;
}

bool database_has_rank_row(struct database *db, uint32_t metric, uint32_t context)
{
    const uint64_t *inclusive = database_inclusive(db, metric, NULL);
    return inclusive &&
           (!inclusive[context] || inclusive[context] > db->private->metrics[metric].row_threshold);
}

/* In the file's order of ranks. */
static const uint64_t *stored_row(struct database *db, uint32_t metric, uint32_t context,
                                  struct error *error)
{
    LOCK_FOR_SCOPE(db);
    struct metric_state *state = &db->private->metrics[metric];
    uint32_t per_chunk = rows_in_chunk(db->rank_count);
    if (!state->row_of) {
        state->row_of = DATABASE_NEW(db, uint32_t, db->context_count);
        state->row_count = database_number_slots(state->row_of, state->inclusive, db->parent,
                                                 db->context_count, state->row_threshold);
        state->rows = DATABASE_NEW(db, uint64_t *, chunks_for(state->row_count, per_chunk));
    }
    uint32_t row = state->row_of[context], chunk = row / per_chunk;
    if (!state->rows[chunk]) {
        size_t cells =
            (size_t)MIN(per_chunk, state->row_count - chunk * per_chunk) * db->rank_count;
        g_autofree uint64_t *rows = g_new(uint64_t, cells + 1);
        if (!read_numbers(db, DB_RANK_ROWS, chunk_key(metric, chunk), rows, cells, error))
            return NULL;
        state->rows[chunk] = take_ownership(db, g_steal_pointer(&rows));
    }
    return state->rows[chunk] + (size_t)(row % per_chunk) * db->rank_count;
}

bool database_rank_row(struct database *db, uint32_t metric, uint32_t context, uint64_t *values,
                       struct error *error)
{
    const uint64_t *inclusive = database_inclusive(db, metric, error);
    if (!inclusive)
        return false;
    for (uint32_t r = 0; r < db->rank_count; r++)
        values[r] = 0;
    if (!inclusive[context])
        return true;
    if (!database_has_rank_row(db, metric, context))
        return error_set(error, ENODATA, "the database has no row of ranks for context %u",
                         context);
    const uint64_t *row = stored_row(db, metric, context, error);
    for (uint32_t at = 0; row && at < db->rank_count; at++)
        values[db->private->index_at[OVER_RANKS][at]] = row[at];
    return row;
}
