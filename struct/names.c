#include "struct/names.h"

#include <glib.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Red Hat puts it */
#endif

enum { MAX_NAME = 2048 };

struct demangling {
    GString *name;
    jmp_buf stop;
};

/* A short symbol can stand for gigabytes of nested templates. The demangler allocates nothing, so
 * longjmp can leave it once the name is too long. */
static void append_piece(const char *piece, size_t size, void *data)
{
    struct demangling *demangling = data;
    g_string_append_len(demangling->name, piece, (gssize)size);
    if (demangling->name->len > MAX_NAME)
        longjmp(demangling->stop, 1);
}

static bool demangle_into(struct demangling *demangling, const char *symbol)
{
    if (setjmp(demangling->stop) == 0)
        return cplus_demangle_v3_callback(symbol, DMGL_ANSI, append_piece, demangling);
    g_string_append(g_string_truncate(demangling->name, MAX_NAME), "...");
    return true;
}

static void replace(GString *name, const char *old, const char *new)
{
    size_t at = 0;
    for (const char *found; (found = strstr(name->str + at, old)); at += strlen(new)) {
        at = found - name->str;
        g_string_insert(g_string_erase(name, (gssize)at, (gssize)strlen(old)), (gssize)at, new);
    }
}

static char *demangle(const char *symbol)
{
    struct demangling demangling = {.name = g_string_new(NULL)};
    GString *name = demangling.name;
    bool demangled = demangle_into(&demangling, symbol);
    replace(name, "[abi:cxx11]", "");
    replace(name, "std::__cxx11::", "std::");
    replace(name, "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "std::string");
    return g_string_free(name, !demangled);
}

static char *module_procedure(const char *module, const char *separator, size_t spare)
{
    const char *found = strstr(module, separator);
    if (!found || found == module || strlen(found) <= strlen(separator) + spare)
        return NULL;
    const char *procedure = found + strlen(separator);
    return g_strdup_printf("%.*s::%.*s", (int)(found - module), module,
                           (int)(strlen(procedure) - spare), procedure);
}

static char *fortran_name(const char *symbol, bool uses_fortran)
{
    if (g_str_has_prefix(symbol, "__")) /* gfortran */
        return module_procedure(symbol + 2, "_MOD_", 0);
    if (g_str_has_prefix(symbol, "_QM")) /* Flang */
        return module_procedure(symbol + 3, "P", 0);
    if (!g_ascii_islower(symbol[0]) || !g_str_has_suffix(symbol, "_"))
        return NULL;
    char *name = module_procedure(symbol, "_mp_", 1); /* Intel */
    return name || !uses_fortran ? name : g_strndup(symbol, strlen(symbol) - 1);
}

/* Suffixes such as .cold, .isra.0 and .llvm.123 mark copies and parts of a function. A dot before
 * anything else, as in Go's runtime.main, belongs to the name. */
static size_t length_without_suffix(const char *symbol)
{
    static const char *const suffixes[] = {
        "cold",  "part", "isra",   "constprop", "lto_priv",    "llvm",     "localalias",
        "_omp_", "omp_", "__uniq", "__part",    "specialized", "simdclone"};
    size_t length = strcspn(symbol, "@");
    for (const char *dot = strchr(symbol, '.'); dot && dot < symbol + length;
         dot = strchr(dot + 1, '.')) {
        bool is_suffix = g_ascii_isdigit(dot[1]);
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            is_suffix |= g_str_has_prefix(dot + 1, suffixes[i]) &&
                         !g_ascii_isupper(dot[1 + strlen(suffixes[i])]);
        if (is_suffix)
            return dot - symbol;
    }
    return length;
}

bool symbol_is_openmp_region(const char *symbol)
{
    return strstr(symbol, "._omp_fn.") || strstr(symbol, ".omp_outlined") ||
           strstr(symbol, ".omp_task_entry");
}

char *name_of_openmp_region(const char *host)
{
    return host && *host ? g_strconcat(OPENMP_REGION " in ", host, NULL) : g_strdup(OPENMP_REGION);
}

char *name_of_symbol(const char *symbol, bool uses_fortran)
{
    if (g_str_has_prefix(symbol, "__GI_")) /* glibc's alias for its own calls */
        symbol += strlen("__GI_");
    g_autofree char *bare = g_strndup(symbol, length_without_suffix(symbol));
    g_autofree char *name =
        g_str_has_prefix(bare, "_Z") ? demangle(bare) : fortran_name(bare, uses_fortran);
    if (symbol_is_openmp_region(symbol))
        return name_of_openmp_region(name ?: bare);
    return name ? g_steal_pointer(&name) : g_strdup(*bare ? bare : symbol);
}
