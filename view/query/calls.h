/* The calls through which a program enters MPI, the OpenMP runtime, I/O or a wait. */
#pragma once

#include "view/query/query.h"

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
