/* An OTF2 archive, for Vampir: a location for each stream, which enters and leaves a region for
 * each function on its sampled stacks. */
#include <otf2/otf2.h>

#include "common/database/activity.h"
#include "common/util/clock.h"
#include "common/util/error.h"
#include "exchange/common/formats.h"
#include "exchange/common/stacks.h"
#include "exchange/otf2_mpi.h"

/* libotf2 clears a whole chunk for each location, and a definition must fit in one. */
enum { CHUNK_SIZE = OTF2_CHUNK_SIZE_MIN, MAX_STRING = CHUNK_SIZE / 4 };

#define UNWRITTEN UINT64_MAX

struct archive_writer {
    const struct database *db;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    uint64_t *event_counts; /* for each stream */
    uint32_t *region_of;    /* for each scope, its region plus one, or 0 */
    GArray *regions;        /* the scope of each */
    GHashTable *strings;    /* to their references */
    struct otf2_mpi *mpi;
    uint64_t end;
    char *problem; /* the first error that libotf2 reported */
};

static OTF2_ErrorCode note_problem(void *state, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    struct archive_writer *writer = state;
    if (code > OTF2_SUCCESS && !writer->problem)
        writer->problem = g_strdup(OTF2_Error_GetDescription(code));
    return code;
}

static bool check(const struct archive_writer *writer, struct error *error)
{
    return !writer->problem ||
           error_set(error, EIO, "cannot write the OTF2 archive: %s", writer->problem);
}

static OTF2_FlushType always_flush(void *state, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)state, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

static OTF2_RegionRef region_of(struct archive_writer *writer, uint32_t scope)
{
    if (!writer->region_of[scope])
        writer->region_of[scope] = g_array_append_val(writer->regions, scope)->len;
    return writer->region_of[scope] - 1;
}

/* Pipit sorts events by time and loses the order of equals, so each comes a nanosecond later. */
static uint64_t stamp(uint64_t *earliest, uint64_t time)
{
    time = MAX(time, *earliest);
    *earliest = time + 1;
    return time;
}

/* One location's events, as they are written. */
struct track {
    const struct archive_writer *writer;
    OTF2_EvtWriter *events;
    uint64_t earliest, count;
    const struct mpi_event *message, *messages_end;
};

/* Writes the messages that come before an event, and returns its time. A send lies just inside the
 * start of its call, and a receive just inside the end. `function` is the one that the event
 * leaves. */
static uint64_t reach(struct track *track, uint64_t time, const char *function)
{
    for (; track->message < track->messages_end &&
           track->message->time +
                   (track->message->kind == EVENT_SEND || track->message->kind == EVENT_GIVE) <=
               time;
         track->message++) {
        if (otf2_mpi_write(track->writer->mpi, track->events, track->message, function,
                           MAX(track->message->time, track->earliest))) {
            stamp(&track->earliest, track->message->time);
            track->count++;
        }
    }
    track->count++;
    return stamp(&track->earliest, time);
}

static bool put_events(void *state, const struct sliced_stream *sliced, struct error *error)
{
    struct archive_writer *writer = state;
    const struct slice *slices = sliced->slices;
    size_t count = sliced->slice_count;
    uint32_t stream = sliced->index;
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(writer->archive, stream);
    struct track track = {writer, events, .message = sliced->messages,
                          .messages_end = sliced->messages + sliced->message_count};
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (size_t i = 0; i <= count && !writer->problem; i++) {
        while (open->len > (i < count ? slices[i].depth : 0)) {
            const struct slice *left = g_ptr_array_remove_index(open, open->len - 1);
            OTF2_EvtWriter_Leave(
                events, NULL, reach(&track, left->end, writer->db->scopes[left->scope].scope.name),
                region_of(writer, left->scope));
        }
        if (i < count) {
            OTF2_EvtWriter_Enter(events, NULL, reach(&track, slices[i].start, ""),
                                 region_of(writer, slices[i].scope));
            g_ptr_array_add(open, (gpointer)&slices[i]);
        }
    }
    OTF2_Archive_CloseEvtWriter(writer->archive, events);
    /* Readers expect a file of local definitions, even an empty one. */
    OTF2_Archive_CloseDefWriter(writer->archive,
                                OTF2_Archive_GetDefWriter(writer->archive, stream));
    writer->end = MAX(writer->end, track.earliest);
    writer->event_counts[stream] = track.count;
    return check(writer, error);
}

static OTF2_StringRef string_of(struct archive_writer *writer, const char *text)
{
    gpointer found;
    if (g_hash_table_lookup_extended(writer->strings, text, NULL, &found))
        return GPOINTER_TO_UINT(found);
    OTF2_StringRef reference = g_hash_table_size(writer->strings);
    g_hash_table_insert(writer->strings, g_strdup(text), GUINT_TO_POINTER(reference));
    g_autofree char *fitting = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_STRING));
    OTF2_GlobalDefWriter_WriteString(writer->definitions, reference, fitting);
    return reference;
}

static void define_system(struct archive_writer *writer)
{
    const struct database *db = writer->db;
    OTF2_StringRef machine = string_of(writer, "machine"), node_class = string_of(writer, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(writer->definitions, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer->definitions, 0,
                                                   OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t node = 0; node < db->node_count; node++) {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(
            writer->definitions, node + 1, string_of(writer, db->nodes[node].name), node_class, 0);
        OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer->definitions, node + 1,
                                                       OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
}

/* A rank's own group, or with `creator` the group of its streams on GPUs. */
static OTF2_LocationGroupRef define_group(struct archive_writer *writer, const struct db_rank *rank,
                                          OTF2_LocationGroupRef creator, uint32_t *group_count)
{
    bool is_gpu = creator != OTF2_UNDEFINED_LOCATION_GROUP;
    g_autofree char *name = g_strdup_printf(is_gpu ? "GPU of rank %u" : "rank %u", rank->rank);
    OTF2_GlobalDefWriter_WriteLocationGroup(
        writer->definitions, *group_count, string_of(writer, name),
        is_gpu ? OTF2_LOCATION_GROUP_TYPE_ACCELERATOR : OTF2_LOCATION_GROUP_TYPE_PROCESS,
        rank->node + 1, creator);
    return (*group_count)++;
}

static void define_locations(struct archive_writer *writer, const struct db_rank *rank,
                             uint32_t *group_count)
{
    const OTF2_LocationGroupRef none = OTF2_UNDEFINED_LOCATION_GROUP;
    OTF2_LocationGroupRef process = none, gpu = none;
    for (uint32_t i = rank->first_stream; i < rank->first_stream + rank->stream_count; i++) {
        if (writer->event_counts[i] == UNWRITTEN)
            continue;
        bool is_gpu = writer->db->streams[i].kind == STREAM_GPU;
        if (process == none)
            process = define_group(writer, rank, none, group_count);
        if (is_gpu && gpu == none)
            gpu = define_group(writer, rank, process, group_count);
        g_autofree char *title = export_stream_title(&writer->db->streams[i]);
        OTF2_GlobalDefWriter_WriteLocation(writer->definitions, i, string_of(writer, title),
                                           is_gpu ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                                                  : OTF2_LOCATION_TYPE_CPU_THREAD,
                                           writer->event_counts[i], is_gpu ? gpu : process);
    }
}

/* Vampir groups and colours regions by their paradigm. */
static OTF2_Paradigm *find_paradigms(const struct database *db)
{
    static const OTF2_Paradigm of_activity[ACTIVITY_COUNT] = {
        [ACTIVITY_MPI] = OTF2_PARADIGM_MPI, [ACTIVITY_OPENMP] = OTF2_PARADIGM_OPENMP};
    g_autofree uint8_t *activities = activity_classify(db);
    OTF2_Paradigm *paradigms = g_new0(OTF2_Paradigm, db->scope_count);
    for (uint32_t context = 0; context < db->context_count; context++) {
        OTF2_Paradigm *known = &paradigms[db->scope_of[context]];
        OTF2_Paradigm here = of_activity[activities[context]] ?: OTF2_PARADIGM_SAMPLING;
        /* memcpy is not MPI's merely because MPI calls it too. */
        *known = !*known || *known == here ? here : OTF2_PARADIGM_SAMPLING;
    }
    return paradigms;
}

static void define_regions(struct archive_writer *writer)
{
    g_autofree OTF2_Paradigm *paradigms = find_paradigms(writer->db);
    for (uint32_t region = 0; region < writer->regions->len; region++) {
        uint32_t scope = g_array_index(writer->regions, uint32_t, region);
        const struct db_scope *own = &writer->db->scopes[scope];
        g_autofree char *mpi_name = mpi_call_name(own->scope.name);
        OTF2_StringRef name = string_of(writer, mpi_name ?: own->scope.name);
        OTF2_StringRef symbol = string_of(writer, own->scope.name);
        OTF2_StringRef module = string_of(writer, writer->db->modules[own->module].path);
        OTF2_StringRef file = string_of(writer, own->scope.file);
        OTF2_GlobalDefWriter_WriteRegion(
            writer->definitions, region, name, symbol, module,
            own->scope.kind == SCOPE_ENTRY ? OTF2_REGION_ROLE_ARTIFICIAL
                                           : OTF2_REGION_ROLE_FUNCTION,
            paradigms[scope], OTF2_REGION_FLAG_NONE, file, own->scope.line, 0);
    }
}

static OTF2_StringRef name_for_mpi(void *writer, const char *text)
{
    return string_of(writer, text);
}

static void define_all(struct archive_writer *writer)
{
    const struct database *db = writer->db;
    writer->definitions = OTF2_Archive_GetGlobalDefWriter(writer->archive);
    OTF2_GlobalDefWriter_WriteClockProperties(writer->definitions, SECOND, 0,
                                              MAX(writer->end, db->duration),
                                              db->start_epoch ?: OTF2_UNDEFINED_TIMESTAMP);
    string_of(writer, "");
    define_system(writer);
    uint32_t group_count = 0;
    for (uint32_t rank = 0; rank < db->rank_count; rank++)
        define_locations(writer, &db->ranks[rank], &group_count);
    define_regions(writer);
    otf2_mpi_define(writer->mpi, writer->definitions, name_for_mpi, writer);
}

static bool fill_archive(struct archive_writer *writer, struct database *db,
                         const struct export_options *options, struct error *error)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    OTF2_Archive_SetFlushCallbacks(writer->archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(writer->archive);
    OTF2_Archive_SetCreator(writer->archive, "profile-hpc " PACKAGE_VERSION);
    OTF2_Archive_OpenEvtFiles(writer->archive);
    OTF2_Archive_OpenDefFiles(writer->archive);
    if (!check(writer, error) || !export_walk_slices(db, options, put_events, writer, error))
        return false;
    OTF2_Archive_CloseEvtFiles(writer->archive);
    OTF2_Archive_CloseDefFiles(writer->archive);
    define_all(writer);
    return true;
}

bool export_write_otf2(struct database *db, const struct export_options *options, const char *path,
                       struct error *error)
{
    g_autofree uint64_t *event_counts = g_new(uint64_t, db->stream_count + 1);
    for (uint32_t stream = 0; stream < db->stream_count; stream++)
        event_counts[stream] = UNWRITTEN;
    g_autofree uint32_t *regions_by_scope = g_new0(uint32_t, db->scope_count);
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Otf2Mpi) mpi = otf2_mpi_new(db, options->streams, error);
    if (!mpi)
        return false;
    struct archive_writer writer = {db,
                                    .event_counts = event_counts,
                                    .region_of = regions_by_scope,
                                    .regions = regions,
                                    .strings = strings,
                                    .mpi = mpi};
    OTF2_Error_RegisterCallback(note_problem, &writer);
    /* The list of all ranks is one definition. */
    uint64_t definition_chunk =
        MIN(CHUNK_SIZE + 10 * (uint64_t)db->rank_count, OTF2_CHUNK_SIZE_MAX);
    writer.archive =
        OTF2_Archive_Open(path, "traces", OTF2_FILEMODE_WRITE, CHUNK_SIZE, definition_chunk,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    bool filled = fill_archive(&writer, db, options, error);
    OTF2_Archive_Close(writer.archive);
    OTF2_Error_RegisterCallback(NULL, NULL);
    filled = filled && check(&writer, error);
    g_free(writer.problem);
    return filled;
}
