#include "common/util/secrets.h"

#include <string.h>

#include "common/util/text.h"

#define MASK "***"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_.-"
#define SPACES " \t\r\n"
#define SHELL_SEPARATORS SPACES ";&|()<>"

enum { MIN_URL_TOKEN = 16, MAX_NESTING = 16 };

static void put_text(struct buffer *out, const char *text)
{
    buffer_put(out, text, strlen(text));
}

/* If memory ran out, nothing of the word is shown. */
static const char *end_string(struct buffer *text)
{
    buffer_put_string(text, "");
    return text->failed ? MASK : (const char *)text->data;
}

/* `text` follows "://". Returns how much of it was written. */
static size_t mask_url_login(struct buffer *out, const char *text)
{
    const char *at = memrchr(text, '@', strcspn(text, "/" SPACES));
    /* A password may hold a slash that should have been escaped; a port is all digits. */
    const char *colon = text + strcspn(text, ":/@" SPACES);
    if (!at && *colon == ':' && colon[1 + strspn(colon + 1, "0123456789")] != '/')
        at = memchr(colon, '@', strcspn(colon, SPACES));
    if (!at)
        return 0;
    colon = memchr(text, ':', at - text);
    if (!colon && at - text < MIN_URL_TOKEN)
        return 0;
    buffer_put(out, text, colon ? colon + 1 - text : 0);
    put_text(out, MASK);
    return at - text;
}

/* In a list, such as a URL's query, a value ends where the next NAME= begins. */
static size_t listed_value_length(const char *value)
{
    const char *end = value;
    while (*(end += strcspn(end, ",;&")) && end[1 + strspn(end + 1, NAME_CHARACTERS)] != '=')
        end++;
    return end - value;
}

static size_t quoted_length(const char *text, char quote)
{
    const char *end = text;
    while (*end && *end != quote)
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return end - text;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Finds the value in `NAME=VALUE`, `NAME = "VALUE"` or `"NAME": "VALUE"`, given what follows the
 * name. NULL if there is none, or if `only_quoted` and it is not. */
static const char *find_value(const char *text, bool only_quoted, size_t *length)
{
    bool is_member = is_quote(*text);
    text += is_member;
    text += strspn(text, " ");
    if (*text != '=' && *text != ':')
        return NULL;
    bool is_assignment = *text++ == '=';
    const char *value = text + strspn(text, " ");
    if (is_quote(*value) && (value > text || is_member || !only_quoted)) {
        *length = quoted_length(value + 1, *value);
        return value + 1;
    }
    *length = is_member ? strcspn(value, ",}") : listed_value_length(value);
    return is_member || (is_assignment && !only_quoted) ? value : NULL;
}

/* For secrets in the middle of a word. With `only_quoted`, it leaves what a shell would split. */
static void mask_inside(struct buffer *out, const char *text, bool only_quoted)
{
    while (*text) {
        size_t name_length = strspn(text, NAME_CHARACTERS), length = 0;
        enum secret_kind kind = secret_name_judge(text, name_length).kind;
        const char *value = kind ? find_value(text + name_length, only_quoted, &length) : NULL;
        if (value && secret_kind_covers(kind, value, length)) {
            buffer_put(out, text, value - text);
            put_text(out, MASK);
            text = value + length;
        } else if (!only_quoted && strncmp(text, "://", 3) == 0) {
            put_text(out, "://");
            text += 3 + mask_url_login(out, text + 3);
        } else {
            buffer_put(out, text, name_length ?: 1);
            text += name_length ?: 1;
        }
    }
}

/* Puts the word that starts `text` in `word`, without its quotes. Returns its length in `text`. */
static size_t take_shell_word(const char *text, struct buffer *word)
{
    const char *at = text;
    for (char quote = 0; *at && (quote || !strchr(SHELL_SEPARATORS, *at)); at++) {
        if (quote ? *at == quote : is_quote(*at)) {
            quote = (char)(quote ? 0 : *at);
            continue;
        }
        at += *at == '\\' && at[1] && quote != '\'';
        buffer_put(word, at, 1);
    }
    return at - text;
}

static void mask_word(struct buffer *out, const char *word, struct secrets_state *state,
                      unsigned depth);

/* A word without a secret keeps its own spelling. */
static void mask_script(struct buffer *out, const char *script, unsigned depth)
{
    AUTO_BUFFER without_members = {0};
    mask_inside(&without_members, script, true);
    struct secrets_state state = {0};
    for (const char *text = end_string(&without_members); *text;) {
        size_t length = strncmp(text, "\\\n", 2) == 0 ? 2 : strspn(text, SHELL_SEPARATORS);
        if (length) {
            if (*text != '\\' && strspn(text, " \t") < length)
                state = (struct secrets_state){0};
            buffer_put(out, text, length);
            text += length;
            continue;
        }
        AUTO_BUFFER plain = {0};
        AUTO_BUFFER masked = {0};
        length = take_shell_word(text, &plain);
        const char *word = end_string(&plain);
        mask_word(&masked, word, &state, depth + 1);
        const char *shown = end_string(&masked);
        if (strcmp(word, shown) == 0 && !plain.failed)
            buffer_put(out, text, length);
        else if (shown[strcspn(shown, SHELL_SEPARATORS "'\"\\")])
            text_put_shell_word(out, shown);
        else
            put_text(out, shown);
        text += length;
    }
}

/* A secret may start with a dash too, so only the plainest options count. */
static bool is_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || strlen(word) <= 2);
}

static struct secrets_state state_after(const char *word)
{
    size_t length = strlen(word);
    bool is_name = strspn(word, NAME_CHARACTERS) == length;
    if (word[0] != '-' || !is_name)
        return (struct secrets_state){0};
    struct secret_name name = secret_name_judge(word, length);
    return (struct secrets_state){
        .value = name.is_switch ? SECRET_NONE : name.kind,
        .is_script = (word[1] != '-' && word[length - 1] == 'c') || strcmp(word, "--wrap") == 0,
        .is_login = strcmp(word, "-u") == 0 || strcmp(word, "--user") == 0};
}

/* Where the secret starts that takes up the rest of the word, or NULL. */
static const char *find_whole_value(const char *word, struct secrets_state before)
{
    if (!is_option(word) && secret_kind_covers(before.value, word, strlen(word)))
        return word;
    const char *colon = strchr(word, ':');
    if ((before.is_login || strncmp(word, "--user=", strlen("--user=")) == 0) && colon &&
        colon[1] != '/' && secret_kind_covers(SECRET_UNLESS_NUMBER, colon + 1, strlen(colon + 1)))
        return colon + 1;
    size_t length = strspn(word, NAME_CHARACTERS "+");
    if (before.is_script || (word[length] != '=' && word[length] != ':') ||
        strncmp(word + length, "://", 3) == 0)
        return NULL;
    const char *value = word + length + 1;
    value += word[length] == ':' && *value == ' ';
    enum secret_kind kind = secret_name_judge(word, length).kind;
    return secret_kind_covers(kind, value, strlen(value)) ? value : NULL;
}

static void mask_word(struct buffer *out, const char *word, struct secrets_state *state,
                      unsigned depth)
{
    struct secrets_state before = *state;
    *state = state_after(word);
    const char *secret = depth > MAX_NESTING ? word : find_whole_value(word, before);
    size_t name_length = strspn(word, NAME_CHARACTERS);
    if (secret) {
        buffer_put(out, word, secret - word);
        put_text(out, MASK);
    } else if (word[0] == '-' && word[name_length] == '=') {
        /* Its value is a word of its own, as in --header=NAME:VALUE or --wrap=SCRIPT. */
        struct secrets_state inner = {.is_script = strncmp(word, "--wrap=", name_length + 1) == 0};
        buffer_put(out, word, name_length + 1);
        mask_word(out, word + name_length + 1, &inner, depth + 1);
    } else if (before.is_script || word[strcspn(word, SPACES)]) {
        mask_script(out, word, depth);
    } else {
        mask_inside(out, word, false);
    }
}

void secrets_put_word(struct buffer *out, const char *word, struct secrets_state *state)
{
    AUTO_BUFFER masked = {0};
    mask_word(&masked, word, state, 0);
    text_put_shell_word(out, end_string(&masked));
}
