/* A tree of frames: an intern table whose keys are struct node_context. So it finds a child by its
 * parent and its frame, and numbers the contexts in order of insertion. */
#pragma once

#include "common/containers/intern.h"
#include "common/format/nodefile.h"

#define NO_CONTEXT INTERN_ABSENT

_Static_assert(sizeof(struct node_context) == 16, "a key must have no padding");

/* Returns the number of the context, after adding it if it is new. */
static inline uint32_t frames_add(struct intern_table *frames, struct node_context context)
{
    return intern_add(frames, &context, sizeof context);
}

/* The number of the context, or NO_CONTEXT. */
static inline uint32_t frames_find(const struct intern_table *frames, struct node_context context)
{
    return intern_find(frames, &context, sizeof context);
}

static inline const struct node_context *frames_at(const struct intern_table *frames,
                                                   uint32_t context)
{
    return (const struct node_context *)frames->keys + context;
}

/* A tree that has only the root. The caller frees it with intern_clear. */
static inline struct intern_table frames_new(void)
{
    struct intern_table frames = {0};
    frames_add(&frames, (struct node_context){0});
    return frames;
}
