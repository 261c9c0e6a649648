/* The layers of settings, and SPEC. */
#include "common/settings.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/settings_table.h"
#include "common/text.h"

static const struct setting_origin from_command = {.layer = LAYER_COMMAND};

bool settings_next_item(const char **list, char item[SETTING_TEXT_SIZE])
{
    size_t length = strcspn(*list, "\n");
    snprintf(item, SETTING_TEXT_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == '\n');
    return length > 0;
}

static bool fail_unknown(const char *word, struct failure *failure)
{
    struct nearest_word nearest = {.typed = word};
    for (const struct event_name *event = event_names; event->name; event++)
        nearest_word_offer(&nearest, event->name);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (setting->reach != REACH_SITE)
            nearest_word_offer(&nearest, setting->name);
    if (strchr(word, ' '))
        return fail(failure, "unknown event or setting '%s'; commas go between them", word);
    return fail(failure, "unknown event or setting '%s'; the nearest is '%s'", word, nearest.best);
}

/* Brings up to date what follows from the values. */
static bool derive(struct settings *settings, struct failure *failure)
{
    settings->copy_sources &= settings->allow_copies;
    settings->cache_binaries &= settings->allow_copies;

    const char *list = *settings->event_list ? settings->event_list : setting_table->initial;
    char item[SETTING_TEXT_SIZE];
    for (settings->event_count = 0; settings_next_item(&list, item); settings->event_count++) {
        if (settings->event_count == MOST_EVENTS)
            return fail(failure, "'%s' is one event too many: %d can be sampled at once", item,
                        MOST_EVENTS);
        struct event *event = &settings->events[settings->event_count];
        if (!event_parse(event, item, (uint32_t)settings->highest_rate, failure))
            return false;
        for (const struct event *earlier = settings->events; earlier < event; earlier++)
            if (strcmp(earlier->name, event->name) == 0)
                return fail(failure, "the event %s is named twice", event->name);
    }
    return true;
}

static bool assign(struct settings *settings, const struct setting *setting, const char *value,
                   struct setting_origin origin, struct failure *failure)
{
    if (setting->reach == REACH_SITE && origin.layer > LAYER_SITE)
        return fail(failure, "only the site's configuration file can set %s", setting->name);

    /* A layer's events replace those below it. The other lists only grow. */
    struct setting_origin *previous = &settings->origins[setting - setting_table];
    if (setting->offset == offsetof(struct settings, event_list) && previous->layer != origin.layer)
        *settings->event_list = 0;
    *previous = origin;
    return setting_parse(setting, settings, value, failure) &&
           (origin.layer == LAYER_DEFAULT || derive(settings, failure));
}

/* The flag that "no-NAME" turns off, or NULL. */
static const struct setting *negated_flag(const char *name)
{
    bool negated = strncasecmp(name, "no-", 3) == 0 || strncasecmp(name, "no_", 3) == 0;
    const struct setting *setting = negated ? setting_find(name + 3) : NULL;
    return setting && setting->type == SETTING_FLAG ? setting : NULL;
}

bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct failure *failure)
{
    const struct setting *setting = setting_find(name), *negated = negated_flag(name);
    if (negated && !value)
        return assign(settings, negated, "no", from_command, failure);
    return setting ? assign(settings, setting, value, from_command, failure)
                   : fail_unknown(name, failure);
}

/* Copies text up to one of `stops`, without its backslashes and the blanks around it. */
static bool take_word(const char **text, const char *stops, char word[SETTING_TEXT_SIZE],
                      struct failure *failure)
{
    const char *at = *text + strspn(*text, " \t\r\n");
    size_t length = 0, kept = 0;
    for (; !strchr(stops, *at); at++) {
        bool protected = at[0] == '\\' && at[1];
        at += protected;
        if (length == SETTING_TEXT_SIZE - 1)
            return fail(failure, "'%.40s...' is longer than %d bytes", *text,
                        SETTING_TEXT_SIZE - 1);
        word[length++] = *at;
        if (protected || !isspace((unsigned char)*at))
            kept = length;
    }
    word[kept] = 0;
    *text = at;
    return true;
}

static bool apply_event(struct settings *settings, const char **spec, struct failure *failure)
{
    char event[SETTING_TEXT_SIZE];
    if (!take_word(spec, ",", event, failure))
        return false;
    char *end = event;
    for (const char *at = event; *at; at++)
        if (!isblank((unsigned char)*at))
            *end++ = *at;
    *end = 0;
    return settings_set(settings, "events", event, failure);
}

static bool apply_part(struct settings *settings, const char **spec, struct failure *failure)
{
    char name[SETTING_TEXT_SIZE], value[SETTING_TEXT_SIZE];
    const char *at = *spec;
    if (!take_word(&at, ",=@", name, failure))
        return false;
    if (event_name_is_valid(name))
        return apply_event(settings, spec, failure);
    if (*at == '@' && setting_find(name))
        return fail(failure, "%s is not an event, so it takes no '@'", name);
    if (*at == '@')
        return fail_unknown(name, failure);

    bool has_value = *at == '=';
    at += has_value;
    if (!take_word(&at, ",", value, failure))
        return false;
    *spec = at;
    return (!*name && !has_value) ||
           settings_set(settings, name, has_value ? value : NULL, failure);
}

bool settings_load(struct settings *settings, const char *spec, struct failure *failure)
{
    memset(settings, 0, sizeof *settings);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        assign(settings, setting, setting->initial, (struct setting_origin){0}, NULL);
    if (!derive(settings, failure))
        return false;
    if (!spec || strcmp(spec, "(null)") == 0)
        return true;
    for (; *spec; spec += *spec == ',')
        if (!apply_part(settings, &spec, failure))
            return false;
    return true;
}

static void write_part(FILE *spec, const char *name, const char *value)
{
    fprintf(spec, "%s%s%s", ftell(spec) ? "," : "", name ? name : "", name && value ? "=" : "");
    for (const char *at = value; at && *at; at++) {
        if (strchr(",\\", *at) || (*at == ' ' && (at == value || !at[1])))
            fputc('\\', spec);
        fputc(*at, spec);
    }
}

char *settings_to_spec(const struct settings *settings)
{
    char *text = NULL, buffer[SETTING_NUMBER_SIZE], item[SETTING_TEXT_SIZE];
    size_t size;
    FILE *spec = open_memstream(&text, &size);
    if (!spec)
        return NULL;
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        const char *value = setting_format(setting, settings, buffer);
        bool is_events = value == settings->event_list;
        if (!is_events && settings->origins[setting - setting_table].layer < LAYER_USER)
            continue;
        if (setting->type == SETTING_LIST)
            while (settings_next_item(&value, item))
                write_part(spec, is_events ? NULL : setting->name, item);
        else if (setting->type == SETTING_FLAG && strcmp(value, "yes") == 0)
            write_part(spec, setting->name, NULL);
        else
            write_part(spec, setting->name, value);
    }
    fclose(spec);
    return text;
}

const char *settings_exemption(const struct settings *settings, const char *program)
{
    if (settings->off)
        return "";
    if (!settings->enabled)
        return "the site has switched profiling off";
    char pattern[SETTING_TEXT_SIZE];
    for (const char *list = settings->exclude; program && settings_next_item(&list, pattern);)
        if (fnmatch(pattern, strchr(pattern, '/') ? program : basename(program), 0) == 0)
            return "the setting 'exclude' names this program";
    return NULL;
}
