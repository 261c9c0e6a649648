/* pprof's profile: a protocol buffer, in gzip. Its varints and length-prefixed fields are those of
 * bytes.h, so it needs no library. */
#include <libdeflate.h>

#include "common/containers/intern.h"
#include "common/files/output.h"
#include "exchange/common/formats.h"
#include "exchange/common/stacks.h"
#include "view/query/depth.h"

/* The numbers of the fields of each message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FIRST,
    MAPPING_HAS_LAST = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, GZIP_LEVEL = 1 };

struct pprof {
    struct database *db;
    struct buffer out;
    uint64_t string_count;
    /* Its key is the location that it is inlined at or 0, its function's scope, and its line.
     * Its id is its number plus one. */
    struct intern_table *locations;
    uint32_t *location_of; /* for each context */
    uint32_t *caller_of;   /* for each context, the one that called its machine function */
    bool *has_sample;      /* for each context */
    bool *is_used;         /* for each location's id: whether a sample has it */
};

static void put_number(struct buffer *message, unsigned field, uint64_t number)
{
    buffer_put_varint(message, field << 3 | WIRE_VARINT);
    buffer_put_varint(message, number);
}

/* Empties `part`. */
static void put_part(struct buffer *message, unsigned field, struct buffer *part)
{
    buffer_put_varint(message, field << 3 | WIRE_LENGTH);
    buffer_put_record(message, part);
}

/* Returns its index. */
static uint64_t put_string(struct pprof *profile, const char *text)
{
    AUTO_BUFFER bytes = {0};
    buffer_put(&bytes, text, strlen(text));
    put_part(&profile->out, PROFILE_STRING, &bytes);
    return profile->string_count++;
}

/* pprof has only whole numbers, so a metric with a scale names that in its unit. */
static char *unit_name(const struct metric *metric)
{
    const char *unit = metric->unit == UNIT_NANOSECONDS ? "nanoseconds"
                       : metric->unit == UNIT_BYTES     ? "bytes"
                                                        : "count";
    return metric->scale > 0 ? g_strdup_printf(" x %g %s", metric->scale, unit) : g_strdup(unit);
}

static void put_header(struct pprof *profile, uint32_t default_metric)
{
    const struct database *db = profile->db;
    AUTO_BUFFER part = {0};
    put_string(profile, "");
    for (uint32_t i = 0; i < db->metric_count; i++) {
        const struct metric *metric = &db->metrics[i].metric;
        if (i == default_metric)
            put_number(&profile->out, PROFILE_DEFAULT_TYPE, profile->string_count);
        put_number(&part, TYPE_NAME, put_string(profile, metric->name));
        g_autofree char *unit = unit_name(metric);
        put_number(&part, TYPE_UNIT, put_string(profile, unit));
        put_part(&profile->out, PROFILE_SAMPLE_TYPE, &part);
    }
    put_number(&profile->out, PROFILE_TIME, db->start_epoch);
    put_number(&profile->out, PROFILE_DURATION, db->duration);
}

static void put_mapping(struct pprof *profile, uint32_t module)
{
    AUTO_BUFFER part = {0};
    put_number(&part, MAPPING_ID, module + 1);
    put_number(&part, MAPPING_FILE, put_string(profile, profile->db->modules[module].path));
    put_number(&part, MAPPING_BUILD_ID, put_string(profile, profile->db->modules[module].id));
    /* It has functions, files, lines and inlining, so pprof need not look for the binary. */
    for (unsigned field = MAPPING_HAS_FIRST; field <= MAPPING_HAS_LAST; field++)
        put_number(&part, field, true);
    put_part(&profile->out, PROFILE_MAPPING, &part);
}

/* pprof takes the first mapping for the program. */
static void put_mappings(struct pprof *profile)
{
    const struct database *db = profile->db;
    uint32_t program = 0;
    for (uint32_t module = 1; module < db->module_count && db->stream_count; module++)
        if (g_str_equal(db->modules[module].path, db->streams[0].program))
            program = module;
    for (uint32_t i = 0; i < db->module_count; i++)
        put_mapping(profile, (program + i) % db->module_count);
}

static void place_contexts(struct pprof *profile)
{
    const struct database *db = profile->db;
    for (uint32_t context = 1; context < db->context_count; context++) {
        uint32_t parent = db->parent[context], scope = db->scope_of[context];
        const struct scope *own = &db->scopes[scope].scope;
        struct intern_triple key = {0, scope, 0};
        profile->caller_of[context] = profile->caller_of[parent];
        if (parent == ROOT_CONTEXT || own->kind == SCOPE_FUNCTION) {
            profile->caller_of[context] = parent;
        } else if (own->kind == SCOPE_INLINE) {
            key.a = profile->location_of[parent];
        } else {
            key = *intern_triple_at(profile->locations, profile->location_of[parent] - 1);
            /* pprof looks for a line in its function's file. */
            key.c = db->scopes[scope].file == db->scopes[key.b].file ? own->line : 0;
        }
        profile->location_of[context] =
            1 + intern_add_triple(profile->locations, key.a, key.b, key.c);
    }
}

/* Returns how many frames the samples and their locations hold. */
static uint64_t mark_used(struct pprof *profile, uint64_t *const *selves)
{
    const struct database *db = profile->db;
    for (uint32_t metric = 0; metric < db->metric_count; metric++)
        for (uint32_t context = 0; context < db->context_count; context++)
            profile->has_sample[context] |= selves[metric][context] != 0;
    uint64_t frames = 0;
    g_autofree uint32_t *beneath = g_new0(uint32_t, db->context_count);
    for (uint32_t context = db->context_count; --context;) {
        uint32_t samples = beneath[context] + profile->has_sample[context];
        beneath[profile->caller_of[context]] += samples;
        profile->is_used[profile->location_of[context]] |= samples > 0;
        frames += samples;
    }
    g_autofree uint32_t *lines = g_new0(uint32_t, profile->locations->count + 1);
    for (uint32_t id = 1; id <= profile->locations->count; id++) {
        lines[id] = lines[intern_triple_at(profile->locations, id - 1)->a] + 1;
        frames += profile->is_used[id] ? lines[id] : 0;
    }
    return frames;
}

static void put_locations(struct pprof *profile)
{
    AUTO_BUFFER part = {0};
    AUTO_BUFFER line = {0};
    for (uint32_t id = 1; id <= profile->locations->count; id++) {
        if (!profile->is_used[id])
            continue;
        const struct intern_triple *key = NULL;
        put_number(&part, LOCATION_ID, id);
        for (uint32_t at = id; at; at = key->a) {
            key = intern_triple_at(profile->locations, at - 1);
            put_number(&line, LINE_FUNCTION, key->b + 1);
            put_number(&line, LINE_NUMBER, key->c);
            put_part(&part, LOCATION_LINE, &line);
        }
        put_number(&part, LOCATION_MAPPING, profile->db->scopes[key->b].module + 1);
        put_part(&profile->out, PROFILE_LOCATION, &part);
    }
}

static void put_functions(struct pprof *profile)
{
    const struct database *db = profile->db;
    uint64_t first_file = profile->string_count;
    for (uint32_t file = 0; file < db->file_count; file++)
        put_string(profile, db->files[file]);
    AUTO_BUFFER part = {0};
    for (uint32_t scope = 0; scope < db->scope_count; scope++) {
        const struct db_scope *own = &db->scopes[scope];
        if (own->scope.kind == SCOPE_LOOP || own->scope.kind == SCOPE_LINE)
            continue;
        put_number(&part, FUNCTION_ID, scope + 1);
        put_number(&part, FUNCTION_NAME, put_string(profile, own->scope.name));
        put_number(&part, FUNCTION_FILE, first_file + own->file);
        put_number(&part, FUNCTION_LINE, own->scope.line);
        put_part(&profile->out, PROFILE_FUNCTION, &part);
    }
}

static void put_samples(struct pprof *profile, uint64_t *const *selves)
{
    const struct database *db = profile->db;
    AUTO_BUFFER sample = {0};
    AUTO_BUFFER list = {0};
    for (uint32_t context = 0; context < db->context_count; context++) {
        if (!profile->has_sample[context])
            continue;
        for (uint32_t at = context; at != ROOT_CONTEXT; at = profile->caller_of[at])
            buffer_put_varint(&list, profile->location_of[at]);
        put_part(&sample, SAMPLE_LOCATIONS, &list);
        for (uint32_t metric = 0; metric < db->metric_count; metric++)
            buffer_put_varint(&list, selves[metric][context]);
        put_part(&sample, SAMPLE_VALUES, &list);
        put_part(&profile->out, PROFILE_SAMPLE, &sample);
    }
}

static bool write_gzip(const struct buffer *content, const char *path, struct error *error)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    AUTO_BUFFER packed = {.failed = content->failed || !compressor};
    if (!packed.failed &&
        buffer_reserve(&packed, libdeflate_gzip_compress_bound(compressor, content->size)))
        packed.size = libdeflate_gzip_compress(compressor, content->data, content->size,
                                               packed.data, packed.capacity);
    libdeflate_free_compressor(compressor);
    g_auto(Output) output;
    output_open(&output, path);
    output_put(&output, &packed);
    return output_close(&output, error);
}

bool export_write_pprof(struct database *db, const struct export_options *options, const char *path,
                        struct error *error)
{
    g_autoptr(GPtrArray) selves = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t metric = 0; metric < db->metric_count; metric++) {
        g_ptr_array_add(selves, export_self_values(db, options, metric, error));
        if (!selves->pdata[metric])
            return false;
    }
    g_autofree uint32_t *location_of = g_new0(uint32_t, db->context_count);
    g_autofree uint32_t *caller_of = g_new0(uint32_t, db->context_count);
    g_autofree bool *has_sample = g_new0(bool, db->context_count);
    g_autofree bool *is_used = g_new0(bool, db->context_count);
    g_auto(InternTable) locations = {0};
    struct pprof profile = {db,
                            .locations = &locations,
                            .location_of = location_of,
                            .caller_of = caller_of,
                            .has_sample = has_sample,
                            .is_used = is_used};
    place_contexts(&profile);
    if (!depth_check_paths(db, mark_used(&profile, (uint64_t **)selves->pdata), error))
        return false;
    put_header(&profile, options->metric);
    put_mappings(&profile);
    put_locations(&profile);
    put_functions(&profile);
    put_samples(&profile, (uint64_t **)selves->pdata);
    AUTO_BUFFER content = profile.out;
    return write_gzip(&content, path, error);
}
