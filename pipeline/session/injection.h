/* How the collector gets into a task's program, and what it is told there. */
#pragma once

#include "common/format/arena.h"
#include "common/settings/settings.h"
#include "common/util/error.h"

/* What to add to the program's environment. */
struct injection {
    char preload[2 * PATH_MAX]; /* our libraries, for the start of LD_PRELOAD */
    char variable[PATH_MAX];    /* "NAME=VALUE", or "" */
};

/* Whether the collector is installed where the loader can be told of it. */
bool injection_is_possible(struct error *error);

void injection_prepare(struct injection *injection, const struct arena_plan *plan,
                       const char *program);

/* The settings that the collector needs. Its events are yet to be resolved and counted. */
struct arena_plan injection_plan(const struct settings *settings);
