#include "exchange/hpctoolkit/read.h"

#include <string.h>

#include "common/util/error.h"

/* The allowances are multiples of the file's size, since values are read twice, and a path once for
 * each line in its file. */
enum { ARRAY_READS = 4, STRING_READS = 200 };

bool ht_open(struct ht_file *file, const char *directory, struct ht_file_kind kind,
             struct error *error)
{
    *file = (struct ht_file){.path = g_build_filename(directory, kind.name, NULL)};
    file->bytes = file_map(file->path, error);
    if (!file->bytes)
        return false;
    file->data = g_bytes_get_data(file->bytes, NULL);
    file->size = g_bytes_get_size(file->bytes);
    file->array_allowance = file->size * ARRAY_READS;
    file->string_allowance = file->size * STRING_READS;

    if (file->size >= HT_SECTIONS_START) {
        if (memcmp(file->data, HT_MAGIC, HT_MAGIC_SIZE) != 0 ||
            memcmp(file->data + HT_MAGIC_SIZE, kind.tag, HT_TAG_SIZE) != 0)
            return error_set(error, EBADMSG,
                             "%s is not the %s of an HPCToolkit database of version %d", file->path,
                             kind.name, HT_VERSION);
        int version = file->data[HT_MAGIC_SIZE + HT_TAG_SIZE];
        if (version != HT_VERSION)
            return error_set(error, ENOTSUP,
                             "%s has version %d of HPCToolkit's format; only %d is known",
                             file->path, version, HT_VERSION);
    }
    if (file->size < HT_SECTIONS_START + HT_FOOTER_SIZE ||
        memcmp(file->data + file->size - HT_FOOTER_SIZE, kind.footer, HT_FOOTER_SIZE) != 0)
        ht_damaged(file, "it is cut short, so hpcprof or a copy did not finish");
    return ht_check(file, error);
}

void ht_close(struct ht_file *file)
{
    g_clear_pointer(&file->bytes, g_bytes_unref);
    g_clear_pointer(&file->path, g_free);
}

void ht_damaged(struct ht_file *file, const char *damage)
{
    file->damage = file->damage ?: damage;
}

bool ht_check(const struct ht_file *file, struct error *error)
{
    return !file->damage ||
           error_set(error, EBADMSG, "%s is damaged: %s", file->path, file->damage);
}

static bool charge(struct ht_file *file, uint64_t *allowance, uint64_t size)
{
    if (size > *allowance)
        ht_damaged(file, "its records overlap");
    *allowance -= MIN(size, *allowance);
    return !file->damage;
}

const char *ht_string(struct ht_file *file, uint64_t offset)
{
    if (file->damage || !ht_holds(file, offset, 1, 1))
        return "";
    const char *text = (const char *)file->data + offset;
    size_t size = strnlen(text, file->size - offset) + 1;
    return ht_holds(file, offset, 1, size) && charge(file, &file->string_allowance, size) ? text
                                                                                          : "";
}

uint64_t ht_section(struct ht_file *file, unsigned section)
{
    return ht_number(file, HT_SECTIONS_START + section * HT_SECTION_SIZE + 8, 8);
}

struct ht_array ht_array(struct ht_file *file, uint64_t start, uint64_t count, uint64_t stride,
                         uint64_t size)
{
    if (count && stride < size)
        ht_damaged(file, "its records are too short");
    if (count && ht_holds(file, start, count, stride) &&
        charge(file, &file->array_allowance, count * stride))
        return (struct ht_array){start, count, stride};
    return (struct ht_array){0};
}

struct ht_array ht_section_array(struct ht_file *file, unsigned section, uint64_t size)
{
    uint64_t header = ht_section(file, section);
    return ht_array(file, ht_number(file, header, 8), ht_number(file, header + 8, 4),
                    ht_number(file, header + 12, 1), size);
}
