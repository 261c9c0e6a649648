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

/* MPI_Init and MPI_Finalize, by such a name. */
bool mpi_call_is_setup(const char *call);

/* An enum mpi_part for each context, which the caller frees. Like activity_classify, it reads only
 * the modules, scopes, parent and scope_of, and their counts. */
enum mpi_part { OUTSIDE_MPI, IN_MPI_COMMUNICATION, IN_MPI_SETUP };
uint8_t *mpi_parts(const struct database *db);
