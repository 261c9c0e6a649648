#include "exchange/common/export.h"

#include <sys/stat.h>

#include "common/files/atomic_path.h"
#include "common/files/output.h"
#include "common/util/error.h"
#include "common/util/mapping.h"
#include "common/util/text.h"
#include "exchange/common/formats.h"

static const struct export_format formats[] = {
    {"hpctoolkit", "-hpctoolkit", true, export_write_hpctoolkit},
    {"otf2", "-otf2", true, export_write_otf2},
    {"pprof", ".pb.gz", false, export_write_pprof},
    {"folded", ".folded", false, export_write_folded},
    {"perfetto", ".trace.json", false, export_write_perfetto},
};

#ifndef HAVE_OTF2
bool export_write_otf2(struct database *db, const struct export_options *options, const char *path,
                       struct error *error)
{
    (void)db, (void)options, (void)path;
    return error_set(error, ENOTSUP,
                     "this profile-hpc was built without OTF2; configure it with libotf2 3");
}
#endif

const struct export_format *export_format_find(const char *name, struct error *error)
{
    struct nearest_word nearest = {.typed = name};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (text_same_word(name, formats[i].name))
            return &formats[i];
        nearest_word_offer(&nearest, formats[i].name);
    }
    error_set(error, EINVAL, "unknown format '%s'; the nearest is '%s'", name, nearest.best);
    return NULL;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return g_str_equal(path, STANDARD_OUTPUT) ||
           (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

bool export_result(struct database *db, const struct export_format *format,
                   const struct export_options *options, const char *out, struct error *error)
{
    if (!db->metric_count || !db->stream_count)
        return error_set(error, ENODATA, "%s holds no measurements", result_path(db->result));
    if (is_stream(out) && format->is_directory)
        return error_set(error, EINVAL, "the %s format is a directory; name one with -o",
                         format->name);
    struct readers readers = {0};
    result_limit_readers(db->result, &readers);
    if (g_str_equal(out, STANDARD_OUTPUT))
        output_restrict_standard(&readers);
    if (is_stream(out))
        return format->write(db, options, out, error) && mapping_check(error);
    g_auto(AtomicPath) target = {0};
    return atomic_path_begin(&target, out, format->is_directory, &readers, error) &&
           format->write(db, options, target.file.temporary, error) &&
           atomic_path_publish(&target, error);
}

bool export_hpctoolkit(struct database *db, const char *out, struct error *error)
{
    return export_result(db, &formats[0], &(struct export_options){0}, out, error);
}
