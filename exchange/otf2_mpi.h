/* The communicators, messages and collectives of an OTF2 archive. Ranks that are not exported are
 * left out of the communicators, and so are the messages to and from them. */
#pragma once

#include <otf2/otf2.h>

#include "common/database/database.h"
#include "common/util/error.h"

/* `streams` are those that are exported, as uint32_t; NULL for all. */
struct otf2_mpi *otf2_mpi_new(struct database *db, const GArray *streams, struct error *error);
void otf2_mpi_free(struct otf2_mpi *mpi);
typedef struct otf2_mpi Otf2Mpi;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Otf2Mpi, otf2_mpi_free)

/* Takes a stream's events in order, with the function that each lies in. Returns whether it wrote
 * one. */
bool otf2_mpi_write(struct otf2_mpi *mpi, OTF2_EvtWriter *writer, const struct mpi_event *event,
                    const char *function, uint64_t time);

void otf2_mpi_define(struct otf2_mpi *mpi, OTF2_GlobalDefWriter *writer,
                     OTF2_StringRef (*string_of)(void *, const char *), void *strings);
