/* The answers that a snapshot's page carries with it. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"

/* Appends them, the most needed first, for as long as the page stays within its size. */
bool embed_answers(GString *page, struct profile *profile, bool with_sources, struct error *error);
