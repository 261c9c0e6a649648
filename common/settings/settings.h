/* Settings. One table defines each, and drives SPEC, the options of `run`, the configuration
 * files, --help, the manual pages and completion. Needs libc alone.
 *
 * Values come in layers, each over the one before: the defaults, this installation's file, the
 * machine's file, the user's file, and then a SPEC or options. The first two files are the site's.
 * After a failure, nothing but `layer` is to be used. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/events/events.h"
#include "common/model/adapters.h"
#include "common/util/error.h"

enum { MAX_SETTINGS = 29 + ADAPTER_COUNT, SETTING_TEXT_SIZE = PATH_MAX };

enum reduce_place { REDUCE_AUTO, REDUCE_HERE, REDUCE_STEP, REDUCE_JOB };
enum automatic_export { EXPORT_NOTHING, EXPORT_HPCTOOLKIT };
enum roofs_choice { ROOFS_NO, ROOFS_YES, ROOFS_AFRESH };
enum setting_layer { LAYER_DEFAULT, LAYER_INSTALLATION, LAYER_MACHINE, LAYER_USER, LAYER_COMMAND };

/* Holds no pointers, so it can be copied. A list is its items, each followed by '\n'. */
struct settings {
    struct event events[MAX_EVENTS]; /* event_list, parsed; at least one */
    size_t event_count;
    char event_list[SETTING_TEXT_SIZE];
    bool trace, off, paused, measure_only;
    bool adapters[ADAPTER_COUNT];
    uint64_t memleak_sample; /* in bytes */
    bool roofline;           /* adds its events to `events`, and asks for roofs */
    enum roofs_choice roofs;
    uint64_t delay_ns;
    uint64_t duration_ns;        /* 0 for no limit */
    char out[SETTING_TEXT_SIZE]; /* the result's own directory, or "" */
    char
        out_dir[SETTING_TEXT_SIZE]; /* else the directory to make it in, or "" for that of launch */
    char local_dir[SETTING_TEXT_SIZE];
    uint64_t local_size; /* in bytes, for each node */
    enum reduce_place reduce;
    enum automatic_export export;
    char source_map[SETTING_TEXT_SIZE]; /* a list of OLD=NEW */
    bool copy_sources, cache_binaries;  /* both false unless allow_copies */
    char exclude[SETTING_TEXT_SIZE];    /* a list of patterns; see settings_exemption */

    /* Only the site's file sets these. */
    bool enabled;
    uint64_t highest_rate;
    bool allow_copies; /* false forbids every copy of a source or a binary */
    bool allow_steps;  /* false forbids a new step for the reduction */
    bool allow_jobs;   /* false forbids a dependent job for it */

    enum setting_layer layer; /* the one that is being applied */
    struct setting_origin {
        enum setting_layer layer;
        unsigned line; /* in a configuration file */
        /* A later line that was passed over, because this variable is not set; or "". */
        char unset_variable[32];
        enum setting_layer unset_layer;
        unsigned unset_line;
    } origins[MAX_SETTINGS]; /* in the order of setting_table */
};

/* The effective settings: the defaults, the configuration files, and then `spec`, a comma-separated
 * list of events and settings in which a backslash protects the next character. A `spec` that is
 * NULL, "" or "(null)", as Slurm passes a bare option, changes nothing. */
bool settings_load(struct settings *settings, const char *spec, struct error *error);

/* Applies the options of `run` to loaded settings. Returns the index of the first operand (argc if
 * there is none), or one of these. */
enum { OPTIONS_FAILED = -1, OPTIONS_ASK_HELP = -2, OPTIONS_ASK_EVENTS = -3 };
int settings_apply_options(struct settings *settings, int argc, char **argv, struct error *error);

/* Sets one setting as SPEC would; `value` is NULL for a bare flag. A list gets one more item. */
bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *error);

/* A SPEC from which settings_load gives these settings again, even where the user's file cannot
 * be read. It names the events and all that the user set. To be freed; NULL without memory. */
char *settings_to_spec(const struct settings *settings);

/* NULL if `program` is to be profiled, and else the reason: a sentence, or "" for `off`, for which
 * nothing is printed. With a NULL `program`, asks about the whole step. */
const char *settings_exemption(const struct settings *settings, const char *program);

/* Says which lines of the files were passed over for a variable that is not set, unless something
 * later has given that setting a value. */
void settings_report_unset(const struct settings *settings);

/* Copies the next item of a list and moves `*list` past it. False at the end. */
bool settings_next_item(const char **list, char item[SETTING_TEXT_SIZE]);

/* Prints the options and explains SPEC, for `run --help`. */
void settings_print_help(FILE *stream);
