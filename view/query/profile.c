#include "view/query/profile.h"

#include "view/query/metric_values.h"

static struct grouping group_by(const uint32_t *keys, uint32_t count, uint32_t key_count)
{
    /* A counting sort. While `members` is filled, first[k + 1] is the next free position for key
     * k, so it ends up as the start of key k + 1. */
    uint32_t *first = g_new0(uint32_t, (size_t)key_count + 2), *members = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        first[keys[i] + 2]++;
    for (uint32_t key = 0; key < key_count; key++)
        first[key + 2] += first[key + 1];
    for (uint32_t i = 0; i < count; i++)
        members[first[keys[i] + 1]++] = i;
    return (struct grouping){first, members};
}

struct profile *profile_new(struct database *db)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->db = db;
    g_mutex_init(&profile->lock);
    profile->whole_run = g_new0(struct metric_values *, db->metric_count);
    profile->instances = group_by(db->scope_of, db->context_count, db->scope_count);
    g_autofree uint32_t *file_of = g_new(uint32_t, db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        file_of[scope] = db->scopes[scope].file;
    profile->scopes_in_file = group_by(file_of, db->scope_count, db->file_count);
    profile->activity = activity_classify(db);
    g_autofree bool *is_system = g_new(bool, db->module_count);
    for (uint32_t module = 0; module < db->module_count; module++)
        is_system[module] = activity_is_system_library(db->modules[module].path);
    profile->traits = g_new(struct scope_traits, db->scope_count);
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        profile->traits[scope] = (struct scope_traits){db->scopes[scope].scope.kind,
                                                       is_system[db->scopes[scope].module]};
    return profile;
}

void cached_selection_free(struct cached_selection *cached)
{
    g_ptr_array_unref(cached->values);
    g_free(cached->key);
    g_free(cached);
}

void profile_free(struct profile *profile)
{
    while (profile->recent_selections.length)
        cached_selection_free(g_queue_pop_head(&profile->recent_selections));
    for (uint32_t metric = 0; metric < profile->db->metric_count; metric++)
        g_clear_pointer(&profile->whole_run[metric], metric_values_unref);
    g_free(profile->whole_run);
    g_mutex_clear(&profile->lock);
    g_free(profile->instances.first);
    g_free(profile->instances.members);
    g_free(profile->scopes_in_file.first);
    g_free(profile->scopes_in_file.members);
    g_free(profile->activity);
    g_free(profile->traits);
    g_free(profile);
}

uint32_t profile_timeline_metric(const struct database *db)
{
    for (uint32_t i = 0; i < db->metric_count; i++)
        if (db->metrics[i].metric.flags & METRIC_TIMELINE)
            return i;
    return 0;
}

enum cell_type metric_type(const struct database *db, uint32_t metric)
{
    enum metric_unit unit = db->metrics[metric].metric.unit;
    return unit == UNIT_NANOSECONDS ? CELL_SECONDS : unit == UNIT_BYTES ? CELL_BYTES : CELL_COUNT;
}

double metric_value(const struct database *db, uint32_t metric, double amount)
{
    return amount * metric_step(&db->metrics[metric].metric);
}
