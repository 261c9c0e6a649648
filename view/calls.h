/* The calls through which a program enters MPI, the OpenMP runtime, I/O or a wait. */
#pragma once

#include "view/query.h"

struct call_site {
    const char *call;
    uint32_t scope;   /* the line that makes the call, or else the loop or function */
    uint32_t context; /* of the call, where it is heaviest */
    uint64_t amount, heaviest;
};

/* struct call_site, heaviest first. Unless `by_site`, there is one for each call, which names its
 * heaviest site. */
GArray *call_sites(const struct request *request, const struct amounts *amounts,
                   enum activity activity, bool by_site);

/* "MPI_Allreduce from solve at solve.c:88" */
const char *call_phrase(const struct request *request, const struct call_site *site);

/* For each rank, the amount in the MPI calls beneath `top`, added to `communication` or, for
 * MPI_Init and MPI_Finalize, to `set_up`. No node file is opened: a call so light that the database
 * has no row for it is divided evenly. */
bool mpi_by_rank(const struct request *request, const struct amounts *amounts, uint32_t top,
                 double *communication, double *set_up, GError **error);
