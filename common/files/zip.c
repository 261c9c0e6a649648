#include "common/files/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "common/util/bytes.h"
#include "common/util/error.h"

/* An archive may unpack to this much, plus so many times its own size. */
enum { SIZE_ALLOWANCE = 64 << 20, MAX_RATIO = 100 };

#define LOCAL_SIGNATURE "PK\3\4"
enum { LOCAL_METHOD = 8, LOCAL_NAME_LENGTH = 26, LOCAL_EXTRA_LENGTH = 28, LOCAL_SIZE = 30 };

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

static size_t field_at(const uint8_t *header, size_t offset)
{
    struct cursor cursor = cursor_over(header + offset, 2);
    return cursor_fixed(&cursor, 2);
}

/* libarchive reads members only in order, and tells only where their data start. From the local
 * header just before that, a member can be read by itself, and its name can be taken whatever the
 * locale. */
static bool locate(struct zip_member *member, const uint8_t *data)
{
    for (size_t length = LOCAL_SIZE; length <= member->offset; length++) {
        const uint8_t *header = data + member->offset - length;
        size_t name_length = field_at(header, LOCAL_NAME_LENGTH);
        if (memcmp(header, LOCAL_SIGNATURE, 4) == 0 &&
            length == LOCAL_SIZE + name_length + field_at(header, LOCAL_EXTRA_LENGTH)) {
            member->header = header - data;
            member->stored = field_at(header, LOCAL_METHOD) == 0;
            member->name = g_strndup((const char *)header + LOCAL_SIZE, name_length);
            return true;
        }
    }
    return false;
}

/* NULL for a name that leads out of the archive. Some Windows programs write backslashes. */
static char *plain_name(const char *name)
{
    if (*name == '/' || *name == '\\')
        return NULL;
    g_auto(GStrv) parts = g_strsplit_set(name, "/\\", -1);
    GString *plain = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (**part && !g_str_equal(*part, "."))
            g_string_append_printf(plain, "%s%s", plain->len ? "/" : "", *part);
    return g_string_free(plain, g_strv_contains((const char *const *)parts, ".."));
}

static bool add_member(GArray *members, struct zip_member member, struct archive_entry *entry,
                       const char *path, struct error *error)
{
    g_autofree char *written = member.name;
    g_autofree char *name = plain_name(written);
    if (!name)
        return error_set(error, EBADMSG, "%s is refused: '%s' leads out of the archive", path,
                         written);
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return true;
    if (archive_entry_is_encrypted(entry))
        return error_set(error, ENOTSUP, "%s is encrypted; unzip it first", path);
    member.name = g_steal_pointer(&name);
    g_array_append_val(members, member);
    return true;
}

static void clear_member(gpointer member)
{
    g_free(((struct zip_member *)member)->name);
}

static void set_damaged(struct error *error, const char *path, Archive *reader)
{
    const char *cause = archive_error_string(reader);
    g_autofree char *line = g_strchomp(g_strdup(cause ? cause : "its sizes do not agree"));
    error_set(error, EBADMSG, "%s is damaged (%s); copy it again", path, line);
}

GArray *zip_list(GBytes *archive, const char *path, struct error *error)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(archive, &size);
    g_autoptr(Archive) reader = archive_read_new();
    archive_read_support_format_zip_seekable(reader);
    if (!size || archive_read_open_memory(reader, data, size) != ARCHIVE_OK) {
        bool begun = size >= 4 && memcmp(data, LOCAL_SIGNATURE, 4) == 0;
        error_set(error, EBADMSG,
                  begun ? "%s is damaged: it is cut short; copy it again"
                        : "%s is neither a result directory nor its zip archive",
                  path);
        return NULL;
    }

    g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct zip_member));
    g_array_set_clear_func(members, clear_member);
    uint64_t allowance = SIZE_ALLOWANCE + (uint64_t)size * MAX_RATIO;
    struct archive_entry *entry;
    for (int status; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
        struct zip_member member = {.offset = archive_filter_bytes(reader, 0)};
        if (status >= ARCHIVE_WARN && archive_entry_filetype(entry) != AE_IFREG &&
            archive_entry_filetype(entry) != AE_IFDIR) {
            error_set(error, EBADMSG, "%s is refused: it holds a link or a special file", path);
            return NULL;
        }
        if (status < ARCHIVE_WARN || member.offset > size || !locate(&member, data)) {
            set_damaged(error, path, reader);
            return NULL;
        }
        member.size = archive_entry_size(entry);
        if (!add_member(members, member, entry, path, error))
            return NULL;
        /* A member also costs its header, or a small archive could list one without end. */
        size_t cost = MIN(member.size, allowance) + member.offset - member.header;
        if (cost > allowance || (member.stored && member.size > size - member.offset)) {
            error_set(error, EBADMSG,
                      "%s is refused: it claims to hold far more than its %zu bytes can", path,
                      size);
            return NULL;
        }
        allowance -= cost;
    }
    return g_steal_pointer(&members);
}

GBytes *zip_extract(GBytes *archive, const struct zip_member *member, const char *path,
                    struct error *error)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(archive, &size);
    g_autofree char *content = g_try_malloc(member->size + 1);
    if (!content) {
        error_set(error, ENOMEM, "cannot unpack %s from %s: out of memory", member->name, path);
        return NULL;
    }
    g_autoptr(Archive) reader = archive_read_new();
    archive_read_support_format_zip_streamable(reader);
    struct archive_entry *entry;
    /* Asking for a byte too many makes libarchive reach the end, where it checks the CRC. */
    if (archive_read_open_memory(reader, data + member->header, size - member->header) ||
        archive_read_next_header(reader, &entry) < ARCHIVE_WARN ||
        archive_read_data(reader, content, member->size + 1) != (la_ssize_t)member->size) {
        set_damaged(error, path, reader);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&content), member->size);
}
