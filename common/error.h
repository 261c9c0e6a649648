/* Errors for code that uses GLib. Messages read as described in failure.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the error and returns false. */
G_GNUC_PRINTF(2, 3) bool error_set(GError **error, const char *format, ...);
