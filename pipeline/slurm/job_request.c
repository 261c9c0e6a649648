#include "pipeline/slurm/job_request.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/util/error.h"
#include "pipeline/slurm/slurm_command.h"

enum { MAX_MINUTES = 120, MIN_MINUTES = 5, MAX_CPUS = 8, MAX_MEGABYTES = 32 << 10 };

/* A constraint can hold '|', so tabs separate the fields. */
#define RESOURCES_FORMAT                                                                           \
    "--Format=JobID:\t,TimeLimit:\t,TimeLeft:\t,tres-alloc:\t,Feature:\t,Reservation:\t,WCKey:\t," \
    "tres-per-node:\t,tres-per-job:\t,tres-per-task:\t,tres-per-socket:"
enum {
    ID,
    TIME_LIMIT,
    TIME_LEFT,
    ALLOCATED,
    CONSTRAINT,
    RESERVATION,
    WCKEY,
    PER_NODE,
    PER_JOB,
    PER_TASK,
    PER_SOCKET,
    FIELD_COUNT
};

/* sacctmgr's columns. Only a QOS has the last three. */
#define ASSOCIATION_FORMAT                                                                         \
    "format=MaxWall,MaxTRESMins,GrpTRESMins,GrpTRESRunMins,GrpWall,MaxTRES,MaxTRESPerNode,GrpTRES"
static const char QOS_FORMAT[] = ASSOCIATION_FORMAT ",MinTRES,MaxTRESPU,MaxTRESPA";
enum { MAX_WALL, FIRST_BUDGET, LAST_BUDGET = FIRST_BUDGET + 3, MIN_TRES = LAST_BUDGET + 4 };

/* What the limits leave to the finishing job, beyond what the profiled job had. */
struct limits {
    double minutes;
    bool restricts_memory;
    /* How many nodes, equipped as the job's were, satisfy MinTRES. 0 if no QOS has a minimum. */
    double min_nodes;
};

/* The job's fields in squeue's answer. Those without a value are "". */
static char **resources_in(const char *listing, const char *id)
{
    g_auto(GStrv) lines = g_strsplit(listing ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", FIELD_COUNT);
        if (g_strv_length(fields) < FIELD_COUNT || !g_str_equal(g_strstrip(fields[ID]), id))
            continue;
        for (char **field = fields; *field; field++)
            if (g_str_equal(g_strstrip(*field), "(null)") || g_str_equal(*field, "N/A"))
                **field = 0;
        return g_steal_pointer(&fields);
    }
    g_autofree char *tabs = g_strnfill(FIELD_COUNT - 1, '\t');
    return g_strsplit(tabs, "\t", FIELD_COUNT);
}

/* The rest of the word that starts with `key`, such as " MinNodes=", in a record of scontrol's. */
static char *value_in(const char *record, const char *key)
{
    const char *found = record ? strstr(record, key) : NULL;
    const char *value = found ? found + strlen(key) : "";
    return g_strndup(value, strcspn(value, " \n"));
}

/* Reads [[DAYS-]HOURS:]MINUTES:SECONDS. Infinite for a word such as UNLIMITED, and 0 for "". */
static double minutes_in(const char *text)
{
    if (!g_ascii_isdigit(*text))
        return *text ? INFINITY : 0;
    const char *dash = strchr(text, '-');
    double days = dash ? g_ascii_strtod(text, NULL) : 0, seconds = 0;
    g_auto(GStrv) parts = g_strsplit(dash ? dash + 1 : text, ":", 3);
    for (char **part = parts; *part; part++)
        seconds = 60 * seconds + (double)g_ascii_strtoull(*part, NULL, 10);
    return days * 24 * 60 + ceil(seconds / 60);
}

/* The amount of one resource in a list such as "cpu=8,mem=4G", where memory is in megabytes. */
static double amount_of(const char *list, const char *resource)
{
    static const char UNITS[] = "MGTP";
    g_autofree char *items = g_strconcat(",", list, NULL);
    g_autofree char *key = g_strconcat(",", resource, "=", NULL);
    const char *found = strstr(items, key);
    char *end;
    double amount = found ? g_ascii_strtod(found + strlen(key), &end) : 0;
    if (!(amount > 0 && amount < 1e15))
        return 0;
    const char *unit = *end ? strchr(UNITS, *end) : NULL;
    return unit ? ldexp(amount, 10 * (int)(unit - UNITS)) : amount;
}

static double nodes_for_minimums(const struct slurm_job *job, const char *allocated,
                                 const char *minimums)
{
    double nodes = 0;
    g_auto(GStrv) resources = g_strsplit(minimums, ",", -1);
    for (char **resource = resources; *resource; resource++) {
        (*resource)[strcspn(*resource, "=")] = 0;
        double had = amount_of(allocated, *resource), least = amount_of(minimums, *resource);
        if (least)
            nodes = MAX(nodes, had ? ceil(least * job->node_count / had) : job->node_count);
    }
    return nodes;
}

/* Takes the strictest of all, though Slurm lets some override others. If the limits are
 * unknown, or include a budget of minutes whose rest is unknown, nothing beyond the job's own time
 * is allowed. */
static struct limits limits_in(const char *listing, const struct slurm_job *job,
                               const char *allocated)
{
    if (!listing)
        return (struct limits){.restricts_memory = true};
    struct limits limits = {.minutes = MAX_MINUTES, .restricts_memory = strstr(listing, "mem=")};
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, "|", -1);
        for (int i = 0; columns[i]; i++) {
            if (i == MAX_WALL && *columns[i])
                limits.minutes = fmin(limits.minutes, minutes_in(columns[i]));
            else if (i >= FIRST_BUDGET && i <= LAST_BUDGET && *columns[i])
                limits.minutes = 0;
            else if (i == MIN_TRES)
                limits.min_nodes =
                    fmax(limits.min_nodes, nodes_for_minimums(job, allocated, columns[i]));
        }
    }
    return limits;
}

/* For how many minutes the reservation goes on after the job. 0 if there is none. */
static double reserved_minutes(const struct slurm_job *job, char **resources, const char *record)
{
    g_autofree char *text = value_in(record, " EndTime=");
    struct tm end = {.tm_isdst = -1};
    if (!strptime(text, "%Y-%m-%dT%H:%M:%S", &end))
        return 0;
    double left = job->running ? minutes_in(resources[TIME_LEFT]) : 0;
    /* A job without a time limit says nothing about when it ends. */
    return floor(difftime(mktime(&end), time(NULL)) / 60) - (isinf(left) ? 0 : left);
}

static void add_option(GPtrArray *argv, const char *option, const char *value)
{
    if (*value)
        g_ptr_array_add(argv, g_strconcat(option, value, NULL));
}

/* The job's own time limit is always allowed. */
static void add_time(GPtrArray *argv, const struct slurm_job *job, char **resources,
                     const struct job_facts *facts, double allowed)
{
    g_autofree char *of_partition = value_in(facts->partition, " MaxTime=");
    double own = minutes_in(resources[TIME_LIMIT]) ?: MIN_MINUTES;
    double minutes = fmin(fmax(own, fmin(allowed, minutes_in(of_partition))), MAX_MINUTES);
    /* Slurm holds a job for ever if its reservation ends before it has run. Elsewhere --time-min
     * does harm: the backfill scheduler may grant no more than that. */
    double reserved = reserved_minutes(job, resources, facts->reservation);
    if (reserved > MIN_MINUTES) {
        add_option(argv, "--reservation=", resources[RESERVATION]);
        minutes = fmin(minutes, reserved);
        if (reserved < 2 * MAX_MINUTES)
            g_ptr_array_add(argv, g_strdup_printf("--time-min=%.0f", fmin(minutes, MIN_MINUTES)));
    }
    g_ptr_array_add(argv, g_strdup_printf("--time=%.0f", minutes));
}

/* squeue writes "gres:gpu:2" or, since 23.02, "gres/gpu:2", where --gres takes "gpu:2". */
static void add_gres(GPtrArray *argv, const struct slurm_job *job, char **resources, bool in_full)
{
    g_autoptr(GString) gres = g_string_new(NULL);
    for (int field = PER_NODE; field <= PER_SOCKET && !gres->len; field++) {
        g_auto(GStrv) items = g_strsplit(resources[field], ",", -1);
        for (char **item = items; *item; item++) {
            if (!g_str_has_prefix(*item, "gres:") && !g_str_has_prefix(*item, "gres/"))
                continue;
            char *name = g_strdelimit(*item, "=", ':') + strlen("gres:"),
                 *last = strrchr(name, ':');
            g_string_append(gres, gres->len ? "," : "");
            if (field == PER_NODE) {
                g_string_append(gres, name);
                continue;
            }
            /* A count for the job, a task or a socket does not suit our layout. */
            if (last && !last[1 + strspn(last + 1, "0123456789")])
                *last = 0;
            double had = amount_of(resources[ALLOCATED], "gres/gpu") / job->node_count;
            g_string_append_printf(gres, "%s:%.0f", name, in_full ? MAX(floor(had), 1) : 1);
        }
    }
    add_option(argv, "--gres=", gres->str);
}

bool job_request_derive(GPtrArray *argv, const struct slurm_job *job, unsigned node_count,
                        const struct job_facts *facts, struct error *error)
{
    g_auto(GStrv) resources = resources_in(facts->resources, job->id);
    struct limits limits = limits_in(facts->limits, job, resources[ALLOCATED]);
    bool in_full = limits.min_nodes > 0;
    g_autofree char *partition_nodes = value_in(facts->partition, " MinNodes=");
    double least = fmax(limits.min_nodes, (double)g_ascii_strtoull(partition_nodes, NULL, 10));
    least = CLAMP(least, 1, job->node_count);
    if (least > JOB_REQUEST_MAX_NODES)
        return error_set(error, EOVERFLOW,
                         "a job to finish the result would need %.0f nodes to be allowed in this "
                         "partition and QOS",
                         least);
    g_ptr_array_add(argv, g_strdup_printf("--nodes=%.0f-%.0f", least, MAX(least, node_count)));

    /* No more on a node than the job had, so that the partition has such nodes. */
    unsigned cpus = MAX(job->cpu_count / job->node_count, 1);
    g_ptr_array_add(argv, g_strdup("--ntasks-per-node=1"));
    g_ptr_array_add(argv,
                    g_strdup_printf("--cpus-per-task=%u", in_full ? cpus : MIN(cpus, MAX_CPUS)));
    /* Otherwise the site's default applies, which can be a whole node's memory. */
    double megabytes = floor(amount_of(resources[ALLOCATED], "mem") / job->node_count);
    if (megabytes && (limits.restricts_memory || in_full))
        g_ptr_array_add(argv, g_strdup_printf("--mem=%.0fM",
                                              in_full ? megabytes : MIN(megabytes, MAX_MEGABYTES)));

    add_time(argv, job, resources, facts, limits.minutes);
    add_option(argv, "--account=", job->account);
    add_option(argv, "--partition=", job->partition);
    add_option(argv, "--qos=", job->qos);
    add_option(argv, "--constraint=", resources[CONSTRAINT]);
    /* A '*' marks the default key, which Slurm will choose again. */
    add_option(argv, "--wckey=", *resources[WCKEY] == '*' ? "" : resources[WCKEY]);
    add_gres(argv, job, resources, in_full);
    return true;
}

static char *show(const char *entity, const char *name)
{
    const char *argv[] = {"scontrol", "--all", "--oneliner", "show", entity, name, NULL};
    return *name ? slurm_command_run(argv, SLURM_COMMAND_TIMEOUT, NULL) : NULL;
}

/* `scontrol show assoc_mgr` would tell the same, but it can crash a slurmctld 22.05 that has no
 * accounting. */
static char *show_limits(const struct slurm_job *job, const char *partition)
{
    /* Where limits are enforced, every job has an account. */
    if (!*job->account)
        return g_strdup("");
    g_autofree char *user = g_strconcat("user=", g_get_user_name(), NULL);
    g_autofree char *account = g_strconcat("account=", job->account, NULL);
    g_autofree char *of_association =
        slurm_command_run((const char *[]){"sacctmgr", "-nP", "show", "assoc", user, account,
                                           ASSOCIATION_FORMAT, NULL},
                          SLURM_COMMAND_TIMEOUT, NULL);
    if (!of_association || !*of_association)
        return NULL;
    g_autofree char *partition_qos = value_in(partition, " QoS=");
    g_autofree char *names = g_strdup_printf("name=%s,%s", job->qos, partition_qos);
    g_autofree char *of_qos = slurm_command_run(
        (const char *[]){"sacctmgr", "-nP", "show", "qos", names, QOS_FORMAT, NULL},
        SLURM_COMMAND_TIMEOUT, NULL);
    return of_qos ? g_strconcat(of_association, of_qos, NULL) : NULL;
}

bool job_request_add(GPtrArray *argv, const struct slurm_job *job, unsigned node_count,
                     struct error *error)
{
    static const char FORMAT[] = RESOURCES_FORMAT;
    const char *squeue[] = {"squeue", "--noheader", "--states=all", "--jobs", job->id,
                            FORMAT,   NULL};
    g_autofree char *listing = slurm_command_run(squeue, SLURM_COMMAND_TIMEOUT, NULL);
    g_auto(GStrv) resources = resources_in(listing, job->id);
    g_autofree char *partition = show("partition", job->partition);
    g_autofree char *limits = show_limits(job, partition);
    g_autofree char *reservation = show("reservation", resources[RESERVATION]);
    return job_request_derive(argv, job, node_count,
                              &(struct job_facts){listing, partition, limits, reservation}, error);
}
