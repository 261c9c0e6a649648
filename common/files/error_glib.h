/* For the few calls of GLib that fill in a GError. */
#pragma once

#include <glib.h>

#include "common/util/error.h"

/* Sets the error to GLib's message and the nearest errno value, and returns false. */
bool error_from_glib(struct error *error, const GError *cause);
