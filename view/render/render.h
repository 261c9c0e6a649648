/* Answers as people, scripts and the viewer read them. Each appends to `out`. */
#pragma once

#include <stdio.h>

#include "view/render/table.h"

/* Safe for a terminal, and no wider than `width`. */
void render_text(GString *out, const struct answer *answer, unsigned width);

/* If `stream` is not NULL, the next two flush `out` to it whenever that has grown large, and
 * stop if that fails. The last part stays in `out`. */

/* RFC 4180, and safe for a spreadsheet. */
void render_csv(GString *out, FILE *stream, const struct table *table);

/* {TABLE: [{COLUMN: VALUE}]}, but a record is one object. */
void render_json(GString *out, FILE *stream, const struct answer *answer);

/* The Table type of web/answers.js, by name: the columns described once, and rows as arrays. */
void render_viewer_json(GString *out, const struct answer *answer);

/* In decimal, with at most `places` digits after the point. */
void render_decimal(GString *out, double number, unsigned places);
