#include "roofline/callgrind.h"

#include <stdio.h>
#include <string.h>

#include "common/files/error_glib.h"

static struct callgrind_module *counts_in(const struct database *db,
                                          struct callgrind_module *modules, const char *path)
{
    for (uint32_t module = 1; module < db->module_count; module++)
        if (strcmp(db->modules[module].path, path) == 0)
            return &modules[module];
    return NULL;
}

/* The columns, which a line leaves out from where they are all 0. */
static const char EVENTS[] = "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw ILdmr DLdmr DLdmw";
enum { IR, D1MR = 4, D1MW, DLMR = 7, DLMW, DLDMR = 10, DLDMW, EVENT_COUNT };

static struct execution read_execution(uint64_t address, char *columns)
{
    uint64_t events[EVENT_COUNT];
    for (int i = 0; i < EVENT_COUNT; i++)
        events[i] = strtoull(columns, &columns, 10);
    return (struct execution){address, events[IR], events[D1MR] + events[D1MW],
                              events[DLMR] + events[DLMW] + events[DLDMR] + events[DLDMW]};
}

/* A line "ADDRESS COUNT..." is an instruction's own, unless the line before it says otherwise:
 * "calls=..." for the callee's cost, "jump=TAKEN TARGET" or "jcnd=TAKEN/ALL TARGET" for a jump. */
static void read_address(struct callgrind_module *module, const char *line, const char *before)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (g_str_has_prefix(before, "jump=") || g_str_has_prefix(before, "jcnd=")) {
        struct jump jump = {strtoull(strchr(before, ' ') ?: "", NULL, 16), address,
                            strtoull(before + strlen("jump="), NULL, 10)};
        g_array_append_val(module->jumps, jump);
    } else if (!g_str_has_prefix(before, "calls=")) {
        struct execution execution = read_execution(address, rest);
        g_array_append_val(module->executions, execution);
    }
}

static bool read_profile(const struct database *db, const char *path,
                         struct callgrind_module *modules, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(error, "cannot read %s", path);
    g_autofree char *line = NULL;
    char before[80] = "";
    struct callgrind_module *current = NULL;
    bool is_understood = true;
    for (size_t capacity = 0; is_understood && getline(&line, &capacity, file) > 0;) {
        if (g_str_has_prefix(line, "events:"))
            is_understood = g_str_has_prefix(line, EVENTS);
        else if (g_str_has_prefix(line, "ob="))
            current = counts_in(db, modules, g_strchomp(line + strlen("ob=")));
        else if (current && g_str_has_prefix(line, "0x"))
            read_address(current, line, before);
        g_strlcpy(before, line, sizeof before);
    }
    fclose(file);
    return is_understood ||
           error_set(error, ENOTSUP,
                     "this Valgrind's callgrind counts other events than 3.19's does");
}

static int compare_addresses(gconstpointer a, gconstpointer b, gpointer address_count)
{
    const uint64_t *left = a, *right = b;
    for (guint i = 0; i < GPOINTER_TO_UINT(address_count); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

/* Sorts executions or jumps, and sums the counts of equal ones. */
static void merge_repeats(GArray *array, guint address_count)
{
    g_array_sort_with_data(array, compare_addresses, GUINT_TO_POINTER(address_count));
    guint width = g_array_get_element_size(array) / sizeof(uint64_t), kept = 0;
    uint64_t(*rows)[width] = (void *)array->data;
    for (guint i = 0; i < array->len; i++)
        if (kept > 0 && memcmp(rows[kept - 1], rows[i], address_count * sizeof **rows) == 0)
            for (guint column = address_count; column < width; column++)
                rows[kept - 1][column] += rows[i][column];
        else
            memmove(rows[kept++], rows[i], sizeof *rows);
    g_array_set_size(array, kept);
}

bool callgrind_read(const struct database *db, const char *folder, struct callgrind_module *modules,
                    struct error *error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &cause);
    if (!listing)
        return error_from_glib(error, cause);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_str_has_prefix(name, "counts"))
            continue;
        if (!read_profile(db, path, modules, error))
            return false;
        /* All ranks run much the same code, so memory need not grow with their number. */
        for (uint32_t module = 1; module < db->module_count; module++) {
            merge_repeats(modules[module].executions, 1);
            merge_repeats(modules[module].jumps, 2);
        }
    }
    return true;
}
