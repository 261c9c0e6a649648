/* Answers as people, scripts and the viewer read them. Each appends to `out`. */
#pragma once

#include "view/table.h"

/* Safe for a terminal, and no wider than `width`. */
void write_text(GString *out, const struct answer *answer, unsigned width);

/* RFC 4180, and safe for a spreadsheet. */
void write_csv(GString *out, const struct table *table);

/* {TABLE: [{COLUMN: VALUE}]}, but a record is one object. */
void write_json(GString *out, const struct answer *answer);

/* The Table type of web/answers.js, by name: the columns described once, and rows as arrays. */
void write_for_viewer(GString *out, const struct answer *answer);

/* In decimal, with at most `places` digits after the point. */
void write_decimal(GString *out, double number, unsigned places);
