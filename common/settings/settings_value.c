/* One setting's value, from text and back. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/settings/settings_table.h"
#include "common/util/error.h"
#include "common/util/text.h"

#define SECOND UINT64_C(1000000000)
#define MEBIBYTE (UINT64_C(1) << 20)

/* Units run from small to large. The first of a unit's words is the one that is written. */
struct unit {
    const char *words;
    uint64_t factor;
};

static const struct quantity {
    const char *wanted;
    uint64_t minimum, maximum;
    uint64_t bare_factor; /* of a number without a unit */
    struct unit units[7];
} quantities[] = {
    [SETTING_RATE] = {"a rate from 1 to 10000 a second", 1, HIGHEST_RATE, 1,
                      .units = {{"Hz", 1}, {"kHz|k", 1000}}},
    [SETTING_TIME] = {"a time such as 500ms, 10s or 2m", 0, SECOND * 366 * 86400, SECOND,
                      .units = {{"ns", 1},
                                {"us", 1000},
                                {"ms|msec", 1000000},
                                {"s|sec|secs|second|seconds", SECOND},
                                {"m|min|mins|minute|minutes", SECOND * 60},
                                {"h|hour|hours", SECOND * 3600}}},
    /* A bare number is in megabytes, as in Slurm's --mem. */
    [SETTING_SIZE] = {"a size from 1M to 1T, such as 64M or 2G", MEBIBYTE, MEBIBYTE << 20, MEBIBYTE,
                      .units = {{"B", 1},
                                {"K|KB|KiB", 1024},
                                {"M|MB|MiB", MEBIBYTE},
                                {"G|GB|GiB", MEBIBYTE << 10},
                                {"T|TB|TiB", MEBIBYTE << 20}}},
    [SETTING_BYTES] = {"a size up to 1G, such as 4096 or 64K", 0, MEBIBYTE << 10, 1,
                       .units = {{"B", 1},
                                 {"K|KB|KiB", 1024},
                                 {"M|MB|MiB", MEBIBYTE},
                                 {"G|GB|GiB", MEBIBYTE << 10}}},
};

/* Copies one of the words between bars. False if there are not so many. */
static bool nth_word(const char *words, int index, char word[SETTING_NUMBER_SIZE])
{
    for (; index > 0; index--) {
        words = strchr(words, '|');
        if (!words)
            return false;
        words++;
    }
    snprintf(word, SETTING_NUMBER_SIZE, "%.*s", (int)strcspn(words, "|"), words);
    return true;
}

static int word_index(const char *words, const char *typed)
{
    char word[SETTING_NUMBER_SIZE];
    for (int index = 0; nth_word(words, index, word); index++)
        if (text_same_word(word, typed))
            return index;
    return -1;
}

static uint64_t unit_factor(const struct quantity *quantity, const char *typed)
{
    for (const struct unit *unit = quantity->units; unit->words; unit++)
        if (word_index(unit->words, typed) >= 0)
            return unit->factor;
    return *typed ? 0 : quantity->bare_factor;
}

static bool parse_quantity(const struct quantity *quantity, const char *text, uint64_t *result)
{
    char *unit;
    long double number = strtold(text, &unit);
    if (unit == text || strpbrk(text, "xX"))
        return false;
    uint64_t factor = unit_factor(quantity, unit + strspn(unit, " \t"));
    number *= factor;
    if (!factor || !(number >= quantity->minimum && number <= quantity->maximum))
        return false;
    *result = (uint64_t)(number + 0.5L);
    return true;
}

static void format_quantity(const struct quantity *quantity, uint64_t value,
                            char buffer[SETTING_NUMBER_SIZE])
{
    const struct unit *best = quantity->units;
    for (const struct unit *unit = best; unit->words; unit++)
        if (value ? value % unit->factor == 0 : unit->factor == quantity->bare_factor)
            best = unit;
    snprintf(buffer, SETTING_NUMBER_SIZE, "%" PRIu64 "%.*s", value / best->factor,
             (int)strcspn(best->words, "|"), best->words);
}

static bool parse_flag(const char *name, const char *value, bool *flag, struct error *error)
{
    int index = value ? word_index("no|yes|off|on|false|true|0|1|n|y", value) : 1;
    *flag = index % 2;
    return index >= 0 || error_set(error, EINVAL, "%s takes yes or no, not '%s'", name, value);
}

static bool parse_choice(const struct setting *setting, const char *value, int *choice,
                         struct error *error)
{
    *choice = word_index(setting->operand, value);
    return *choice >= 0 || error_set(error, EINVAL, "%s takes one of %s, not '%s'", setting->name,
                                     setting->operand, value);
}

/* No shell expands the tilde in `--profile-hpc=out=~/run` or in a file, so it is done here. */
static bool store_text(const struct setting *setting, const char *value, char *text,
                       struct error *error)
{
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_set(error, EINVAL, "%s cannot hold a control character: '%s'",
                             setting->name, value);

    bool is_list = setting->type == SETTING_LIST;
    bool in_home = value[0] == '~' && (value[1] == '/' || !value[1]);
    const char *home = in_home ? getenv("HOME") : NULL;
    size_t used = is_list ? strlen(text) : 0, room = SETTING_TEXT_SIZE - used;
    int length = snprintf(text + used, room, "%s%s%s", home ? home : "", value + (home != NULL),
                          is_list ? "\n" : "");
    return (size_t)length < room || error_set(error, EINVAL, "%s is longer than %d bytes",
                                              setting->name, SETTING_TEXT_SIZE - 1);
}

static bool list_has(const char *list, const char *value)
{
    for (char item[SETTING_TEXT_SIZE]; settings_next_item(&list, item);)
        if (strcmp(item, value) == 0)
            return true;
    return false;
}

static bool parse_text(const struct setting *setting, const char *value, char *text,
                       struct error *error)
{
    if (setting->type == SETTING_LIST && (!*value || list_has(text, value)))
        return true;
    if (strchr(setting->operand, '=') && (*value == '=' || !strchr(value, '=')))
        return error_set(error, EINVAL, "%s takes %s, not '%s'", setting->name, setting->operand,
                         value);
    return store_text(setting, *value ? value : setting->initial, text, error);
}

/* No event's name holds a comma or a blank, so either separates two events. */
static bool parse_event_list(const char *value, char *list, struct error *error)
{
    char event[SETTING_TEXT_SIZE + 1];
    size_t length = 0;
    for (const char *at = value;; at++) {
        bool beside_at_sign = (length && event[length - 1] == '@') || at[strspn(at, " \t")] == '@';
        if (isblank((unsigned char)*at) && beside_at_sign)
            continue;
        if (!strchr(", \t", *at)) {
            event[length] = *at;
            length += length < SETTING_TEXT_SIZE;
            continue;
        }
        event[length] = 0;
        length = 0;
        if (!parse_text(EVENTS_SETTING, event, list, error))
            return false;
        if (!*at)
            return true;
    }
}

bool setting_parse(const struct setting *setting, struct settings *settings, const char *value,
                   struct error *error)
{
    void *member = (char *)settings + setting->offset;
    if (!value && setting->type != SETTING_FLAG)
        return error_set(error, EINVAL, "%s needs a value, as in %s=%s", setting->name,
                         setting->name, setting->operand);
    if (setting == EVENTS_SETTING)
        return parse_event_list(value, member, error);
    switch (setting->type) {
    case SETTING_FLAG:
        return parse_flag(setting->name, value, member, error);
    case SETTING_CHOICE:
        return parse_choice(setting, value, member, error);
    case SETTING_PATH:
    case SETTING_LIST:
        return parse_text(setting, value, member, error);
    default:
        return parse_quantity(&quantities[setting->type], value, member) ||
               error_set(error, EINVAL, "%s takes %s, not '%s'", setting->name,
                         quantities[setting->type].wanted, value);
    }
}

const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char buffer[SETTING_NUMBER_SIZE])
{
    const void *member = (const char *)settings + setting->offset;
    switch (setting->type) {
    case SETTING_FLAG:
        return *(const bool *)member ? "yes" : "no";
    case SETTING_CHOICE:
        nth_word(setting->operand, *(const int *)member, buffer);
        return buffer;
    case SETTING_PATH:
    case SETTING_LIST:
        return member;
    default:
        format_quantity(&quantities[setting->type], *(const uint64_t *)member, buffer);
        return buffer;
    }
}
