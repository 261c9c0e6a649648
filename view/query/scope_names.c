#include "view/query/scope_names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "view/render/number_format.h"

const char *scope_location(const struct view_request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (!*at->scope.file)
        return basename(request->db->modules[at->module].path);
    if (!at->scope.line)
        return basename(at->scope.file);
    return answer_format(request->answer, "%s:%u", basename(at->scope.file), at->scope.line);
}

const char *scope_name(const struct view_request *request, uint32_t scope)
{
    const struct scope *at = &request->db->scopes[scope].scope;
    if (at->kind == SCOPE_LINE)
        return scope_location(request, scope);
    if (at->kind != SCOPE_LOOP)
        return at->name;
    if (!*at->file || !at->line)
        return at->address ? answer_format(request->answer, "loop at 0x%" PRIx64, at->address)
                           : "loop";
    return answer_format(request->answer, "loop at %s:%u", basename(at->file), at->line);
}

static const char *label_of(const struct view_request *request, uint32_t scope, const char *name)
{
    if (!is_frame(request->db->scopes[scope].scope.kind))
        return name;
    /* One call has several symbols: PMPI_Send, for Fortran MPI_SEND, and ompi_mpi_finalize. */
    bool is_mpi =
        g_str_has_prefix(name + (*name == 'P'), "MPI_") || strcmp(name, "ompi_mpi_finalize") == 0;
    char *shorter = is_mpi ? mpi_call_name(name) : format_short_name(name);
    return shorter ? answer_keep(request->answer, shorter) : name;
}

const char *scope_label(const struct view_request *request, uint32_t scope)
{
    return label_of(request, scope, scope_name(request, scope));
}

const char *scope_phrase(const struct view_request *request, uint32_t scope)
{
    const struct db_scope *at = &request->db->scopes[scope];
    if (at->scope.kind != SCOPE_LOOP)
        return scope_label(request, scope);
    if (!at->scope.line)
        return answer_format(request->answer, "a loop in %s", scope_label(request, at->function));
    return answer_format(request->answer, "the %s in %s", scope_name(request, scope),
                         scope_label(request, at->function));
}

const char *scope_caller_phrase(const struct view_request *request, uint32_t scope,
                                uint32_t context)
{
    const struct database *db = request->db;
    if (!scope_is_stripped(db, scope))
        return "";
    for (uint32_t at = context; at != ROOT_CONTEXT; at = db->parent[at])
        if (kind_at(db, at) == SCOPE_FUNCTION && !scope_is_stripped(db, db->scope_of[at]) &&
            scope_at(db, at)->module && !in_library(request->profile, at) &&
            !activity_is_runtime(request->profile->activity[at]) &&
            strcmp(scope_at(db, at)->scope.name, "_start") != 0)
            return answer_format(request->answer, " under %s",
                                 scope_label(request, db->scope_of[at]));
    return "";
}

void scope_columns_add(struct table *table, const char *title)
{
    TABLE_COLUMNS(table, COLUMN("kind", NULL, CELL_TEXT), COLUMN("name", NULL, CELL_TEXT),
                  COLUMN("function", NULL, CELL_TEXT), COLUMN("file", NULL, CELL_TEXT),
                  COLUMN("line", NULL, CELL_INTEGER), COLUMN("module", NULL, CELL_TEXT),
                  INTERNAL_COLUMN("is_stripped", NULL, CELL_INTEGER),
                  INTERNAL_COLUMN("label", title, CELL_TEXT));
}

void scope_columns_add_cells(struct table *table, const struct view_request *request,
                             uint32_t scope)
{
    static const char *const kinds[] = {
        [SCOPE_ROOT] = "root",     [SCOPE_ENTRY] = "entry", [SCOPE_FUNCTION] = "function",
        [SCOPE_INLINE] = "inline", [SCOPE_LOOP] = "loop",   [SCOPE_LINE] = "line"};
    const struct db_scope *at = &request->db->scopes[scope];
    const char *name = scope_name(request, scope), *label = label_of(request, scope, name);
    enum output_mode output_mode = request->query.output_mode;
    bool repeats_name = output_mode == OUTPUT_VIEWER && is_frame(at->scope.kind);
    table_text(table, kinds[at->scope.kind]);
    table_text(table, name);
    table_text(table, repeats_name ? "" : request->db->scopes[at->function].scope.name);
    table_text(table, at->scope.file);
    table_number(table, at->scope.line ? (double)at->scope.line : NAN);
    table_text(table, request->db->modules[at->module].path);
    table_number(table, scope_is_stripped(request->db, scope));
    if (output_mode == OUTPUT_TERMINAL && at->scope.kind == SCOPE_INLINE)
        label = answer_format(request->answer, "%s [inlined]", label);
    table_text(table, output_mode == OUTPUT_VIEWER && label == name ? "" : label);
}
