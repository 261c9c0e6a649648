/* profile-hpc-papi: tells which perf event a PAPI name stands for.
 *
 * PAPI's own overflow handling needs a signal, descriptors and malloc inside the program. So PAPI
 * only translates, here, and the collector programs the same counter as PAPI would have.
 *
 * With a name, prints "=TYPE CONFIG CONFIG1 CONFIG2" in hex, or else why it cannot be sampled.
 * With none, prints each preset that this processor has, a tab, and its description. */
#include <dlfcn.h>
#include <papi.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void list_presets(void)
{
    int code = PAPI_PRESET_MASK;
    PAPI_event_info_t preset;
    int status = PAPI_enum_event(&code, PAPI_ENUM_FIRST);
    for (; status == PAPI_OK; status = PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL))
        if (PAPI_get_event_info(code, &preset) == PAPI_OK && preset.count)
            printf("%s\t%s\n", preset.symbol, preset.long_descr);
}

/* PAPI's native names are libpfm's. Some builds of PAPI carry their own copy of it, which knows
 * newer processors than the system's, so it is reached through PAPI. */
static void translate_native(const char *name)
{
    static const char component[] = "perf_event:::";
    if (strncmp(name, component, sizeof component - 1) == 0)
        name += sizeof component - 1;
    if (strstr(name, ":::")) {
        puts("of PAPI's components, only the processor's counters can be sampled");
        return;
    }
    __typeof__(pfm_initialize) *initialize = dlsym(RTLD_DEFAULT, "pfm_initialize");
    __typeof__(pfm_get_os_event_encoding) *encode =
        dlsym(RTLD_DEFAULT, "pfm_get_os_event_encoding");
    struct perf_event_attr event = {.size = sizeof event};
    pfm_perf_encode_arg_t request = {.attr = &event, .size = sizeof request};
    if (!initialize || !encode || initialize() != PFM_SUCCESS)
        puts("this PAPI has no support for perf events");
    else if (encode(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request) != PFM_SUCCESS)
        puts("PAPI knows no such event on this processor (see papi_native_avail)");
    else
        printf("=%x %llx %llx %llx\n", event.type, (unsigned long long)event.config,
               (unsigned long long)event.config1, (unsigned long long)event.config2);
}

static void translate_preset(const char *name)
{
    int code;
    PAPI_event_info_t preset;
    const PAPI_component_info_t *processor = PAPI_get_component_info(0);
    if (processor && processor->disabled) {
        printf("PAPI has no counters here (%s)\n", processor->disabled_reason);
    } else if (PAPI_event_name_to_code(name, &code) != PAPI_OK ||
               PAPI_get_event_info(code, &preset) != PAPI_OK || !preset.count) {
        puts("PAPI has no such preset on this processor");
    } else if (preset.count == 1) {
        translate_native(preset.name[0]);
    } else {
        printf("PAPI computes it from several counters, which can be sampled each by its name (");
        for (unsigned i = 0; i < preset.count; i++)
            printf("%s%s", preset.name[i], i + 1 < preset.count ? ", " : ")\n");
    }
}

int main(int argc, char **argv)
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return EXIT_FAILURE;
    if (argc < 2)
        list_presets();
    else if (strncmp(argv[1], "PAPI_", strlen("PAPI_")) == 0)
        translate_preset(argv[1]);
    else
        translate_native(argv[1]);
    return EXIT_SUCCESS;
}
