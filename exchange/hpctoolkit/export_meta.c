/* meta.db of an exported database: names, and the tree. */
#include "common/util/error.h"
#include "exchange/hpctoolkit/export.h"
#include "view/query/profile.h"

enum { LIST_HEADER_SIZE = 16 };

struct meta {
    const struct ht_export *export;
    const struct database *db;
    struct buffer file;
    /* Where each one's string lies, and then where its record does. */
    uint64_t *modules, *files, *scopes;
    uint64_t main_thread_name;
};

static bool is_function(const struct scope *scope)
{
    return scope->kind == SCOPE_FUNCTION || scope->kind == SCOPE_INLINE;
}

static enum ht_entry_type entry_type(const struct scope *entry)
{
    if (entry->flags & SCOPE_FLAG_MAIN_THREAD)
        return HT_MAIN_THREAD;
    return g_str_equal(entry->name, named_frame_name(FRAME_THREAD)) ? HT_OTHER_THREAD
                                                                    : HT_UNKNOWN_ENTRY;
}

static const char *entry_name(const struct scope *entry)
{
    if (entry_type(entry) == HT_OTHER_THREAD)
        return "application thread";
    return g_str_equal(entry->name, named_frame_name(FRAME_PARTIAL)) ? "unknown entry"
                                                                     : entry->name;
}

static void put_title(struct meta *meta)
{
    const char *name = database_manifest_text(meta->db, "program");
    g_autofree char *title = ht_ascii(*name ? name : "unknown program");
    uint64_t start = ht_begin_section(&meta->file);
    HT_PUT(&meta->file, "88", start + 16, start + 16 + strlen(title) + 1);
    ht_put_string(&meta->file, title);
    ht_put_string(&meta->file, "Exported by profile-hpc " PACKAGE_VERSION ".");
    ht_end_section(&meta->file, HT_TITLE, start);
}

static void put_kinds(struct buffer *file)
{
    static const char *const names[HT_KIND_COUNT] = {HT_KIND_NAMES};
    uint64_t start = ht_begin_section(file);
    HT_PUT(file, "81", start + LIST_HEADER_SIZE, HT_KIND_COUNT);
    uint64_t name = file->size + HT_KIND_COUNT * sizeof name;
    for (size_t i = 0; i < HT_KIND_COUNT; name += strlen(names[i++]) + 1)
        HT_PUT(file, "8", name);
    for (size_t i = 0; i < HT_KIND_COUNT; i++)
        ht_put_string(file, names[i]);
    ht_end_section(file, HT_KINDS, start);
}

static void put_strings(struct meta *meta)
{
    const struct database *db = meta->db;
    struct buffer *file = &meta->file;
    uint64_t start = ht_begin_section(file);
    meta->main_thread_name = ht_put_string(file, named_frame_name(FRAME_MAIN_THREAD));
    for (uint32_t i = 1; i < db->module_count; i++)
        meta->modules[i] = ht_put_string(file, db->modules[i].path);
    for (uint32_t i = 0; i < db->file_count; i++)
        meta->files[i] = ht_put_string(file, meta->export->copies[i]
                                                 ?: i ? db->files[i]
                                                      : HT_UNKNOWN_FILE);
    for (uint32_t i = 0; i < db->scope_count; i++) {
        const struct scope *scope = &db->scopes[i].scope;
        if (is_function(scope))
            meta->scopes[i] = ht_put_string(file, *scope->name ? scope->name : "<unknown>");
        else if (scope->kind == SCOPE_ENTRY)
            meta->scopes[i] = ht_put_string(file, entry_name(scope));
    }
    ht_end_section(file, HT_STRINGS, start);
}

static uint64_t begin_list(struct buffer *file, uint32_t count, uint32_t stride)
{
    uint64_t start = ht_begin_section(file);
    HT_PUT(file, "842", start + LIST_HEADER_SIZE, count, stride);
    return start;
}

/* Notes where a record is about to be put, and returns where its string lies. */
static uint64_t exchange(uint64_t *place, uint64_t record)
{
    uint64_t string = *place;
    *place = record;
    return string;
}

static void put_modules_and_files(struct meta *meta)
{
    const struct database *db = meta->db;
    struct buffer *file = &meta->file;
    uint64_t start = begin_list(file, db->module_count - 1, HT_MODULE_SIZE);
    for (uint32_t i = 1; i < db->module_count; i++)
        HT_PUT(file, "48", 0, exchange(&meta->modules[i], file->size));
    ht_end_section(file, HT_MODULES, start);

    start = begin_list(file, db->file_count, HT_FILE_SIZE);
    for (uint32_t i = 0; i < db->file_count; i++)
        HT_PUT(file, "48", meta->export->copies[i] ? HT_FILE_IS_COPIED : 0,
               exchange(&meta->files[i], file->size));
    ht_end_section(file, HT_FILES, start);
}

static void put_functions(struct meta *meta)
{
    const struct database *db = meta->db;
    struct buffer *file = &meta->file;
    uint32_t count = 0;
    for (uint32_t i = 0; i < db->scope_count; i++)
        count += is_function(&db->scopes[i].scope);
    uint64_t start = begin_list(file, count, HT_FUNCTION_SIZE);
    for (uint32_t i = 0; i < db->scope_count; i++) {
        const struct db_scope *own = &db->scopes[i];
        if (is_function(&own->scope))
            HT_PUT(file, "888844", exchange(&meta->scopes[i], file->size),
                   meta->modules[own->module], own->module ? own->scope.address : 0,
                   own->file ? meta->files[own->file] : 0, own->file ? own->scope.line : 0, 0);
    }
    ht_end_section(file, HT_FUNCTIONS, start);
}

static uint64_t word_count(const struct db_scope *own)
{
    if (is_function(&own->scope))
        return 1;
    return own->scope.kind == SCOPE_LOOP && own->module && own->scope.address ? 4 : 2;
}

static void put_context(struct meta *meta, uint32_t context, uint64_t list, uint64_t list_size)
{
    const struct db_scope *own = scope_at(meta->db, context);
    uint64_t words = word_count(own);
    if (is_function(&own->scope)) {
        HT_PUT(&meta->file, "884111128", list_size, list, context, HT_HAS_FUNCTION,
               own->scope.kind == SCOPE_INLINE ? HT_INLINED : HT_CALLED, HT_FUNCTION, words, 0,
               meta->scopes[meta->db->scope_of[context]]);
        return;
    }
    HT_PUT(&meta->file, "8841111284", list_size, list, context,
           words == 4 ? HT_HAS_LINE | HT_HAS_ADDRESS : HT_HAS_LINE, HT_NESTED,
           own->scope.kind == SCOPE_LOOP ? HT_LOOP : HT_LINE, words, 1, meta->files[own->file],
           own->scope.line);
    if (words == 4)
        HT_PUT(&meta->file, "88", meta->modules[own->module], own->scope.address);
}

/* The lists of children lie in the order of their parents. That of c is from lists[c] to
 * lists[c + 1]. */
static uint64_t *place_lists(const struct database *db, uint64_t start)
{
    uint64_t *lists = g_new0(uint64_t, db->context_count + 2);
    for (uint32_t context = 1; context < db->context_count; context++)
        if (db->parent[context] != ROOT_CONTEXT)
            lists[db->parent[context] + 1] +=
                HT_CONTEXT_SIZE + 8 * word_count(scope_at(db, context));
    lists[0] = start;
    for (uint32_t context = 0; context < db->context_count; context++)
        lists[context + 1] += lists[context];
    return lists;
}

static bool put_tree(struct meta *meta, struct error *error)
{
    const struct database *db = meta->db;
    uint64_t entry_count = 0, main_count = 0;
    for (uint32_t entry = 1; entry < db->context_count; entry = db->subtree_end[entry]) {
        entry_count++;
        main_count += entry_type(&scope_at(db, entry)->scope) == HT_MAIN_THREAD;
    }
    entry_count += !main_count;
    if (entry_count > INT16_MAX)
        return error_set(error, EOVERFLOW, "the result has more entry points than hpcviewer reads");

    uint64_t start = ht_begin_section(&meta->file);
    HT_PUT(&meta->file, "821", start + LIST_HEADER_SIZE, entry_count, HT_ENTRY_SIZE);
    g_autofree uint64_t *lists = place_lists(db, meta->file.size + entry_count * HT_ENTRY_SIZE);
    /* Hatchet needs a main thread, even an empty one. */
    if (!main_count)
        HT_PUT(&meta->file, "88428", 0, 0, db->context_count, HT_MAIN_THREAD,
               meta->main_thread_name);
    for (uint32_t parent = 0; parent < db->context_count; parent++) {
        for (uint32_t c = parent + 1; c < db->subtree_end[parent]; c = db->subtree_end[c]) {
            uint64_t size = lists[c + 1] - lists[c], list = size ? lists[c] : 0;
            if (parent == ROOT_CONTEXT)
                HT_PUT(&meta->file, "88428", size, list, c, entry_type(&scope_at(db, c)->scope),
                       meta->scopes[db->scope_of[c]]);
            else
                put_context(meta, c, list, size);
        }
    }
    ht_end_section(&meta->file, HT_TREE, start);
    return true;
}

bool ht_write_meta(const struct ht_export *export, struct error *error)
{
    const struct database *db = export->db;
    g_autofree uint64_t *modules = g_new0(uint64_t, db->module_count);
    g_autofree uint64_t *files = g_new0(uint64_t, db->file_count);
    g_autofree uint64_t *scopes = g_new0(uint64_t, db->scope_count);
    struct meta meta = {export, db, .modules = modules, .files = files, .scopes = scopes};
    ht_begin_file(&meta.file, HT_META);
    put_title(&meta);
    put_kinds(&meta.file);
    ht_put_metrics(export, &meta.file);
    put_strings(&meta);
    put_modules_and_files(&meta);
    put_functions(&meta);
    bool has_tree = put_tree(&meta, error);

    AUTO_BUFFER whole = meta.file;
    g_auto(Output) output;
    output_open_in(&output, export->directory, HT_META.name);
    output_seek(&output, whole.size);
    return has_tree && ht_end_file(&output, HT_META, &whole, error);
}
