/* timed_records RESULT: a line for each timed record, stream by stream. The fields are the stream's
 * name, the kind, start, duration, correlation, first and last word of the payload, and function.
 */
#include <inttypes.h>
#include <stdio.h>

#include "common/database/database.h"

static bool print_stream(struct database *db, uint32_t index, struct error *error)
{
    const struct db_stream *stream = &db->streams[index];
    g_autoptr(NodeReader) reader = node_reader_open(db, db->ranks[stream->rank].node, error);
    AUTO_BUFFER read = {0};
    if (!reader || !node_reader_timed(reader, index, &read, error))
        return false;
    const struct timed_record *records = (struct timed_record *)read.data;
    for (size_t i = 0; i < read.size / sizeof *records; i++) {
        struct timed_record record = records[i];
        uint32_t function = db->scopes[db->scope_of[record.context]].function;
        printf("%s\t%u\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\n",
               stream->kind == STREAM_GPU ? stream->name : "thread", record.kind, record.start,
               record.duration, record.correlation, record.payload[0],
               record.payload[TIMED_PAYLOAD_WORDS - 1], db->scopes[function].scope.name);
    }
    return true;
}

int main(int argc, char **argv)
{
    struct error error = {0};
    g_autoptr(Database) db = database_open(argv[argc - 1], &error);
    bool ok = db;
    for (uint32_t i = 0; ok && i < db->stream_count; i++)
        ok = print_stream(db, i, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    return !ok;
}
