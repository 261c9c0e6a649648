/* A run is one launch of a program, on all its nodes. It has one result. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* What a run's tasks on one node have in common. It is stored in shared memory, so it holds no
 * pointers. */
struct run {
    /* The same on all nodes, and unlike that of any other launch that runs at the same time. Job
     * ids and ports are reused later, so result_dir_claim also refuses a result that has all its
     * ranks. */
    char key[512];
    char launcher[16];
    char job[64], step[16];
    char node[HOST_NAME_MAX + 1];
    uint32_t rank_count;
    uint32_t local_count; /* tasks on this node; an upper bound unless is_local_count_exact */
    uint32_t node_count;  /* 0 if unknown */
    uint32_t first_rank;  /* the rank that started first on this node */
    bool is_local_count_exact;
    bool is_node_only; /* the launcher does not identify the run, so no other node shares the key */
    bool has_epilog;   /* srun will run `finish`, so no supervisor has to */
    bool is_script;    /* the one task is a batch script */
    bool is_named_by_user;
    char name[NAME_MAX];   /* of the result, if the user gives none */
    char result[PATH_MAX]; /* the directory, before any numbered suffix; "" if it has no path */
    char fallback_result[PATH_MAX]; /* in $HOME, for when `result` cannot be created; or "" */
};

/* Whether some of the run's ranks are on other nodes, or can be. */
static inline bool run_may_span_nodes(const struct run *run)
{
    return run->local_count < run->rank_count || !run->is_local_count_exact;
}
