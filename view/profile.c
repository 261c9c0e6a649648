#include "view/profile.h"

#include "view/amounts.h"

static void index_instances(struct profile *profile)
{
    const struct database *db = profile->db;
    /* Shifted by one while it is filled, so that each start ends up as the next one's. */
    uint32_t *first = g_new0(uint32_t, (size_t)db->scope_count + 2);
    for (uint32_t context = 0; context < db->context_count; context++)
        first[db->scope_of[context] + 2]++;
    for (uint32_t scope = 0; scope < db->scope_count; scope++)
        first[scope + 2] += first[scope + 1];
    profile->instances = g_new(uint32_t, db->context_count);
    for (uint32_t context = 0; context < db->context_count; context++)
        profile->instances[first[db->scope_of[context] + 1]++] = context;
    profile->first_instance = first;
}

struct profile *profile_new(struct database *db)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->db = db;
    g_mutex_init(&profile->lock);
    index_instances(profile);
    profile->activity = activity_classify(db);
    profile->is_system = g_new(bool, db->module_count);
    for (uint32_t module = 0; module < db->module_count; module++)
        profile->is_system[module] = is_system_library(db->modules[module].path);
    return profile;
}

void profile_free(struct profile *profile)
{
    while (profile->recent_amounts.length)
        amounts_release(g_queue_pop_head(&profile->recent_amounts));
    g_mutex_clear(&profile->lock);
    g_free(profile->first_instance);
    g_free(profile->instances);
    g_free(profile->activity);
    g_free(profile->is_system);
    g_free(profile);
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

const char *manifest_text(const struct database *db, const char *key)
{
    const char *text = json_string_value(json_object_get(db->manifest, key));
    return text ? text : "";
}
