#include "prof/manifest.h"

#include <inttypes.h>
#include <string.h>

#include "common/files/result.h"
#include "common/format/layout.h"
#include "common/util/clock.h"
#include "common/util/rangeset.h"

enum { MAX_LIST_LENGTH = 60, MAX_FAILURES_LISTED = 3 };

static void free_rangeset(void *set)
{
    rangeset_free(set);
    g_free(set);
}

/* Groups the ranks by a text. Returns an object from each text to its ranks, in order. */
static json_t *group_ranks(const struct database *db, char *(*key_of)(const struct db_rank *))
{
    json_t *groups = json_object();
    g_autoptr(GHashTable) ranks =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_rangeset);
    for (const struct db_rank *rank = db->ranks; rank < db->ranks + db->rank_count; rank++) {
        g_autofree char *key = key_of(rank);
        if (!g_hash_table_contains(ranks, key)) {
            g_hash_table_insert(ranks, g_strdup(key), g_new0(struct rangeset, 1));
            json_object_set_new(groups, key, json_null());
        }
        rangeset_add(g_hash_table_lookup(ranks, key), rank->rank, rank->rank);
    }
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        g_autofree char *list =
            rangeset_format(g_hash_table_lookup(ranks, json_object_iter_key(at)));
        json_object_iter_set_new(groups, at, json_string(list));
    }
    return groups;
}

static char *node_key(const struct db_rank *rank)
{
    return g_strdup_printf("%u", rank->node);
}

static char *binding_key(const struct db_rank *rank)
{
    return g_strdup(rank->binding);
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / (double)SECOND;
}

static json_t *describe_nodes(const struct database *db)
{
    json_auto_t *groups = group_ranks(db, node_key);
    json_t *nodes = json_array();
    for (uint32_t n = 0; n < db->node_count; n++) {
        const struct db_node *node = &db->nodes[n];
        g_autofree char *key = node_key(&(struct db_rank){.node = n});
        const char *ranks = json_string_value(json_object_get(groups, key));
        json_t *clock_error =
            node->clock_error == UINT64_MAX ? json_null() : json_real(seconds(node->clock_error));
        json_array_append_new(nodes,
                              json_pack("{ss ss ss sb so}", "name", node->name, "ranks",
                                        ranks ? ranks : "", "processor", node->processor,
                                        "complete", node->complete, "clock_error", clock_error));
    }
    return nodes;
}

static json_t *describe_binding(const struct database *db)
{
    json_auto_t *groups = group_ranks(db, binding_key);
    json_t *binding = json_array(), *ranks;
    const char *cpus;
    json_object_foreach(groups, cpus, ranks)
        json_array_append_new(binding, json_pack("{ss sO}", "cpus", cpus, "ranks", ranks));
    return binding;
}

/* db_rank_ending gives "exit 0" or "signal 9", which become a field's name and value. */
static json_t *describe_statuses(const struct database *db)
{
    json_auto_t *groups = group_ranks(db, db_rank_ending);
    json_t *statuses = json_array(), *ranks;
    const char *key;
    json_object_foreach(groups, key, ranks)
    {
        g_auto(GStrv) field = g_strsplit(key, " ", 2);
        json_t *value = field[1] ? json_integer(g_ascii_strtoll(field[1], NULL, 10)) : json_true();
        json_array_append_new(statuses, json_pack("{so sO}", field[0], value, "ranks", ranks));
    }
    return statuses;
}

/* Samples in each second of what a timer measures, or else of CPU time. */
static double achieved_rate(struct database *db, uint32_t metric)
{
    const struct metric *event = &db->metrics[metric].metric;
    const uint64_t *totals = database_stream_totals(db, metric);
    double time = 0;
    for (uint32_t s = 0; s < db->stream_count; s++)
        time += event->unit == UNIT_NANOSECONDS
                    ? (double)totals[s] * metric_step(event)
                    : seconds(db->streams[s].user_time + db->streams[s].system_time);
    return time > 1e-9 ? (double)db->metrics[metric].samples / time : 0;
}

static json_t *describe_events(struct database *db)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_EVENTS] = "events", [UNIT_BYTES] = "bytes"};
    json_t *events = json_array();
    for (uint32_t m = 0; m < db->metric_count; m++) {
        const struct metric *metric = &db->metrics[m].metric;
        json_t *event =
            json_pack("{ss ss ss sI sf}", "name", metric->name, "asked_for", metric->asked_for,
                      "unit", units[metric->unit], "samples", (json_int_t)db->metrics[m].samples,
                      "achieved_rate", achieved_rate(db, m));
        if (metric->frequency)
            json_object_set_new(event, "frequency", json_integer(metric->frequency));
        if (metric->period)
            json_object_set_new(event, "period", json_integer((json_int_t)metric->period));
        json_array_append_new(events, event);
    }
    return events;
}

static char *missing_ranks(const struct database *db)
{
    AUTO_RANGESET missing = {0};
    uint32_t next = 0;
    for (uint32_t r = 0; r <= db->rank_count && next < db->run.expected_ranks; r++) {
        uint32_t present = r < db->rank_count ? db->ranks[r].rank : UINT32_MAX;
        if (present > next)
            rangeset_add(&missing, next, MIN(present, db->run.expected_ranks) - 1);
        next = present + 1;
    }
    char *list = rangeset_format(&missing);
    if (!list)
        g_error("out of memory");
    return list;
}

/* Begins a sentence with "Rank 3" or "Ranks 0-3,8". Returns whether it is one. */
static bool begin_with_ranks(GString *text, const char *ranks)
{
    bool one = !strpbrk(ranks, ",-");
    const char *cut = strlen(ranks) > MAX_LIST_LENGTH ? strchr(ranks + MAX_LIST_LENGTH, ',') : NULL;
    g_string_append_printf(text, "%sRank%s %.*s%s", text->len ? " " : "", one ? "" : "s",
                           cut ? (int)(cut - ranks) : INT_MAX, ranks, cut ? ",..." : "");
    return one;
}

static void append_failures(GString *text, const json_t *statuses)
{
    size_t listed = 0;
    for (size_t i = 0; i < json_array_size(statuses) && listed < MAX_FAILURES_LISTED; i++) {
        const json_t *status = json_array_get(statuses, i);
        int signal = (int)json_integer_value(json_object_get(status, "signal"));
        int code = (int)json_integer_value(json_object_get(status, "exit"));
        if (!signal && !code)
            continue;
        listed++;
        bool one = begin_with_ranks(text, json_string_value(json_object_get(status, "ranks")));
        if (signal)
            g_string_append_printf(text, " %s killed by signal %d (%s).", one ? "was" : "were",
                                   signal, g_strsignal(signal));
        else
            g_string_append_printf(text, " exited with status %d.", code);
    }
}

static void append_lost_nodes(GString *text, const struct database *db)
{
    const struct db_node *earliest = NULL;
    uint32_t count = 0;
    for (const struct db_node *node = db->nodes; node < db->nodes + db->node_count; node++) {
        count += !node->complete;
        if (!node->complete && (!earliest || node->last_seen < earliest->last_seen))
            earliest = node;
    }
    if (!earliest)
        return;
    g_string_append_printf(text, "%sThe run was killed or lost on %s", text->len ? " " : "",
                           earliest->name);
    if (count > 1)
        g_string_append_printf(text, " and %u more node%s", count - 1, count > 2 ? "s" : "");
    g_string_append_printf(text,
                           ": what came after the last checkpoint there, at %.1f s, is missing.",
                           seconds(earliest->last_seen));
}

static json_t *describe_ending(const struct database *db, const json_t *statuses,
                               const char *missing, bool running)
{
    g_autoptr(GString) text = g_string_new("");
    if (running)
        g_string_printf(text,
                        "The run is still going, or has just been killed; this is its first "
                        "%.1f s.",
                        seconds(db->duration));
    append_failures(text, statuses);
    if (!running)
        append_lost_nodes(text, db);
    if (*missing) {
        bool one = begin_with_ranks(text, missing);
        g_string_append_printf(text, " %s no measurements%s.",
                               !running ? "left"
                               : one    ? "has"
                                        : "have",
                               running ? " yet" : "");
    }
    return json_string(text->str);
}

static json_t *describe_environment(const char *lines)
{
    json_t *environment = json_object();
    g_auto(GStrv) variables = g_strsplit(lines, "\n", -1);
    for (char **variable = variables; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (g_strv_length(parts) == 2)
            json_object_set_new(environment, parts[0], json_string(parts[1]));
    }
    return environment;
}

static json_t *describe_warnings(const char *lines)
{
    json_t *warnings = json_array();
    g_auto(GStrv) sentences = g_strsplit(lines, "\n", -1);
    for (char **sentence = sentences; *sentence; sentence++)
        if (**sentence)
            json_array_append_new(warnings, json_string(*sentence));
    return warnings;
}

/* The program of the first rank's busiest process, which need not be the one that was launched. */
static char *program_name(const struct database *db)
{
    if (db->stream_count && *db->streams[0].program)
        return g_path_get_basename(db->streams[0].program);
    g_autofree char *first_word = g_strndup(db->run.command, strcspn(db->run.command, " "));
    return *first_word ? g_path_get_basename(first_word) : g_strdup("");
}

static char *database_tag(const struct database *db)
{
    return g_strdup_printf("%016" PRIx64, db->run.inputs);
}

static json_t *describe(struct database *db, bool running)
{
    const struct db_run *run = &db->run;
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((int64_t)(db->start_epoch / SECOND));
    g_autofree char *start = g_date_time_format(date, "%Y-%m-%dT%H:%M:%SZ");
    g_autofree char *program = program_name(db), *tag = database_tag(db);
    g_autofree char *missing = missing_ranks(db);
    json_int_t threads = 0;
    for (uint32_t s = 0; s < db->stream_count; s++)
        threads += db->streams[s].thread_count;
    json_t *statuses = describe_statuses(db);

    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"format_version", json_integer(FORMAT_VERSION)},
        {"profile_hpc", json_string(PACKAGE_VERSION)},
        {"inputs", json_string(tag)},
        {"program", json_string(program)},
        {"command", json_string(run->command)},
        {"directory", json_string(run->directory)},
        {"launcher", json_string(run->launcher)},
        {"job", json_string(run->job)},
        {"step", json_string(run->step)},
        {"spec", json_string(run->spec)},
        {"start", json_string(db->start_epoch ? start : "")},
        {"seconds", json_real(seconds(db->duration))},
        {"ranks", json_integer(MAX(run->expected_ranks, db->rank_count))},
        {"missing_ranks", json_string(missing)},
        {"threads", json_integer(threads)},
        {"nodes", describe_nodes(db)},
        {"binding", describe_binding(db)},
        {"events", describe_events(db)},
        {"running", json_boolean(running)},
        {"exit_statuses", statuses},
        {"ending", describe_ending(db, statuses, missing, running)},
        {"environment", describe_environment(run->environment)},
        {"warnings", describe_warnings(run->warnings)},
    };
    json_t *manifest = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(manifest, fields[i].name, fields[i].value);
    return manifest;
}

char *manifest_dump(const json_t *manifest)
{
    g_autofree char *json = json_dumps(manifest, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    return g_strconcat(json, "\n", NULL);
}

struct database *manifest_write(const char *directory, bool running, struct error *error)
{
    g_autoptr(Database) db = database_open_without_manifest(directory, error);
    if (!db)
        return NULL;
    db->manifest = describe(db, running);
    g_autofree char *text = manifest_dump(db->manifest);
    bool ok = result_publish_file(directory, RESULT_MANIFEST, text, strlen(text), error);
    return ok ? g_steal_pointer(&db) : NULL;
}

bool manifest_is_current(const struct database *db)
{
    g_autofree char *tag = database_tag(db);
    return g_str_equal(database_manifest_text(db, "inputs"), tag) &&
           !json_is_true(json_object_get(db->manifest, "running"));
}
