/* Who started this task, and as part of which run, as the environment tells it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/settings/settings.h"

/* What the tasks of one run on one node have in common. Holds no pointers. */
struct run {
    /* The same on all nodes, and unlike that of any other launch that runs at the same time. Ids
     * can come again later, so result_dir_claim also refuses a result that has no room left. */
    char key[512];
    char launcher[16];
    char job[64], step[16];
    char node[HOST_NAME_MAX + 1];
    uint32_t rank_count;
    uint32_t local_count; /* of tasks on this node, or else the most that there can be */
    uint32_t node_count;  /* 0 if unknown */
    uint32_t first_rank;  /* the rank that came first on this node */
    bool is_local_count_exact;
    bool is_node_only; /* the launcher does not identify the run, so no other node shares the key */
    bool has_epilog;   /* srun will run `finish`, so no supervisor has to */
    bool is_script;    /* the one task is a batch script */
    bool is_named_by_user;
    char name[NAME_MAX];   /* of the result, if the user gives none */
    char result[PATH_MAX]; /* the directory, before any numbered suffix; "" if it has no path */
    char fallback_result[PATH_MAX]; /* for when that cannot be created; or "" */
};

struct launch {
    struct run run;
    uint32_t rank, local_rank;
};

/* `program` names the result, unless the launcher has a better name. */
void launch_describe(struct launch *launch, const struct settings *settings, const char *program);

/* Whether some of the run's ranks are on other nodes, or can be. */
static inline bool run_may_span_nodes(const struct run *run)
{
    return run->local_count < run->rank_count || !run->is_local_count_exact;
}

/* Names the result after another program, unless the user has named it. */
void result_name_after(struct run *run, const char *program);

/* The bytes that the job may use on this node, or 0 if that is not known. */
uint64_t memory_policy_job_limit(void);

/* local-dir may count against the job's memory, so the default local-size yields to --mem. */
void memory_policy_apply(struct settings *settings);
