#include "common/util/secret_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { MAX_ORDINARY_DIGITS = 5, MIN_LONG_SECRET = 12 };

/* These also count at the end of a longer part, as in PGPASSWORD. */
#define SECRET_ENDINGS                                                                             \
    "password passwords passwd passphrase passcode secret secrets credential credentials apikey "  \
    "apikeys accesskey secretkey privatekey authkey licensekey"
#define SECRET_WORDS "authorization bearer cookie creds jwt"
#define AMBIGUOUS_WORDS "key pass pw auth"
/* Before "key", "token" or an ambiguous word, these decide what is meant. */
#define SECRET_QUALIFIERS                                                                          \
    "api access secret private auth license licence session encryption signing master bearer "     \
    "refresh client admin db user"
#define ORDINARY_QUALIFIERS                                                                        \
    "sort primary foreign partition cache group join index public pub input output label max min " \
    "num n per eos bos pad unk sep cls mask stop start end first last single multi two low high "  \
    "band render compiler"
/* A name that ends in one of these is about a secret, and does not hold one. */
#define PROPERTIES                                                                                 \
    "file path dir directory length len size bits count limit type format name env var stdin fd "  \
    "prompt mode method policy timeout ttl lifetime url endpoint helper"
#define SWITCH_PREFIXES "no use ask with without skip enable disable prompt show require"

struct part {
    const char *text;
    size_t length;
};

/* `words` are separated by spaces. */
static bool matches(struct part part, const char *words, bool as_ending)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if ((as_ending ? length <= part.length : length == part.length) &&
            strncasecmp(part.text + part.length - length, words, length) == 0)
            return true;
    }
    return false;
}

static bool is_one_of(struct part part, const char *words)
{
    return matches(part, words, false);
}

static bool starts_part(const char *at, const char *end)
{
    return isupper((unsigned char)at[0]) &&
           (islower((unsigned char)at[-1]) || (at + 1 < end && islower((unsigned char)at[1])));
}

/* Its length is 0 if there is no more. */
static struct part next_part(struct part previous, const char *end)
{
    const char *start = previous.text + previous.length;
    while (start < end && !isalpha((unsigned char)*start))
        start++;
    const char *at = start + (start < end);
    while (at < end && isalpha((unsigned char)*at) && !starts_part(at, end))
        at++;
    return (struct part){start, at - start};
}

static enum secret_kind judge_part(struct part part, struct part before, bool is_last)
{
    if (matches(part, SECRET_ENDINGS, true) || is_one_of(part, SECRET_WORDS))
        return SECRET_ALWAYS;
    bool is_token = matches(part, "token", true);
    /* Alone, "pwd" is the working directory. */
    bool is_ambiguous =
        is_one_of(part, AMBIGUOUS_WORDS) || (before.length && is_one_of(part, "pwd"));
    if ((!is_token && !is_ambiguous) || is_one_of(before, ORDINARY_QUALIFIERS))
        return SECRET_NONE;
    if (is_one_of(before, SECRET_QUALIFIERS))
        return SECRET_ALWAYS;
    if (is_last)
        return is_token ? SECRET_ALWAYS : SECRET_UNLESS_NUMBER;
    return is_token || is_one_of(part, "auth") ? SECRET_IF_LONG : SECRET_NONE;
}

struct secret_name secret_name_judge(const char *name, size_t length)
{
    const char *end = name + length;
    struct part before = {name, 0}, part = next_part(before, end);
    struct secret_name judged = {.is_switch = is_one_of(part, SWITCH_PREFIXES)};
    while (part.length) {
        struct part next = next_part(part, end);
        judged.kind = MAX(judged.kind, judge_part(part, before, !next.length));
        before = part;
        part = next;
    }
    if (is_one_of(before, PROPERTIES))
        judged.kind = SECRET_NONE;
    return judged;
}

bool secret_kind_covers(enum secret_kind kind, const char *value, size_t length)
{
    if (kind == SECRET_UNLESS_NUMBER)
        return length > MAX_ORDINARY_DIGITS || strspn(value, "0123456789,.") < length;
    return length &&
           (kind == SECRET_ALWAYS || (kind == SECRET_IF_LONG && length >= MIN_LONG_SECRET));
}
