#include "view/render/number_format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static struct short_text three_digits(double number, const char *unit)
{
    struct short_text words;
    int places = fabs(number) < 9.995 ? 2 : fabs(number) < 99.95 ? 1 : 0;
    snprintf(words.text, sizeof words.text, "%.*f%s", places, number, unit);
    return words;
}

static struct short_text whole_number(double number, const char *unit)
{
    struct short_text words;
    snprintf(words.text, sizeof words.text, "%.0f%s", number, unit);
    return words;
}

static struct short_text scaled(double number, double step, const char *const units[static 6])
{
    if (number < 1000)
        return whole_number(number, units[0]);
    size_t unit = 0;
    for (; number >= 999.5 && unit < 5; unit++)
        number /= step;
    return three_digits(number, units[unit]);
}

static struct short_text duration(double seconds)
{
    if (seconds == 0)
        return whole_number(0, " s");
    if (seconds < 0.9995e-3)
        return three_digits(seconds * 1e6, " us");
    if (seconds < 0.9995)
        return three_digits(seconds * 1e3, " ms");
    return seconds < 1e4 ? three_digits(seconds, " s") : three_digits(seconds / 3600, " h");
}

struct short_text format_number(double number, enum cell_type type)
{
    static const char *const counts[] = {"", " k", " M", " G", " T", " P"};
    static const char *const bytes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    struct short_text words = {""};
    if (!isfinite(number))
        return words;
    switch (type) {
    case CELL_SECONDS:
        return duration(number);
    case CELL_COUNT:
        return scaled(number, 1000, counts);
    case CELL_BYTES:
        return scaled(number, 1024, bytes);
    case CELL_FRACTION:
        snprintf(words.text, sizeof words.text, "%.1f%%", 100 * number);
        return words;
    case CELL_NUMBER:
        return three_digits(number, "");
    default:
        return whole_number(number, "");
    }
}

struct short_text format_count(uint64_t count, const char *noun)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text words;
    size_t size = 0;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            words.text[size++] = ',';
        words.text[size++] = digits[i];
    }
    snprintf(words.text + size, sizeof words.text - size, " %s%s", noun, count == 1 ? "" : "s");
    return words;
}

/* The length of "operator<<" and its like, whose brackets open nothing. */
static size_t operator_length(const char *at)
{
    if (*at != 'o' || !g_str_has_prefix(at, "operator"))
        return 0;
    size_t word = strlen("operator");
    return word + (g_str_has_prefix(at + word, "()") ? 2 : MIN(strspn(at + word, "<>=-"), 2));
}

char *format_short_name(const char *name)
{
    enum { MAX_PLAIN_LENGTH = 40 };
    /* A Rust name can begin with its type, as in "<Grid as Clone>::clone", which is worth keeping.
     */
    if (strnlen(name, MAX_PLAIN_LENGTH + 1) <= MAX_PLAIN_LENGTH || !strpbrk(name, "<(") ||
        *name == '<')
        return NULL;
    GString *kept = g_string_new(NULL);
    unsigned depth = 0;
    for (const char *at = name; *at;) {
        size_t length = operator_length(at);
        if (!length && (*at == '<' || *at == '(')) {
            if (depth++ == 0)
                g_string_append(kept, *at == '<' ? "<...>" : at[1] == ')' ? "()" : "(...)");
        } else if (!length && depth && (*at == '>' || *at == ')')) {
            depth--;
        } else if (!depth) {
            g_string_append_len(kept, at, MAX(length, 1));
        }
        at += MAX(length, 1);
    }
    bool was_balanced = depth == 0;
    return g_string_free(kept, !was_balanced);
}
