/* What a program was doing in each context, as told by the libraries and functions on its path. */
#pragma once

#include "common/database/database.h"

enum activity {
    ACTIVITY_COMPUTATION,
    ACTIVITY_MPI,
    ACTIVITY_OPENMP, /* in the runtime itself, which mostly means waiting */
    ACTIVITY_IO,
    ACTIVITY_BLOCKED, /* in a call that sleeps or waits */
    ACTIVITY_COUNT,
};

static inline bool activity_is_runtime(enum activity activity)
{
    return activity == ACTIVITY_MPI || activity == ACTIVITY_OPENMP;
}

extern const char *const activity_names[ACTIVITY_COUNT];

/* An enum activity for each context. The caller frees it. */
uint8_t *activity_classify(const struct database *db);

/* libc, libm and their like, which are not for the program's author to tune. */
bool activity_is_system_library(const char *path);

/* "MPI_Allreduce" for any of its C and Fortran symbols, which the caller frees; else NULL. */
char *mpi_call_name(const char *symbol);

/* Whether a name from mpi_call_name is MPI_Init, MPI_Init_thread or MPI_Finalize. */
bool mpi_call_is_setup(const char *call);

/* The part of a database that decides activities. The reduction has it before it has a database.
 * The fields are as in struct database. */
struct activity_tree {
    const struct db_module *modules;
    const struct db_scope *scopes;
    const uint32_t *parent, *scope_of;
    uint32_t module_count, scope_count, context_count;
};

enum mpi_part { OUTSIDE_MPI, IN_MPI_COMMUNICATION, IN_MPI_SETUP };

/* An enum mpi_part for each context. The caller frees it. */
uint8_t *activity_mpi_parts(const struct activity_tree *tree);
