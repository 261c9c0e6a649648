/* Wrapping a function of the C library, by preloading or, in a static executable, by ld's --wrap.
 *
 *   WRAPPER(int, close, (int file)) { return REAL(close)(file); }
 *
 * A preloaded wrapper is exported under glibc's own versions of the name (versions.h), marked as
 * hidden. The loader gives such a symbol only to code that was linked against glibc's function, so
 * a variable or a function that the program has under the same name stays its own. Once the
 * library has seen that the program has none, wrapped_publish_all clears the mark, and dlsym and
 * references without a version find the wrapper too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/base/linkage.h"

#ifdef STATIC_COLLECTOR

#define WRAPPER(result, name, parameters)                                                          \
    result real_##name parameters __asm__("__real_" #name);                                        \
    EXPORTED result wrapper_##name parameters __asm__("__wrap_" #name);                            \
    result wrapper_##name parameters
#define EARLY_WRAPPER WRAPPER
#define REAL(name) real_##name

#define wrapped_find_all() ((void)0)
#define wrapped_find_in_libc() ((void)0)
#define wrapped_publish_all() ((void)0)

#else

#include "collector/base/versions.h"

struct wrapped {
    const char *name, *version;
    void *function; /* the one that it wraps, once that has been found */
    void *wrapper;
    const void *in_libc; /* see wrapped_find_in_libc */
    bool is_early;
};

/* Those of this library, which the linker gathers. */
extern HIDDEN struct wrapped wrapped_begin[] __asm__("__start_wrapped");
extern HIDDEN struct wrapped wrapped_end[] __asm__("__stop_wrapped");

/* `marker` is "@" to hide the first version and "@@" to show it. The later ones stay hidden, since
 * the loader takes a symbol for a reference without a version only if just one is shown. */
#define WRAPPER_MARKED(marker, result, name, parameters)                                           \
    __attribute__((used)) static result wrapper_##name parameters;                                 \
    __attribute__((section("wrapped"), used, aligned(8))) static struct wrapped wrapped_##name = { \
        #name, FIRST_VERSION(name), NULL, (void *)wrapper_##name, NULL, sizeof marker > 2};        \
    __asm__(EXPORT_VERSIONS(name, marker, FIRST_VERSION(name))                                     \
                EXPORT_VERSIONS(name, "@", LATER_VERSIONS(name)));                                 \
    static result wrapper_##name parameters
// clang-format off
#define EXPORT_VERSIONS(name, marker, versions)                                                    \
    ".irp version," versions "\n.ifnb \\version\n.ifndef versioned_" #name "_\\version\n"          \
    ".globl versioned_" #name "_\\version\n"                                                       \
    ".set versioned_" #name "_\\version, wrapper_" #name "\n"                                      \
    ".symver versioned_" #name "_\\version, " #name marker "\\version\n"                           \
    ".endif\n.endif\n.endr\n"
// clang-format on

#define WRAPPER(result, name, parameters) WRAPPER_MARKED("@", result, name, parameters)
/* Shown from the start, for the calls of which none may be missed: sanitizers and allocators look
 * these up, or define them, before any constructor runs. */
#define EARLY_WRAPPER(result, name, parameters) WRAPPER_MARKED("@@", result, name, parameters)
#define REAL(name)                                                                                 \
    ((__typeof__(&wrapper_##name))(wrapped_##name.function ?: wrapped_find(&wrapped_##name)))

void *wrapped_find(struct wrapped *wrapped);
/* Looks the wrapped functions up, since dlsym is not safe in every place where they are called. */
void wrapped_find_all(void);
/* Looks up the C library's own function of each name. REAL may be another library's wrapper. */
void wrapped_find_in_libc(void);
/* For a constructor. Hides each wrapper whose name the program uses for something else, and shows
 * the others. */
void wrapped_publish_all(void);

#endif
