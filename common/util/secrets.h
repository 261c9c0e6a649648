/* Writes a command line with its secrets masked: the values of options, variables, headers and JSON
 * members that are named like secrets, and passwords in URLs. A word that is itself a command line,
 * as after `sh -c`, is searched too. Needs libc only. */
#pragma once

#include "common/util/bytes.h"
#include "common/util/secret_names.h"

/* What the previous word says of the next. Starts as {0}. */
struct secrets_state {
    enum secret_kind value;
    bool is_script;
    bool is_login; /* USER:PASSWORD */
};

/* Appends the next word, quoted for a shell, without a NUL. */
void secrets_put_word(struct buffer *out, const char *word, struct secrets_state *state);
