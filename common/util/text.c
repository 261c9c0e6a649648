#include "common/util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_WORD_LENGTH = 64 };

static int folded(char c)
{
    return c == '_' ? '-' : tolower((unsigned char)c);
}

bool text_same_word(const char *a, const char *b)
{
    for (; folded(*a) == folded(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_WORD_LENGTH), b_length = strnlen(b, MAX_WORD_LENGTH);
    size_t row[MAX_WORD_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (folded(a[i - 1]) != folded(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void nearest_word_offer(struct nearest_word *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->typed, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

void text_sanitize(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        bool starts_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
        if (starts_c1_control)
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

void text_put_shell_word(struct buffer *out, const char *word)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_.-%+,/:=@";
    bool needs_quotes = !*word || word[strspn(word, PLAIN)];
    buffer_put(out, "'", needs_quotes);
    for (; *word; word++)
        buffer_put(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_put(out, "'", needs_quotes);
}

struct text_size text_size(uint64_t bytes)
{
    static const char PREFIXES[] = "kMGTPE";
    double number = (double)bytes / 1000;
    unsigned prefix = 0;
    for (; number >= 1000; prefix++)
        number /= 1000;
    struct text_size size;
    snprintf(size.text, sizeof size.text, "%.*f %cB", prefix > 0, number, PREFIXES[prefix]);
    return size;
}
