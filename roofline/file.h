/* A result's roofline.json, which gets its roofs first and its loops later. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/util/error.h"

/* An empty one if the result has none yet. */
json_t *roofline_load(const char *directory);

/* Prints a sentence now, and keeps it for the readers of the view. */
void roofline_add_note(json_t *file, const char *sentence);

/* Also removes the result's page, so that `finish` makes the snapshot again. */
bool roofline_publish(const json_t *file, const char *directory, struct error *error);
