/* The messages between the lanes of a timeline. */
#pragma once

#include "common/util/error.h"
#include "view/query/query.h"

/* A sample of the messages that are sent in a window, or just before it. */
struct arrows;
struct arrows *arrows_new(const struct database *db, size_t lanes, struct time_window window);
void arrows_free(struct arrows *arrows);
typedef struct arrows Arrows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arrows, arrows_free)

/* Reads one lane's sends. The reader must be narrowed to the window, and may be left wider. Safe
 * on several threads. */
bool arrows_start(struct arrows *arrows, const struct stream_visit *visit, struct error *error);

/* Finds where the messages arrive among the lanes' streams, and adds the table "messages". */
bool arrows_add_table(const struct view_request *request, struct arrows *arrows,
                      const GArray *streams, struct error *error);
