#include "common/settings/settings_table.h"

#include <strings.h>

#include "common/util/text.h"

#define AT(member) .offset = offsetof(struct settings, member)
#define ADAPTER_SETTING(id, name, library, text, ...)                                              \
    {name, .type = SETTING_FLAG, AT(adapters[ADAPTER_##id]), .initial = "no", .help = text},

const struct setting setting_table[] = {
    {"events", "event", 'e', SETTING_LIST, AT(event_list), .operand = "EVENT", .initial = "CPUTIME",
     .help = "Sample by this event; the first one named is the first metric"},
    {"trace", NULL, 't', SETTING_FLAG, AT(trace), .initial = "no",
     .help = "Keep every sample on the time line, not a fixed number for each thread"},
    // clang-format off
    ADAPTER_TABLE(ADAPTER_SETTING, ADAPTER_IGNORE)
    // clang-format on
    {"memleak-sample", .type = SETTING_BYTES, AT(memleak_sample), .operand = "SIZE", .initial = "0",
     .help = "Follow only one smaller block for each SIZE allocated, as MEMLEAK@SIZE does"},
    {"roofline", .type = SETTING_FLAG, AT(roofline), .initial = "no",
     .help = "Place the hot loops under the node's roofs, from sampled INSTRUCTIONS"},
    {"roofs", .type = SETTING_CHOICE, AT(roofs), .operand = "no|yes|afresh", .initial = "no",
     .help = "Add the node's roofs to the result, as roofline does; afresh measures them again"},
    {"out", "output", 'o', SETTING_PATH, SETTING_ONE_RUN, AT(out), .operand = "DIR", .initial = "",
     .help = "Write the result to DIR and DIR.zip"},
    {"out-dir", .type = SETTING_PATH, AT(out_dir), .operand = "DIR", .initial = "",
     .help = "Make results inside DIR, not in the directory of launch"},
    {"off", .type = SETTING_FLAG, SETTING_ONE_RUN, AT(off), .initial = "no",
     .help = "Run this step unprofiled"},
    {"paused", .type = SETTING_FLAG, AT(paused), .initial = "no",
     .help = "Take no samples until the program asks for them"},
    {"delay", .type = SETTING_TIME, AT(delay_ns), .operand = "TIME", .initial = "0s",
     .help = "Take no samples for this long after the start"},
    {"duration", .type = SETTING_TIME, AT(duration_ns), .operand = "TIME", .initial = "0s",
     .help = "Stop sampling after this long; 0 is no limit"},
    {"exclude", .type = SETTING_LIST, AT(exclude), .operand = "PATTERN", .initial = "",
     .help = "Do not profile a program whose name or path matches this shell pattern"},
    {"measure-only", .type = SETTING_FLAG, AT(measure_only), .initial = "no",
     .help = "Only measure, and leave the rest to `profile-hpc finish`"},
    {"reduce", .type = SETTING_CHOICE, AT(reduce), .operand = "auto|here|step|job",
     .initial = "auto", .help = "Reduce on the spot, in a new step or in a dependent job"},
    {"export", .type = SETTING_CHOICE, AT(export), .operand = "none|hpctoolkit", .initial = "none",
     .help = "Also export the finished result in this format"},
    {"source-map", .type = SETTING_LIST, AT(source_map), .operand = "OLD=NEW", .initial = "",
     .help = "Look under NEW for the sources that were compiled under OLD"},
    {"copy-sources", "sources", .type = SETTING_FLAG, AT(copy_sources), .initial = "yes",
     .help = "Copy the sampled source files into the result"},
    {"cache-binaries", .type = SETTING_FLAG, AT(cache_binaries), .initial = "no",
     .help = "Copy the sampled binaries into the snapshot"},
    {"local-dir", .type = SETTING_PATH, AT(local_dir), .operand = "DIR", .initial = "/dev/shm",
     .help = "Keep measurements in this node-local directory while the program runs"},
    {"local-size", .type = SETTING_SIZE, AT(local_size), .operand = "SIZE", .initial = "512M",
     .help = "Use at most this much of local-dir on each node"},

    {"enabled", .type = SETTING_FLAG, SETTING_SITE_ONLY, AT(enabled), .initial = "yes",
     .help = "The kill switch: with no, every job runs unprofiled"},
    {"highest-rate", .type = SETTING_RATE, SETTING_SITE_ONLY, AT(highest_rate), .operand = "RATE",
     .initial = "10kHz", .help = "Refuse events that ask for more samples a second"},
    {"allow-copies", .type = SETTING_FLAG, SETTING_SITE_ONLY, AT(allow_copies), .initial = "yes",
     .help = "With no, no source file or binary is ever copied into a result"},
    {"allow-steps", .type = SETTING_FLAG, SETTING_SITE_ONLY, AT(allow_steps), .initial = "yes",
     .help = "With no, the reduction never starts a step of its own"},
    {"allow-jobs", .type = SETTING_FLAG, SETTING_SITE_ONLY, AT(allow_jobs), .initial = "yes",
     .help = "With no, the reduction never submits a dependent job"},
    {0},
};

_Static_assert(sizeof setting_table / sizeof *setting_table <= MAX_SETTINGS, "too many settings");

const struct setting *setting_find(const char *name)
{
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (text_same_word(name, setting->name) ||
            (setting->alias && text_same_word(name, setting->alias)))
            return setting;
    return NULL;
}

const struct setting *setting_resolve(const char *name, const char **value)
{
    bool negated = strncasecmp(name, "no-", 3) == 0 || strncasecmp(name, "no_", 3) == 0;
    const struct setting *flag = negated && !*value ? setting_find(name + 3) : NULL;
    if (!flag || flag->type != SETTING_FLAG)
        return setting_find(name);
    *value = "no";
    return flag;
}
