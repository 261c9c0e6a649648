/* The sampled calls through which a program enters MPI, the OpenMP runtime, I/O or a wait. */
#pragma once

#include "view/query/query.h"

struct sampled_call {
    const char *call;
    uint32_t scope;   /* the line that makes the call, or else the loop or function */
    uint32_t context; /* the heaviest context of this call */
    uint64_t amount, heaviest;
};

/* Returns struct sampled_call, heaviest first. With `by_site` there is one for each call and call
 * site. Without, there is one for each call, which names its heaviest site. */
GArray *sampled_calls(const struct view_request *request, const struct metric_values *values,
                      enum activity activity, bool by_site);

/* "MPI_Allreduce from solve at solve.c:88" */
const char *sampled_call_phrase(const struct view_request *request,
                                const struct sampled_call *site);
