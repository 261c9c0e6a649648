/* The configuration files: lines of NAME = VALUE. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/settings/settings_table.h"
#include "common/util/error.h"
#include "common/util/install.h"
#include "common/util/message.h"
#include "common/util/text.h"

#define FILE_NAME "profile-hpc.conf"
#define MACHINE_FILE "/etc/" FILE_NAME
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with lines that are pasted from a web page */
#define BLANKS " \t\f\v"

enum { MAX_FILE_SIZE = 64 * 1024 };

bool settings_file_path(enum setting_layer layer, char path[PATH_MAX])
{
    const char *directory = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    switch (layer) {
    case LAYER_INSTALLATION:
        return strcmp(installed_path(path, INSTALLED_CONFIGURATION, FILE_NAME), MACHINE_FILE) != 0;
    case LAYER_MACHINE:
        return snprintf(path, PATH_MAX, MACHINE_FILE);
    case LAYER_USER:
        if (directory && *directory == '/')
            return snprintf(path, PATH_MAX, "%s/" FILE_NAME, directory) < PATH_MAX;
        return home && snprintf(path, PATH_MAX, "%s/.config/" FILE_NAME, home) < PATH_MAX;
    default:
        return false;
    }
}

static char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, 0); end > text && isspace((unsigned char)end[-1]);)
        *--end = 0;
    return text;
}

struct quotes {
    const char *open, *close;
};

/* The curly ones come with lines that are pasted from a web page or a mail. */
static const struct quotes *quotes_at(const char *text)
{
    static const struct quotes all[] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strncmp(text, all[i].open, strlen(all[i].open)) == 0)
            return &all[i];
    return NULL;
}

/* Whether the word at `next` is another pattern, and not more of a path that has a blank in it. */
static bool begins_pattern(const char *item, size_t length, const char *next)
{
    return *next == '/' || !memchr(item, '/', length);
}

/* Ends the item at `*text` before a comment or the next item, unless those stand in quotes, and
 * removes the quotes. Moves `*text` on to the next item, or to NULL. */
static bool cut_item(char **text, const struct setting *setting, struct error *error)
{
    bool is_list = setting->type == SETTING_LIST, has_patterns = setting == setting_find("exclude");
    char *item = *text, *end = item, *kept = item, *at = item + strspn(item, BLANKS);
    for (*text = NULL; *at && !*text;) {
        bool begins_word = end == item || end > kept;
        const struct quotes *quotes = begins_word ? quotes_at(at) : NULL;
        if (begins_word && (*at == '#' || *at == ';'))
            break;
        if (is_list && *at == ',') {
            *text = at + 1;
        } else if (has_patterns && end > kept && !isblank((unsigned char)*at) &&
                   begins_pattern(item, kept - item, at)) {
            *text = at;
        } else if (quotes) {
            char *inside = at + strlen(quotes->open), *close = strstr(inside, quotes->close);
            if (!close)
                return error_set(error, EINVAL, "the quote %s is not closed", quotes->open);
            kept = end = (char *)memmove(end, inside, close - inside) + (close - inside);
            at = close + strlen(quotes->close);
        } else {
            *end++ = *at;
            kept = isblank((unsigned char)*at++) ? kept : end;
        }
    }
    *kept = 0;
    return true;
}

/* Replaces $NAME and ${NAME}. What does not fit is cut. If one is not set, returns false, and
 * leaves its name in `expanded`. */
static bool expand_variables(const char *text, char *expanded, size_t size)
{
    for (size_t used = 0; used < size;) {
        int plain = (int)strcspn(text, "$"), length = 0;
        char name[128];
        if (sscanf(text + plain, "${%127[A-Za-z0-9_]}%n", name, &length) != 1)
            sscanf(text + plain, "$%127[A-Za-z0-9_]%n", name, &length);
        const char *value = length ? getenv(name) : text[plain] ? "$" : "";
        if (!value || (length && !*value)) {
            snprintf(expanded, size, "%s", name);
            return false;
        }
        used += snprintf(expanded + used, size - used, "%.*s%s", plain, text, value);
        if (!text[plain])
            break;
        text += plain + (length ? length : 1);
    }
    return true;
}

/* An unset variable is not an error: one such as SLURM_TMPDIR is set on the nodes, not at
 * submission. */
static void note_unset(struct settings *settings, const struct setting *setting,
                       const char *variable, unsigned line)
{
    struct setting_origin *origin = &settings->origins[setting - setting_table];
    snprintf(origin->unset_variable, sizeof origin->unset_variable, "%.31s", variable);
    origin->unset_layer = settings->layer;
    origin->unset_line = line;
}

void settings_report_unset(const struct settings *settings)
{
    char path[PATH_MAX], buffer[SETTING_NUMBER_SIZE];
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        const struct setting_origin *origin = &settings->origins[setting - setting_table];
        if (!*origin->unset_variable || !settings_file_path(origin->unset_layer, path))
            continue;
        const char *value = setting_format(setting, settings, buffer);
        message_print("%s, line %u: $%s is not set, so %s stays %s", path, origin->unset_line,
                      origin->unset_variable, setting->name, *value ? value : "at its default");
    }
}

static bool fail_unknown(const char *name, struct error *error)
{
    struct nearest_word nearest = {.typed = name};
    for (const struct setting *setting = setting_table; setting->name; setting++)
        nearest_word_offer(&nearest, setting->name);
    return error_set(error, EINVAL, "unknown setting '%s'; the nearest is '%s'", name,
                     nearest.best);
}

static bool apply_line(struct settings *settings, char *text, unsigned line, struct error *error)
{
    char *name = trimmed(text), *rest = name + strcspn(name, BLANKS "=:#");
    if (!*name || strchr("#;", *name))
        return true;
    char *name_end = rest;
    rest += strspn(rest, BLANKS);
    rest = !*rest || *rest == '#' ? NULL : rest + (*rest == '=' || *rest == ':');
    *name_end = 0;

    const char *value = rest;
    const struct setting *setting = setting_resolve(name, &value);
    if (!setting)
        return fail_unknown(name, error);
    if (!rest)
        return settings_assign(settings, setting, value, line, error);
    while (rest) {
        char *item = rest, path[SETTING_TEXT_SIZE + 1];
        if (!cut_item(&rest, setting, error))
            return false;
        bool is_path = setting->type == SETTING_PATH;
        if (is_path && !expand_variables(item, path, sizeof path)) {
            note_unset(settings, setting, path, line);
            continue;
        }
        if (!settings_assign(settings, setting, is_path ? path : item, line, error))
            return false;
    }
    return true;
}

static bool apply_text(struct settings *settings, char *text, const char *path, struct error *error)
{
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
        memset(at, ' ', 2);
    for (unsigned line = 1; *text; line++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != 0) + (strncmp(end, "\r\n", 2) == 0);
        *end = 0;
        struct error cause;
        if (!apply_line(settings, text, line, &cause))
            return error_set(error, cause.code, "%s, line %u: %s", path, line, cause.message);
        text = next;
    }
    return true;
}

bool settings_read_file(struct settings *settings, struct error *error)
{
    char path[PATH_MAX], text[MAX_FILE_SIZE + 1];
    if (!settings_file_path(settings->layer, path))
        return true;

    /* A user's file in a directory that cannot be entered counts as absent. A site's file does not,
     * since its limits would then be ignored. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && (errno == ENOENT || (settings->layer == LAYER_USER && access(path, F_OK) != 0)))
        return true;
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    if (size < 0)
        error_set_errno(error, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    if (size < 0)
        return false;
    if (size > MAX_FILE_SIZE)
        return error_set(error, EFBIG, "%s is larger than %d KiB", path, MAX_FILE_SIZE / 1024);
    if (memchr(text, 0, size))
        return error_set(error, EBADMSG, "%s is not plain text; save it as UTF-8", path);
    text[size] = 0;
    return apply_text(settings, text, path, error);
}
