/* Opens a database: its tables and its tree. */
#include "common/database/database_private.h"

#include <string.h>
#include <sys/mman.h>

#include "common/format/layout.h"
#include "common/format/nodefile.h"
#include "common/util/error.h"

enum { MIN_CONTEXT_SIZE = 2, MIN_SCOPE_SIZE = 8, MIN_NODE_SIZE = 20 }; /* bytes */

/* A large array is filled at once, and its page faults would be a third of the time to open. */
static void prefer_huge_pages(char *memory, size_t size)
{
    const size_t huge_page = 2 << 20, before = -(uintptr_t)memory % huge_page;
    if (size >= before + huge_page)
        madvise(memory + before, (size - before) / huge_page * huge_page, MADV_HUGEPAGE);
}

void *database_allocate(struct database *db, size_t count, size_t size)
{
    void *memory = g_malloc0_n(MAX(count, 1), size);
    prefer_huge_pages(memory, count * size);
    g_ptr_array_add(db->private->owned, memory);
    return memory;
}

bool database_check(struct database *db, const struct cursor *cursor, const char *what,
                    struct error *error)
{
    return !cursor->failed ||
           error_set(error, EBADMSG, "%s is damaged in its %s; `profile-hpc prof` makes it again",
                     db->private->file.name, what);
}

bool database_block(struct database *db, enum database_block type, uint64_t key,
                    struct buffer *payload, struct cursor *cursor, struct error *error)
{
    const struct block *block = block_file_find(&db->private->file, type, key, NULL);
    *cursor = (struct cursor){.failed = true};
    if (!block)
        return database_check(db, cursor, "index", error);
    if (!block_file_read(&db->private->file, block, payload, error))
        return false;
    *cursor = cursor_over(payload->data, payload->size);
    return true;
}

const char *database_string(struct database *db, struct cursor *cursor)
{
    const char *text = cursor_string(cursor);
    if (!*text)
        return "";
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert(db->private->strings, valid ? valid : text);
}

/* Reads a count of entries that each take at least `size` bytes in blocks of `type`. It fails on
 * more than the file has room for, so a damaged count cannot cause a huge allocation. */
static uint32_t take_count(struct database *db, struct cursor *cursor, enum database_block type,
                           uint32_t size)
{
    /* One more, because the root context takes no bytes. */
    uint64_t room = block_file_room(&db->private->file, type) / size + 1;
    uint32_t count = cursor_below(cursor, MIN(room, DB_MAX_CONTEXTS) + 1);
    if (!count)
        cursor_fail(cursor);
    return count;
}

static bool read_run(struct database *db, struct error *error)
{
    AUTO_BUFFER payload = {0};
    struct cursor in;
    if (!database_block(db, DB_RUN, 0, &payload, &in, error))
        return false;
    db->run.inputs = cursor_fixed(&in, sizeof db->run.inputs);
    db->context_count = take_count(db, &in, DB_TREE, MIN_CONTEXT_SIZE);
    db->scope_count = take_count(db, &in, DB_SCOPES, MIN_SCOPE_SIZE);
    db->node_count = take_count(db, &in, DB_NODE, MIN_NODE_SIZE);
    db->start_epoch = cursor_varint(&in);
    db->run.expected_ranks = cursor_below(&in, UINT32_MAX);
    const char **texts[] = {&db->run.command,     &db->run.directory, &db->run.launcher,
                            &db->run.job,         &db->run.step,      &db->run.spec,
                            &db->run.environment, &db->run.warnings};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = database_string(db, &in);
    return database_check(db, &in, "description of the run", error);
}

typedef void (*record_reader)(struct database *db, uint32_t index, struct cursor *record);

static void read_records(struct database *db, struct cursor *in, uint32_t first, uint32_t end,
                         record_reader read)
{
    for (uint32_t i = first; i < end && !in->failed; i++) {
        struct cursor record = cursor_record(in);
        read(db, i, &record);
        if (record.failed)
            cursor_fail(in);
    }
}

static void read_metric(struct database *db, uint32_t index, struct cursor *record)
{
    struct metric *metric = &db->metrics[index].metric;
    metric->name = database_string(db, record);
    metric->asked_for = database_string(db, record);
    uint64_t unit = cursor_varint(record);
    metric->unit = unit <= UNIT_BYTES ? unit : UNIT_EVENTS;
    metric->period = cursor_varint(record);
    metric->frequency = cursor_varint(record);
    metric->scale = cursor_double(record);
    if (!scale_is_valid(metric->scale))
        cursor_fail(record);
    db->private->metrics[index].row_threshold = cursor_varint(record);
    metric->flags = cursor_left(record) ? cursor_varint(record) : 0;
    db->metrics[index].divisor = (cursor_left(record) ? cursor_varint(record) : 0) ?: 1;
}

static void read_module(struct database *db, uint32_t index, struct cursor *record)
{
    db->modules[index].path = database_string(db, record);
    db->modules[index].id = database_string(db, record);
}

static void read_file(struct database *db, uint32_t index, struct cursor *record)
{
    db->files[index] = database_string(db, record);
}

static void read_scope(struct database *db, uint32_t index, struct cursor *record)
{
    struct db_scope *entry = &db->scopes[index];
    struct scope *scope = &entry->scope;
    scope->kind = cursor_below(record, SCOPE_LINE + 1);
    scope->name = database_string(db, record);
    entry->file = cursor_below(record, db->file_count);
    scope->file = db->files[entry->file];
    scope->line = cursor_varint(record);
    entry->module = cursor_below(record, db->module_count);
    scope->address = cursor_varint(record);
    entry->function = index - cursor_below(record, index + 1);
    if ((scope->kind == SCOPE_ROOT) != (index == 0))
        cursor_fail(record);
    struct loop_facts *loop = &scope->loop;
    uint32_t *facts[] = {&loop->instructions, &loop->vector_bits, &loop->flop,
                         &loop->divisions,    &loop->loads,       &loop->stores,
                         &loop->bytes_loaded, &loop->bytes_stored};
    for (size_t i = 0; scope->kind == SCOPE_LOOP && i < G_N_ELEMENTS(facts); i++)
        *facts[i] = cursor_varint(record);
    scope->flags = cursor_left(record) ? cursor_varint(record) : scope_derive_flags(scope);
}

/* Starts on a table, which is a count and that many records. Returns 0 after an error. */
static uint32_t open_table(struct database *db, enum database_block type, uint32_t limit,
                           struct buffer *payload, struct cursor *in, struct error *error)
{
    if (!database_block(db, type, 0, payload, in, error))
        return 0;
    uint32_t count = cursor_below(in, MIN(cursor_left(in), limit + 1));
    if (!count)
        cursor_fail(in);
    database_check(db, in, "tables", error);
    return count;
}

static bool read_tables(struct database *db, struct error *error)
{
    AUTO_BUFFER payload = {0};
    struct cursor in;
    uint32_t max_metrics = MIN(NODE_MAX_METRICS, DB_MAX_CELLS / db->context_count);
    if (!(db->metric_count = open_table(db, DB_METRICS, max_metrics, &payload, &in, error)))
        return false;
    db->metrics = DATABASE_NEW(db, struct db_metric, db->metric_count);
    db->private->metrics = DATABASE_NEW(db, struct metric_state, db->metric_count);
    read_records(db, &in, 0, db->metric_count, read_metric);
    if (!database_check(db, &in, "metrics", error))
        return false;
    metrics_derive_flags(&db->metrics->metric, db->metric_count, sizeof *db->metrics);

    if (!(db->module_count = open_table(db, DB_MODULES, DB_MAX_CONTEXTS, &payload, &in, error)))
        return false;
    db->modules = DATABASE_NEW(db, struct db_module, db->module_count);
    read_records(db, &in, 0, db->module_count, read_module);

    if (!database_check(db, &in, "modules", error) ||
        !(db->file_count = open_table(db, DB_FILES, DB_MAX_CONTEXTS, &payload, &in, error)))
        return false;
    db->files = DATABASE_NEW(db, const char *, db->file_count);
    read_records(db, &in, 0, db->file_count, read_file);
    return database_check(db, &in, "files", error);
}

static bool read_scopes(struct database *db, struct error *error)
{
    AUTO_BUFFER payload = {0};
    db->scopes = DATABASE_NEW(db, struct db_scope, db->scope_count);
    for (uint32_t first = 0; first < db->scope_count; first += DB_CHUNK) {
        struct cursor in;
        if (!database_block(db, DB_SCOPES, first / DB_CHUNK, &payload, &in, error))
            return false;
        read_records(db, &in, first, MIN(first + DB_CHUNK, db->scope_count), read_scope);
        if (!database_check(db, &in, "scopes", error))
            return false;
    }
    return true;
}

/* A context is stored as the number of subtrees that end before it, so any tree is in preorder. */
static void read_contexts(struct database *db, struct cursor *in, uint32_t first, uint32_t end)
{
    for (uint32_t c = MAX(first, 1); c < end; c++) {
        uint32_t parent = c - 1;
        for (uint64_t ended = cursor_varint(in); ended; ended--) {
            if (parent == ROOT_CONTEXT) {
                cursor_fail(in);
                return;
            }
            db->subtree_end[parent] = c;
            parent = db->parent[parent];
        }
        db->parent[c] = parent;
        db->subtree_end[c] = db->context_count;
    }
    /* Copies can stay in registers, which the compiler dare not assume of `in` and `db`. */
    struct cursor scopes = *in;
    uint32_t *scope_of = db->scope_of, scope_count = db->scope_count;
    for (uint32_t c = MAX(first, 1), scope = scope_of[c - 1]; c < end; c++) {
        scope_of[c] = scope += cursor_change(&scopes);
        if (scope == 0 || scope >= scope_count)
            cursor_fail(&scopes);
    }
    *in = scopes;
}

static bool read_tree(struct database *db, struct error *error)
{
    AUTO_BUFFER payload = {0};
    db->parent = DATABASE_NEW(db, uint32_t, db->context_count);
    db->subtree_end = DATABASE_NEW(db, uint32_t, db->context_count);
    db->scope_of = DATABASE_NEW(db, uint32_t, db->context_count);
    db->to_frame = DATABASE_NEW(db, uint32_t, db->context_count);
    db->to_function = DATABASE_NEW(db, uint32_t, db->context_count);
    db->subtree_end[ROOT_CONTEXT] = db->context_count;
    for (uint32_t first = 0; first < db->context_count; first += DB_CHUNK) {
        struct cursor in;
        if (!database_block(db, DB_TREE, first / DB_CHUNK, &payload, &in, error))
            return false;
        read_contexts(db, &in, first, MIN(first + DB_CHUNK, db->context_count));
        if (!database_check(db, &in, "tree", error))
            return false;
    }
    return true;
}

static bool has_part(const struct result *result, const char *name, struct error *error)
{
    return result_has(result, name) ||
           error_set(error, ENOENT,
                     "%s is not finished: it has no %s; `profile-hpc finish` makes it",
                     result_path(result), name);
}

static bool open_file(struct database *db, struct error *error)
{
    struct database_private *private = db->private;
    if (!has_part(db->result, RESULT_DATABASE, error) ||
        !(private->bytes = result_read(db->result, RESULT_DATABASE, error)))
        return false;
    g_autofree char *name = g_build_filename(result_path(db->result), RESULT_DATABASE, NULL);
    size_t size;
    const void *data = g_bytes_get_data(private->bytes, &size);
    return block_file_open(&private->file, data, size, DATABASE_KIND, name, error);
}

struct database *database_open_without_manifest(const char *path, struct error *error)
{
    g_autoptr(Database) db = g_new0(struct database, 1);
    db->private = g_new0(struct database_private, 1);
    db->private->strings = g_string_chunk_new(1 << 16);
    db->private->owned = g_ptr_array_new_with_free_func(g_free);
    g_rec_mutex_init(&db->private->lock);
    bool ok = (db->result = result_open(path, error)) && open_file(db, error) &&
              read_run(db, error) && read_tables(db, error) && read_scopes(db, error) &&
              read_tree(db, error) && database_read_ranks(db, error);
    return ok ? g_steal_pointer(&db) : NULL;
}

bool database_open_to_replace(const char *path, struct database **db, struct error *error)
{
    struct error cause;
    *db = database_open_without_manifest(path, &cause);
    return *db || cause.code == ENOENT || cause.code == EBADMSG || cause.code == ESTALE ||
           error_copy(error, &cause);
}

struct database *database_open(const char *path, struct error *error)
{
    g_autoptr(Database) db = database_open_without_manifest(path, error);
    if (!db || !has_part(db->result, RESULT_MANIFEST, error))
        return NULL;
    g_autoptr(GBytes) bytes = result_read(db->result, RESULT_MANIFEST, error);
    if (!bytes)
        return NULL;
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    db->manifest = json_loadb(size ? text : "", size, 0, NULL);
    if (json_is_object(db->manifest))
        return g_steal_pointer(&db);
    error_set(error, EBADMSG,
              "%s/" RESULT_MANIFEST " is damaged; `profile-hpc prof` makes it again", path);
    return NULL;
}

const char *database_manifest_text(const struct database *db, const char *key)
{
    return json_string_value(json_object_get(db->manifest, key)) ?: "";
}

GBytes *database_bytes(const struct database *db)
{
    return db->private->bytes;
}

void database_close(struct database *db)
{
    if (!db)
        return;
    struct database_private *private = db->private;
    for (uint32_t n = 0; private->held_nodes && n < db->node_count; n++)
        g_bytes_unref(private->held_nodes[n]);
    block_file_close(&private->file);
    block_file_close(&private->sources);
    g_bytes_unref(private->bytes);
    g_bytes_unref(private->source_bytes);
    g_string_chunk_free(private->strings);
    g_ptr_array_unref(private->owned);
    g_rec_mutex_clear(&private->lock);
    g_free(private);
    json_decref(db->manifest);
    g_clear_pointer(&db->result, result_close);
    g_free(db);
}

bool database_is_complete(const struct database *db)
{
    for (uint32_t n = 0; n < db->node_count; n++)
        if (!db->nodes[n].complete)
            return false;
    return db->rank_count >= db->run.expected_ranks;
}
