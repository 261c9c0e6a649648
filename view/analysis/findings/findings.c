#include "view/analysis/findings/findings.h"

#include <math.h>
#include <string.h>

enum severity { PROBLEM, REMARK, NOTE };

static const struct finding_kind {
    const char *name;
    finding_function *find;
    enum severity severity;
    double min_share; /* a healthy program stays below it */
    bool needs_time;
    const char *explains; /* kinds that are dropped if this one has half their share */
} kinds[] = {
    {"imbalance", find_imbalance, PROBLEM, 0.10, true, ""},
    {"communication", find_communication, PROBLEM, 0.20, true, ""},
    {"serial", find_serial_section, PROBLEM, 0.10, true, ""},
    {"barrier", find_unbalanced_region, PROBLEM, 0.10, true, ""},
    {"openmp", find_openmp_runtime, PROBLEM, 0.20, true, ""},
    {"io", find_io, PROBLEM, 0.10, true, ""},
    {"blocked", find_blocked, PROBLEM, 0.25, false, ""},
    {"system", find_system_time, PROBLEM, 0.20, false, ""},
    {"tiny_writes", find_tiny_writes, PROBLEM, 0.05, false, "io blocked system"},
    {"leak", find_leak, PROBLEM, 0.01, false, ""},
    {"never_freed", find_kept_memory, REMARK, 0.05, false, ""},
    {"hot_spot", find_hot_spot, NOTE, 0.10, false, ""},
};

struct ranked_finding {
    const struct finding_kind *kind;
    struct finding finding;
};

bool finding_is_significant(const struct analysis *analysis, double seconds, double whole)
{
    return seconds > 2 * sqrt(whole * analysis->seconds_per_sample) && seconds > 0.05;
}

static int by_severity(const void *a, const void *b)
{
    const struct ranked_finding *x = a, *y = b;
    if (x->kind->severity != y->kind->severity)
        return x->kind->severity < y->kind->severity ? -1 : 1;
    return (x->finding.share < y->finding.share) - (x->finding.share > y->finding.share);
}

static bool is_explained(const GArray *all, const struct ranked_finding *found)
{
    for (guint i = 0; i < all->len; i++) {
        const struct ranked_finding *other = &g_array_index(all, struct ranked_finding, i);
        if (strstr(other->kind->explains, found->kind->name) &&
            other->finding.share >= found->finding.share / 2)
            return true;
    }
    return false;
}

bool findings_add_table(const struct analysis *analysis, struct error *error)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct ranked_finding));
    for (const struct finding_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        struct ranked_finding found = {.kind = kind};
        if ((analysis->time || !kind->needs_time) && !kind->find(analysis, &found.finding, error))
            return false;
        if (found.finding.text && found.finding.share >= kind->min_share)
            g_array_append_val(all, found);
    }
    g_array_sort(all, by_severity);

    struct table *table =
        answer_table(analysis->request->answer, "findings", "Findings", TABLE_SENTENCES);
    TABLE_COLUMNS(table, COLUMN("kind", NULL, CELL_TEXT), COLUMN("severity", NULL, CELL_TEXT),
                  COLUMN("percent", NULL, CELL_NUMBER), COLUMN("text", "Finding", CELL_TEXT),
                  COLUMN("evidence", "Evidence", CELL_TEXT),
                  INTERNAL_COLUMN("context", NULL, CELL_INTEGER));
    for (guint i = 0; i < all->len; i++) {
        const struct ranked_finding *found = &g_array_index(all, struct ranked_finding, i);
        if (is_explained(all, found))
            continue;
        table_text(table, found->kind->name);
        table_text(table, found->kind->severity == PROBLEM ? "problem" : "note");
        table_number(table, 100 * found->finding.share);
        table_text(table, found->finding.text);
        table_text(table, found->finding.evidence);
        table_number(table, found->finding.context);
    }
    return true;
}
