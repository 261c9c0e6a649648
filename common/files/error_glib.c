#include "common/files/error_glib.h"

#include <gio/gio.h>

static int code_of(const GError *cause)
{
    static const int codes[] = {ENOENT, EACCES, EPERM,  EEXIST, ENOTDIR, EISDIR,
                                ENOSPC, EROFS,  ENOMEM, EMFILE, ELOOP,   ENAMETOOLONG};
    if (cause->domain == G_OPTION_ERROR || cause->domain == G_SHELL_ERROR)
        return EINVAL;
    if (g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        return ENOENT;
    if (g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_ACCES))
        return EACCES;
    /* GLib translates only from errno, not back. */
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (g_error_matches(cause, G_FILE_ERROR, g_file_error_from_errno(codes[i])) ||
            g_error_matches(cause, G_IO_ERROR, g_io_error_from_errno(codes[i])))
            return codes[i];
    return EIO;
}

bool error_from_glib(struct error *error, const GError *cause)
{
    return error_set(error, code_of(cause), "%s", cause->message);
}
