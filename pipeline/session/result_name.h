/* The name and the path that a run wants for its result. Nothing here touches a file system;
 * result_dir.h finds out whether the path is free. */
#pragma once

#include "pipeline/session/run.h"

/* Sets run->name, such as "profile-hpc-app-1234.0". */
void result_name_set_default(struct run *run, const char *program);

/* Sets run->result and run->fallback_result from run->name and the settings `out` and `out-dir`,
 * either of which may be "". */
void result_name_set_paths(struct run *run, const char *out, const char *out_dir);

/* Names the result after another program, unless the user has named it. */
void result_name_after(struct run *run, const char *program);

/* Replaces each character that would need quotes in a shell, or cannot be in a file name. */
void result_name_sanitize(char *text);
