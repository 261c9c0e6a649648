/* The tree of an HPCToolkit database, named as our own results are. */
#include <inttypes.h>
#include <string.h>

#include "common/containers/intern.h"
#include "exchange/hpctoolkit/read.h"

/* The offsets of fields. Entries and contexts begin alike. */
enum { LIST_SIZE = 0, LIST_START = 8, CONTEXT_ID = 16, ENTRY_TYPE = 20, ENTRY_NAME = 24 };
enum { CONTEXT_FLAGS = 20, CONTEXT_RELATION, CONTEXT_TYPE, CONTEXT_WORDS, CONTEXT_PROPAGATION };
enum { FUNCTION_MODULE = 8, FUNCTION_ADDRESS = 16, FUNCTION_FILE = 24, FUNCTION_LINE = 32 };
enum { RECORD_PATH = 8 /* of a module or a file */ };

/* What names a context. All but the line and the address are offsets of records, or 0. */
struct context_source {
    enum scope_kind kind;
    uint64_t function, file, line, module, address;
};

/* A context whose children have yet to be read. */
struct pending {
    uint64_t record, module;
    uint32_t context;
};

struct tree_reader {
    struct ht_file *meta;
    struct ht_tree *tree;
    struct intern_table *names, *modules;
    GArray *pending;
};

static const char *keep(struct tree_reader *reader, char *text)
{
    const char *kept = g_string_chunk_insert_const(reader->tree->strings, text);
    g_free(text);
    return kept;
}

static uint32_t module_of(struct tree_reader *reader, uint64_t record)
{
    uint32_t module = intern_add_triple(reader->modules, record, 0, 0);
    if (module == reader->tree->modules->len) {
        uint64_t path = record ? ht_number(reader->meta, record + RECORD_PATH, 8) : 0;
        g_ptr_array_add(reader->tree->modules, (char *)(path ? ht_string(reader->meta, path) : ""));
    }
    return module;
}

/* HPCToolkit writes "[libmpi.so.40]" or "<unknown>" where it knows no file. */
static const char *file_of(struct tree_reader *reader, uint64_t record)
{
    struct ht_file *meta = reader->meta;
    const char *path = record ? ht_string(meta, ht_number(meta, record + RECORD_PATH, 8)) : "";
    if ((*path == '[' && g_str_has_suffix(path, "]")) || g_str_has_prefix(path, "<unknown"))
        return "";
    if (!*path || !(ht_number(meta, record, 4) & HT_FILE_IS_COPIED))
        return path;
    const char *original =
        g_str_has_prefix(path, HT_SOURCE_FOLDER "/") ? path + strlen(HT_SOURCE_FOLDER) : path;
    g_hash_table_insert(reader->tree->sources, (char *)original, (char *)path);
    return original;
}

/* Our views show the module in a column of its own, and know MPI's calls by their bare names. */
static const char *function_name(struct tree_reader *reader, const char *name, const char *module,
                                 uint64_t address)
{
    const char *slash = strrchr(module, '/'), *base = slash ? slash + 1 : module;
    if (*base && (!*name || g_str_has_prefix(name, "<unknown procedure>")))
        return keep(reader, g_strdup_printf("%s+0x%" PRIx64, base, address));
    g_autofree char *suffix = g_strconcat(" [", base, "]", NULL);
    if (g_str_has_suffix(name, suffix))
        return keep(reader, g_strndup(name, strlen(name) - strlen(suffix)));
    return *name ? name : "<unknown>";
}

static uint32_t name_of(struct tree_reader *reader, struct context_source place)
{
    struct ht_file *meta = reader->meta;
    uint32_t module = module_of(reader, place.module);
    uint32_t source = place.function ? 0 : place.line;
    uint32_t name =
        NODE_FIRST_NAME + intern_add_triple(reader->names,
                                            (place.function ?: place.file) << 8 | place.kind,
                                            (uint64_t)module << 32 | source, place.address);
    if (name < reader->tree->names->len)
        return name;
    struct node_name added = {"",           file_of(reader, place.file), 0, place.kind, module,
                              place.address};
    added.line = *added.file ? place.line : 0;
    if (place.kind == SCOPE_FUNCTION || place.kind == SCOPE_INLINE) {
        uint64_t text = place.function ? ht_number(meta, place.function, 8) : 0;
        added.name = function_name(reader, text ? ht_string(meta, text) : "",
                                   reader->tree->modules->pdata[module], place.address);
    }
    g_array_append_val(reader->tree->names, added);
    return name;
}

static enum scope_kind kind_of(struct ht_file *meta, uint64_t record)
{
    switch (ht_number(meta, record + CONTEXT_TYPE, 1)) {
    case HT_LOOP:
        return SCOPE_LOOP;
    case HT_LINE:
        return SCOPE_LINE;
    default:
        return ht_number(meta, record + CONTEXT_RELATION, 1) == HT_INLINED ? SCOPE_INLINE
                                                                           : SCOPE_FUNCTION;
    }
}

/* What has no module of its own, and is no call, lies in its parent's. */
static struct context_source read_place(struct ht_file *meta, uint64_t record,
                                        uint64_t parent_module)
{
    struct context_source place = {.kind = kind_of(meta, record)};
    uint64_t flags = ht_number(meta, record + CONTEXT_FLAGS, 1), word = record + HT_CONTEXT_SIZE;
    if (flags & HT_HAS_FUNCTION) {
        place.function = ht_number(meta, word, 8);
        place.module = ht_number(meta, place.function + FUNCTION_MODULE, 8);
        place.address = ht_number(meta, place.function + FUNCTION_ADDRESS, 8);
        place.file = ht_number(meta, place.function + FUNCTION_FILE, 8);
        place.line = ht_number(meta, place.function + FUNCTION_LINE, 4);
        word += 8;
    }
    if (flags & HT_HAS_LINE) {
        place.file = ht_number(meta, word, 8);
        place.line = ht_number(meta, word + 8, 4);
        word += 16;
    }
    if (flags & HT_HAS_ADDRESS) {
        place.module = ht_number(meta, word, 8);
        place.address = ht_number(meta, word + 8, 8);
        word += 16;
    }
    if (word > record + HT_CONTEXT_SIZE + 8 * ht_number(meta, record + CONTEXT_WORDS, 1))
        ht_damaged(meta, "a context lacks fields that its flags promise");
    if (!place.module && place.kind != SCOPE_FUNCTION)
        place.module = parent_module;
    return place;
}

/* Refusing an id twice also ends any cycle. */
static void add_context(struct tree_reader *reader, uint64_t record, struct ht_context context,
                        uint64_t module)
{
    struct ht_tree *tree = reader->tree;
    uint32_t id = ht_number(reader->meta, record + CONTEXT_ID, 4), index = tree->contexts->len;
    if (!id || !g_hash_table_insert(tree->by_id, GUINT_TO_POINTER(id), GUINT_TO_POINTER(index)))
        ht_damaged(reader->meta, "two contexts have one id");
    g_array_append_val(tree->contexts, context);
    g_array_append_val(reader->pending, ((struct pending){record, module, index}));
}

static void read_children(struct tree_reader *reader, struct pending parent)
{
    struct ht_file *meta = reader->meta;
    struct ht_array list = ht_array(meta, ht_number(meta, parent.record + LIST_START, 8),
                                    ht_number(meta, parent.record + LIST_SIZE, 8), 1, 1);
    uint64_t record = list.start, end = list.start + list.count;
    while (record < end && !meta->damage) {
        struct context_source place = read_place(meta, record, parent.module);
        struct ht_context context = {parent.context, name_of(reader, place),
                                     ht_number(meta, record + CONTEXT_PROPAGATION, 2)};
        const struct node_name *name =
            &g_array_index(reader->tree->names, struct node_name, context.name);
        if (name->kind == SCOPE_LINE && !*name->file)
            context.name = HT_NO_NAME;
        add_context(reader, record, context, place.module);
        record += HT_CONTEXT_SIZE + 8 * ht_number(meta, record + CONTEXT_WORDS, 1);
    }
    if (record != end)
        ht_damaged(meta, "a list of contexts ends inside one");
}

static enum named_frame entry_of(struct ht_file *meta, uint64_t record)
{
    switch (ht_number(meta, record + ENTRY_TYPE, 2)) {
    case HT_MAIN_THREAD:
        return FRAME_MAIN_THREAD;
    case HT_OTHER_THREAD:
        return FRAME_THREAD;
    default:
        return g_str_equal(ht_string(meta, ht_number(meta, record + ENTRY_NAME, 8)),
                           named_frame_name(FRAME_TOO_DEEP))
                   ? FRAME_TOO_DEEP
                   : FRAME_PARTIAL;
    }
}

void ht_read_tree(struct ht_file *meta, struct ht_tree *tree)
{
    *tree = (struct ht_tree){
        .contexts = g_array_set_size(g_array_new(false, true, sizeof(struct ht_context)), 1),
        .by_id = g_hash_table_new(NULL, NULL),
        .names =
            g_array_set_size(g_array_new(false, true, sizeof(struct node_name)), NODE_FIRST_NAME),
        .modules = g_ptr_array_new(),
        .sources = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(1 << 16),
    };
    g_auto(InternTable) names = {0};
    g_auto(InternTable) modules = {0};
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct pending));
    struct tree_reader reader = {meta, tree, &names, &modules, pending};
    module_of(&reader, 0);

    uint64_t header = ht_section(meta, HT_TREE);
    struct ht_array entries =
        ht_array(meta, ht_number(meta, header, 8), ht_number(meta, header + 8, 2),
                 ht_number(meta, header + 10, 1), HT_ENTRY_SIZE);
    for (uint64_t i = 0; i < entries.count; i++) {
        uint64_t record = ht_item(entries, i);
        add_context(&reader, record, (struct ht_context){.name = entry_of(meta, record)}, 0);
    }
    while (pending->len && !meta->damage) {
        struct pending parent = g_array_index(pending, struct pending, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        read_children(&reader, parent);
    }
}

void ht_tree_clear(struct ht_tree *tree)
{
    g_clear_pointer(&tree->contexts, g_array_unref);
    g_clear_pointer(&tree->by_id, g_hash_table_unref);
    g_clear_pointer(&tree->names, g_array_unref);
    g_clear_pointer(&tree->modules, g_ptr_array_unref);
    g_clear_pointer(&tree->sources, g_hash_table_unref);
    g_clear_pointer(&tree->strings, g_string_chunk_free);
}
