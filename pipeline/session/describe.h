/* What a node file records about the task and the machine. */
#pragma once

#include "common/format/nodefile.h"
#include "common/util/bytes.h"

/* These two append text, without a NUL. */

/* Quoted for a shell, with secrets masked, and cut short if it is very long. */
void describe_command(struct buffer *text, char **command);
/* The processors that the caller may run on, as "0-3,8". */
void describe_binding(struct buffer *text);

/* The few variables that shape a parallel run, as lines of NAME=VALUE. No others are recorded. */
void describe_environment(char *text, size_t size);

void describe_processor(char *text, size_t size);

/* Sets clock_offset and clock_error. May touch the file at `shared_path`, to read its server's
 * clock. */
void describe_clock(struct node_info *info, const char *shared_path);
