/* Words as people type them, and text that is safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/bytes.h"

/* Equal but for letter case and '-' against '_'. */
bool text_same_word(const char *a, const char *b);

/* Finds the nearest valid word: start with {.typed = word}, offer each candidate, read `best`. */
struct nearest_word {
    const char *typed;
    const char *best;
    size_t distance;
};
void nearest_word_offer(struct nearest_word *nearest, const char *candidate);

/* Replaces each control character, which a terminal would obey, by '?'. */
void text_sanitize(char *text);

/* Appends one word for a shell, in quotes only if it needs them, and without a NUL. */
void text_put_shell_word(struct buffer *out, const char *word);

/* The size of a file or of free space for a message, as "12 kB" or "2.1 MB". */
struct text_size {
    char text[32];
};
struct text_size text_size(uint64_t bytes);
