#include "view/query/depth.h"

#include "common/util/error.h"
#include "view/query/profile.h"

/* The collector keeps 1,000 calls, and as many again for each OpenMP region around them. `struct`
 * nests at most 512 inlined calls, each under a line, and 64 loops in a function. */
enum { MAX_CALLS = 16384, MAX_IN_FUNCTION = 4096 };

static bool is_too_deep(const struct database *db)
{
    g_autofree struct context_depth {
        uint16_t calls, in_function;
    } *depths = g_new0(struct context_depth, db->context_count);
    for (uint32_t context = 1; context < db->context_count; context++) {
        struct context_depth above = depths[db->parent[context]];
        depths[context] = kind_at(db, context) <= SCOPE_FUNCTION
                              ? (struct context_depth){above.calls + 1, 0}
                              : (struct context_depth){above.calls, above.in_function + 1};
        if (depths[context].calls > MAX_CALLS || depths[context].in_function > MAX_IN_FUNCTION)
            return true;
    }
    return false;
}

bool depth_check_paths(const struct database *db, uint64_t frames, struct error *error)
{
    return frames <= MAX_UNCHECKED_PATH_FRAMES || !is_too_deep(db) ||
           error_set(error, EOVERFLOW,
                     "%s is too deep to write out all these call paths: it nests over %d calls, or "
                     "%d scopes in one function; `report` and `diff` show a part with --depth or "
                     "--limit, and the export for hpctoolkit holds all",
                     result_path(db->result), MAX_CALLS, MAX_IN_FUNCTION);
}

static uint64_t column_frames(const struct table *table, guint column)
{
    int depths = table_find_column(table, "depth");
    g_autoptr(GArray) above = g_array_new(false, true, sizeof(uint32_t)); /* at each depth */
    uint64_t frames = 0;
    for (size_t row = 0; row < table_row_count(table); row++) {
        guint depth = (guint)table_cell(table, row, depths).number;
        g_array_set_size(above, depth + 1);
        uint32_t length =
            g_array_index(above, uint32_t, depth) + !!*table_cell(table, row, column).text;
        g_array_append_val(above, length);
        frames += length;
    }
    return frames;
}

uint64_t depth_count_path_frames(const struct answer *answer)
{
    uint64_t frames = 0;
    for (guint i = 0; i < answer->tables->len; i++) {
        const struct table *table = answer->tables->pdata[i];
        for (guint column = 0; column < table->columns->len; column++)
            frames += table_column(table, column)->is_path ? column_frames(table, column) : 0;
    }
    return frames;
}
