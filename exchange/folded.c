/* Folded stacks, for flame graphs: a line "main;solve;dot 1234" for each call path. */

#include "common/files/output.h"
#include "common/util/text.h"
#include "exchange/common/formats.h"
#include "exchange/common/stacks.h"
#include "view/query/depth.h"

/* The format has no way to quote its separators. */
static char *folded_name(const char *name)
{
    char *copy = g_strdelimit(g_strdup(name), ";", ':');
    text_sanitize(copy);
    return copy;
}

static void put_stack(const struct database *db, const struct stacks *stacks, uint32_t frame,
                      GPtrArray *names, GPtrArray *path, struct output *output)
{
    g_ptr_array_set_size(path, 0);
    for (; frame; frame = stacks->frames[frame].parent) {
        uint32_t scope = stacks->frames[frame].scope;
        if (!names->pdata[scope])
            names->pdata[scope] = folded_name(db->scopes[scope].scope.name);
        g_ptr_array_add(path, names->pdata[scope]);
    }
    if (!path->len)
        g_ptr_array_add(path, (char *)named_frame_name(FRAME_NOT_SAMPLED));
    for (guint i = path->len; i--;) {
        output_text(output, path->pdata[i]);
        output_text(output, i ? ";" : " ");
    }
}

bool export_write_folded(struct database *db, const struct export_options *options,
                         const char *path, struct error *error)
{
    g_autofree uint64_t *self = export_self_values(db, options, options->metric, error);
    if (!self)
        return false;
    g_auto(Stacks) stacks = stacks_new(db);
    g_autofree uint64_t *values = g_new0(uint64_t, stacks.frame_count);
    for (uint32_t context = 0; context < db->context_count; context++)
        values[stacks.frame_of[context]] += self[context];
    uint64_t frames = 0;
    for (uint32_t frame = 0; frame < stacks.frame_count; frame++)
        frames += values[frame] ? stacks.frames[frame].depth : 0;
    if (!depth_check_paths(db, frames, error))
        return false;

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) scratch = g_ptr_array_new();
    g_ptr_array_set_size(names, (int)db->scope_count);
    g_auto(Output) output;
    output_open(&output, path);
    for (uint32_t frame = 0; frame < stacks.frame_count && !output.error; frame++) {
        if (values[frame]) {
            put_stack(db, &stacks, frame, names, scratch, &output);
            output_number(&output, values[frame]);
            /* The product with the divisor may not fit in 64 bits. */
            for (uint64_t rest = db->metrics[options->metric].divisor; rest >= 10; rest /= 10)
                output_text(&output, "0");
            output_text(&output, "\n");
        }
    }
    return output_close(&output, error);
}
