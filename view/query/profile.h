/* A database with what the views derive from it. Safe on several threads. */
#pragma once

#include "common/database/activity.h"
#include "common/database/ancestor.h"
#include "view/render/table.h"

/* The members of key k are members[first[k]] up to members[first[k + 1]], in ascending order. */
struct grouping {
    uint32_t *first, *members;
};

static inline const uint32_t *group_begin(struct grouping grouping, uint32_t key)
{
    return grouping.members + grouping.first[key];
}

static inline const uint32_t *group_end(struct grouping grouping, uint32_t key)
{
    return group_begin(grouping, key + 1);
}

struct profile {
    struct database *db;

    struct grouping instances; /* each scope's contexts */
    struct grouping scopes_in_file;
    uint8_t *activity; /* enum activity, for each context */
    /* For each scope, what a pass over all contexts needs. This array is far smaller than
     * db->scopes, so it stays in the processor's cache. */
    struct scope_traits {
        uint8_t kind;   /* enum scope_kind */
        bool is_system; /* in the C library or the like */
    } * traits;

    /* The cache of metric_reader.c. */
    GMutex lock;
    struct metric_values **whole_run; /* for each metric; NULL until it has been read */
    GQueue recent_selections;         /* struct cached_selection, the latest first */
};

struct cached_selection {
    char *key;
    GPtrArray *values; /* struct metric_values */
};
void cached_selection_free(struct cached_selection *cached);

/* The database must outlive it. */
struct profile *profile_new(struct database *db);
void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

#define FOR_EACH_CHILD(child, db, context)                                                         \
    for (uint32_t child = (context) + 1; child < (db)->subtree_end[context];                       \
         child = (db)->subtree_end[child])

static inline const struct db_scope *scope_at(const struct database *db, uint32_t context)
{
    return &db->scopes[db->scope_of[context]];
}

static inline enum scope_kind kind_at(const struct database *db, uint32_t context)
{
    return scope_at(db, context)->scope.kind;
}

/* A frame is what a call path is made of: anything but a loop or a line. */
static inline bool is_frame(enum scope_kind kind)
{
    return kind != SCOPE_LOOP && kind != SCOPE_LINE;
}

static inline bool is_frame_at(const void *db, uint32_t context)
{
    return is_frame(kind_at(db, context));
}

/* The context itself if it is a frame, else the one around it. */
static inline uint32_t frame_of(const struct database *db, uint32_t context)
{
    return database_find_ancestor(db, db->to_frame, context, is_frame_at, db);
}

/* The activity of the scope's first context. The scope must have one. */
static inline enum activity scope_activity(const struct profile *profile, uint32_t scope)
{
    return profile->activity[*group_begin(profile->instances, scope)];
}

static inline bool is_system_code(const struct profile *profile, uint32_t context)
{
    return profile->traits[profile->db->scope_of[context]].is_system;
}

/* Whether a context computes in a system library, on its caller's behalf. */
static inline bool in_library(const struct profile *profile, uint32_t context)
{
    return profile->activity[context] == ACTIVITY_COMPUTATION && is_system_code(profile, context);
}

/* Whether a scope's function is known only by its address, as in a stripped binary. */
static inline bool scope_is_stripped(const struct database *db, uint32_t scope)
{
    return db->scopes[db->scopes[scope].function].scope.flags & SCOPE_FLAG_STRIPPED;
}

static inline double seconds_of(double nanoseconds)
{
    return nanoseconds / 1e9;
}

static inline bool metric_is_wall_clock(const struct database *db, uint32_t metric)
{
    return db->metrics[metric].metric.flags & METRIC_WALL_CLOCK;
}

static inline bool metric_is_counted(const struct database *db, uint32_t metric)
{
    return db->metrics[metric].metric.flags & METRIC_COUNTED;
}

/* Whether the viewer has columns for it. Columns for every counted metric would bury the rest. */
static inline bool metric_is_primary(const struct database *db, uint32_t metric)
{
    return !metric_is_counted(db, metric) || db->metrics[metric].metric.flags & METRIC_LEADING;
}

/* The metric whose samples make the timeline. */
uint32_t profile_timeline_metric(const struct database *db);
enum cell_type metric_type(const struct database *db, uint32_t metric);
/* A stored count as it is shown: in seconds, bytes or events. */
double metric_value(const struct database *db, uint32_t metric, double amount);
