/* Answers as people, scripts and the viewer read them. Each appends to `out`. */
#pragma once

#include <stdio.h>

#include "view/render/table.h"

/* Safe for a terminal, and no wider than `width`. */
void write_text(GString *out, const struct answer *answer, unsigned width);

/* Unless `drain` is NULL, the next two move what has gathered to it as they go, and stop if that
 * fails. The end stays in `out`. */

/* RFC 4180, and safe for a spreadsheet. */
void write_csv(GString *out, FILE *drain, const struct table *table);

/* {TABLE: [{COLUMN: VALUE}]}, but a record is one object. */
void write_json(GString *out, FILE *drain, const struct answer *answer);

/* The Table type of web/answers.js, by name: the columns described once, and rows as arrays. */
void write_for_viewer(GString *out, const struct answer *answer);

/* In decimal, with at most `places` digits after the point. */
void write_decimal(GString *out, double number, unsigned places);
