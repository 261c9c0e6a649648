/* The numbers of HPCToolkit's database format, version 4, and the frame that its files share.
 * Pointers are offsets in the file, and all numbers are little-endian. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define HT_MAGIC "HPCTOOLKIT"
enum { HT_MAGIC_SIZE = 10, HT_TAG_SIZE = 4, HT_FOOTER_SIZE = 8, HT_VERSION = 4 };

/* A file has the magic, its tag, two bytes of version, and each section's size and start. */
enum { HT_SECTIONS_START = 16, HT_SECTION_SIZE = 16 };

struct ht_file_kind {
    const char *name, *tag, *footer;
    unsigned section_count;
};
#define HT_META ((struct ht_file_kind){"meta.db", "meta", "_meta.db", 8})
#define HT_PROFILES ((struct ht_file_kind){"profile.db", "prof", "_prof.db", 2})
#define HT_COLUMNS ((struct ht_file_kind){"cct.db", "ctxt", "__ctx.db", 1})
#define HT_TRACES ((struct ht_file_kind){"trace.db", "trce", "trace.db", 1})

enum ht_meta_section {
    HT_TITLE,
    HT_KINDS,
    HT_METRICS,
    HT_TREE,
    HT_STRINGS,
    HT_MODULES,
    HT_FILES,
    HT_FUNCTIONS,
};

/* The sizes of records. */
enum {
    HT_SCOPE_SIZE = 16,
    HT_METRIC_SIZE = 32,
    HT_SERIES_SIZE = 16,
    HT_STATISTIC_SIZE = 24,
    HT_MODULE_SIZE = 16,
    HT_FILE_SIZE = 16,
    HT_FUNCTION_SIZE = 40,
    HT_ENTRY_SIZE = 32,
    HT_CONTEXT_SIZE = 32, /* without its extra words */
    HT_PROFILE_SIZE = 48,
    HT_IDENTIFIER_SIZE = 16,
    HT_ROW_VALUE_SIZE = 10, /* profile.db holds a row for each profile */
    HT_ROW_INDEX_SIZE = 12,
    HT_SLOT_SIZE = 32, /* cct.db holds a column for each context */
    HT_COLUMN_VALUE_SIZE = 12,
    HT_COLUMN_INDEX_SIZE = 10,
    HT_TRACE_SIZE = 24,
    HT_SAMPLE_SIZE = 12,
};

enum ht_identifier_kind {
    HT_SUMMARY,
    HT_NODE,
    HT_RANK,
    HT_THREAD,
    HT_GPU_DEVICE,
    HT_GPU_CONTEXT,
    HT_GPU_STREAM,
    HT_CORE,
    HT_KIND_COUNT,
};
#define HT_KIND_NAMES                                                                              \
    "SUMMARY", "NODE", "RANK", "THREAD", "GPUDEVICE", "GPUCONTEXT", "GPUSTREAM", "CORE"

enum ht_scope_type { HT_TYPE_CUSTOM, HT_TYPE_POINT, HT_TYPE_EXECUTION, HT_TYPE_TRANSITIVE };
enum ht_entry_type { HT_UNKNOWN_ENTRY, HT_MAIN_THREAD, HT_OTHER_THREAD };
enum ht_relation { HT_NESTED, HT_CALLED, HT_INLINED };
enum ht_lexical_type { HT_FUNCTION, HT_LOOP, HT_LINE, HT_INSTRUCTION };

/* Which extra words a context has. */
enum { HT_HAS_FUNCTION = 1, HT_HAS_LINE = 2, HT_HAS_ADDRESS = 4 };

enum { HT_FILE_IS_COPIED = 1, HT_PROFILE_IS_SUMMARY = 1, HT_IDENTIFIER_IS_PHYSICAL = 1 };

/* The folder of the copies of source files, and the name that stands for no file. */
#define HT_SOURCE_FOLDER "src"
#define HT_UNKNOWN_FILE "<unknown file>"

/* Values, index records and samples are packed, and so not aligned. */
static inline uint64_t ht_number_at(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return le64toh(number);
}

static inline double ht_double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t ht_bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
