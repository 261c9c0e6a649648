/* Finds working threads that outnumber the cores to which their ranks are bound. */
#pragma once

#include "common/database/database.h"

struct oversubscription {
    double seconds; /* the blocked time that it explains, over all nodes */

    /* The rest describes the set of cores where it is worst. */
    const struct db_rank *rank; /* one that is bound to them; NULL if no cores are oversubscribed */
    uint32_t threads, cores;
    double use; /* the fraction of those cores' time that the threads had */
};

struct oversubscription oversubscription_find(const struct database *db);
