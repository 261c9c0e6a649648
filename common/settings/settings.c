/* The layers of settings, and SPEC. */
#include "common/settings/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/settings/settings_table.h"
#include "common/util/error.h"
#include "common/util/program_file.h"
#include "common/util/text.h"

bool settings_next_item(const char **list, char item[SETTING_TEXT_SIZE])
{
    size_t length = strcspn(*list, "\n");
    snprintf(item, SETTING_TEXT_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == '\n');
    return length > 0;
}

static bool fail_unknown(const char *word, struct error *error)
{
    struct nearest_word nearest = {.typed = word};
    for (const struct event_name *event = event_names; event->name; event++)
        nearest_word_offer(&nearest, event->name);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (setting->scope != SETTING_SITE_ONLY)
            nearest_word_offer(&nearest, setting->name);
    if (strchr(word, ' '))
        return error_set(error, EINVAL, "unknown event or setting '%s'; commas go between them",
                         word);
    return error_set(error, EINVAL, "unknown event or setting '%s'; the nearest is '%s'", word,
                     nearest.best);
}

static bool add_event(struct settings *settings, const char *text, struct error *error)
{
    if (settings->event_count == MAX_EVENTS)
        return error_set(error, EINVAL, "'%s' is one event too many: %d can be sampled at once",
                         text, MAX_EVENTS);
    struct event *event = &settings->events[settings->event_count];
    if (!event_parse(event, text, (uint32_t)settings->highest_rate, error))
        return false;
    for (const struct event *earlier = settings->events; earlier < event; earlier++)
        if (strcmp(earlier->name, event->name) == 0)
            return error_set(error, EINVAL, "the event %s is named twice", event->name);
    settings->event_count++;
    return true;
}

static bool add_roofline_events(struct settings *settings, struct error *error)
{
    bool has_time = false, has_instructions = false;
    for (size_t i = 0; i < settings->event_count; i++) {
        has_time |= event_counts_time(&settings->events[i]);
        has_instructions |= strcmp(settings->events[i].name, INSTRUCTIONS_NAME) == 0;
    }
    return (has_time || add_event(settings, "CPUTIME", error)) &&
           (has_instructions || add_event(settings, INSTRUCTIONS_NAME, error));
}

static bool parse_events(struct settings *settings, struct error *error)
{
    const char *list = *settings->event_list ? settings->event_list : EVENTS_SETTING->initial;
    char item[SETTING_TEXT_SIZE];
    for (settings->event_count = 0; settings_next_item(&list, item);)
        if (!add_event(settings, item, error))
            return false;
    return !settings->roofline || add_roofline_events(settings, error);
}

/* Drops what the site forbids, and returns its name; NULL if nothing was. */
static const char *enforce_limits(struct settings *settings)
{
    if (!settings->allow_copies && (settings->copy_sources || settings->cache_binaries)) {
        settings->copy_sources = settings->cache_binaries = false;
        return "copies of sources and binaries";
    }
    if ((settings->reduce == REDUCE_STEP && !settings->allow_steps) ||
        (settings->reduce == REDUCE_JOB && !settings->allow_jobs)) {
        settings->reduce = REDUCE_AUTO;
        return "that place for the reduction";
    }
    return NULL;
}

/* Flags may stand among the events: IO and MEMLEAK as in hpcrun, and the others as in SPEC. */
static const struct setting *flag_named(const char *text)
{
    char name[EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "@"), text);
    const struct setting *setting = setting_find(name);
    return setting && setting->type == SETTING_FLAG && setting->scope != SETTING_SITE_ONLY ? setting
                                                                                           : NULL;
}

/* FLAG@VALUE sets the setting FLAG-sample too. NULL if there is none. */
static const struct setting *sample_setting_of(const struct setting *flag)
{
    char name[EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s-sample", flag->name);
    return setting_find(name);
}

static bool take_flags(struct settings *settings, unsigned line, struct error *error)
{
    char all[SETTING_TEXT_SIZE], item[SETTING_TEXT_SIZE], *kept = settings->event_list;
    const char *list = strcpy(all, settings->event_list);
    for (*kept = 0; settings_next_item(&list, item);) {
        const struct setting *flag = flag_named(item);
        const char *at_sign = strchr(item, '@');
        if (!flag)
            kept += sprintf(kept, "%s\n", item);
        else if (at_sign && !sample_setting_of(flag))
            return error_set(error, EINVAL, "%s is not sampled, so it takes no '@'", flag->name);
        else if (!settings_assign(settings, flag, NULL, line, error) ||
                 (at_sign &&
                  !settings_assign(settings, sample_setting_of(flag), at_sign + 1, line, error)))
            return false;
    }
    return true;
}

bool settings_assign(struct settings *settings, const struct setting *setting, const char *value,
                     unsigned line, struct error *error)
{
    if (setting->scope == SETTING_SITE_ONLY && settings->layer >= LAYER_USER)
        return error_set(error, EACCES, "only the site's configuration file can set %s",
                         setting->name);
    if (setting->scope == SETTING_ONE_RUN && settings->layer != LAYER_COMMAND)
        return error_set(error, EINVAL, "%s is for one run, and cannot stand in a file",
                         setting->name);

    /* A layer's events replace those below it. The other lists only grow. */
    struct setting_origin *origin = &settings->origins[setting - setting_table];
    if (setting == EVENTS_SETTING && origin->layer != settings->layer)
        *settings->event_list = 0;
    *origin = (struct setting_origin){.layer = settings->layer, .line = line};
    if (!setting_parse(setting, settings, value, error) ||
        (setting == EVENTS_SETTING && !take_flags(settings, line, error)) ||
        !parse_events(settings, error))
        return false;

    /* A user's file may serve several clusters, so only a direct request is refused. */
    const char *forbidden = enforce_limits(settings);
    if (forbidden && settings->layer == LAYER_COMMAND)
        return error_set(error, EACCES, "the site forbids %s; leave out %s", forbidden,
                         setting->name);
    return true;
}

bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *error)
{
    const struct setting *setting = setting_resolve(name, &value);
    return setting ? settings_assign(settings, setting, value, 0, error)
                   : fail_unknown(name, error);
}

/* Copies text up to one of `stops`, without its backslashes and the blanks around it. */
static bool take_word(const char **text, const char *stops, char word[SETTING_TEXT_SIZE],
                      struct error *error)
{
    const char *at = *text + strspn(*text, " \t\r\n");
    size_t length = 0, kept = 0;
    for (; !strchr(stops, *at); at++) {
        bool protected = at[0] == '\\' && at[1];
        at += protected;
        if (length == SETTING_TEXT_SIZE - 1)
            return error_set(error, EINVAL, "'%.40s...' is longer than %d bytes", *text,
                             SETTING_TEXT_SIZE - 1);
        word[length++] = *at;
        if (protected || !isspace((unsigned char)*at))
            kept = length;
    }
    word[kept] = 0;
    *text = at;
    return true;
}

static bool apply_part(struct settings *settings, const char **spec, struct error *error)
{
    char name[SETTING_TEXT_SIZE], value[SETTING_TEXT_SIZE];
    const char *at = *spec;
    if (!take_word(&at, ",=@", name, error))
        return false;
    if (event_name_is_valid(name) || (*at == '@' && flag_named(name)))
        return take_word(spec, ",", value, error) &&
               settings_assign(settings, EVENTS_SETTING, value, 0, error);
    if (*at == '@' && setting_find(name))
        return error_set(error, EINVAL, "%s is not an event, so it takes no '@'", name);
    if (*at == '@')
        return fail_unknown(name, error);

    bool has_value = *at == '=';
    at += has_value;
    if (!take_word(&at, ",", value, error))
        return false;
    *spec = at;
    return (!*name && !has_value) || settings_set(settings, name, has_value ? value : NULL, error);
}

bool settings_load(struct settings *settings, const char *spec, struct error *error)
{
    memset(settings, 0, sizeof *settings);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        setting_parse(setting, settings, setting->initial, NULL);
    parse_events(settings, NULL);
    while (++settings->layer < LAYER_COMMAND)
        if (!settings_read_file(settings, error))
            return false;
    if (!spec || strcmp(spec, "(null)") == 0)
        return true;
    for (; *spec; spec += *spec == ',')
        if (!apply_part(settings, &spec, error))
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
        bool is_events = setting == EVENTS_SETTING;
        value = is_events && !*value ? setting->initial : value;
        if (!is_events && settings->origins[setting - setting_table].layer < LAYER_USER)
            continue;
        if (setting->type == SETTING_LIST)
            while (settings_next_item(&value, item))
                write_part(spec, is_events && !strchr(item, '=') ? NULL : setting->name, item);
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
    return program && program_file_is_excluded(settings->exclude, program) ? PROGRAM_IS_EXCLUDED
                                                                           : NULL;
}
