/* The answers that a snapshot's page carries with it. */
#pragma once

#include "common/util/error.h"
#include "view/query/profile.h"

/* Appends the answers, the most important first, while the page stays within its size limit. */
bool embed_answers(GString *page, struct profile *profile, bool with_sources, struct error *error);
