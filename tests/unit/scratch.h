/* For tests of files: cmocka, and a fresh working directory for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("'%s' lacks '%s'", text, part);                                               \
    } while (0)

static inline int scratch_enter(void **state)
{
    *state = g_dir_make_tmp("profile-hpc-test-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    g_autofree char *path = *state;
    return chdir("/") || nftw(path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

/* On the heap and of its exact size, so that a sanitizer sees a read beyond it. */
static inline GBytes *scratch_read(const char *path)
{
    g_autofree char *content = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &content, &size, NULL));
    return g_bytes_new(content, size);
}

/* The files and folders in the working directory, hidden ones included. */
static inline size_t scratch_entry_count(void)
{
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(listing))
        count++;
    return count;
}
