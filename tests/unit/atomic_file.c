#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <utime.h>

#include "common/util/atomic_file.h"
#include "tests/unit/scratch.h"

static const struct readers EVERYONE;

static bool publish(const char *text, unsigned flags, struct error *error)
{
    AUTO_ATOMIC_FILE file = {0};
    return atomic_file_create(&file, "f", flags, &EVERYONE, error) &&
           atomic_file_write(&file, text, strlen(text), error) && atomic_file_publish(&file, error);
}

static void assert_content(const char *expected)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("f", &text, NULL, NULL));
    assert_string_equal(text, expected);
}

static void make_old(const char *path)
{
    assert_int_equal(utime(path, &(struct utimbuf){1, 1}), 0);
}

static void a_file_appears_only_when_published(void **state)
{
    (void)state;
    assert_true(publish("old", 0, NULL));
    struct atomic_file file = {0};
    assert_true(atomic_file_create(&file, "f", 0, &READERS_OWNER_ONLY, NULL));
    assert_true(atomic_file_write(&file, "new", 3, NULL));
    struct stat status;
    assert_int_equal(stat(file.temporary, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
    atomic_file_clear(&file);
    assert_content("old");

    struct error error;
    assert_false(publish("new", ATOMIC_FILE_NO_REPLACE, &error));
    assert_int_equal(error.code, EEXIST);
    assert_content("old");
    assert_true(publish("new", 0, NULL));
    assert_content("new");
    assert_int_equal(scratch_entry_count(), 1);
}

static void one_writer_excludes_others_until_it_stalls(void **state)
{
    (void)state;
    AUTO_ATOMIC_FILE first = {0};
    assert_true(atomic_file_create(&first, "f", ATOMIC_FILE_ONE_WRITER, &EVERYONE, NULL));
    struct error error;
    assert_false(publish("second", ATOMIC_FILE_ONE_WRITER, &error));
    assert_int_equal(error.code, EEXIST);
    make_old(first.temporary);
    assert_true(publish("third", ATOMIC_FILE_ONE_WRITER, NULL));
    assert_content("third");
}

static void abandoning_removes_files_and_directories(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        struct atomic_file file = {0}, folder = {0};
        bool ok = publish("kept", 0, NULL) && atomic_file_create(&file, "g", 0, &EVERYONE, NULL) &&
                  atomic_file_create(&folder, "d", ATOMIC_FILE_DIRECTORY, &EVERYONE, NULL) &&
                  atomic_file_make_parents(g_strconcat(folder.temporary, "/a/b/c", NULL), NULL);
        atomic_file_abandon_all();
        _exit(!ok);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_content("kept");
    assert_int_equal(scratch_entry_count(), 1);
}

static void sweeping_takes_stale_temporaries_of_any_release(void **state)
{
    (void)state;
    g_autofree char *hashed = g_strdup_printf(".writing-%08x-0123abcd", g_str_hash("é.zip"));
    const char *names[] = {".writing-é.zip-0123456789abcdef", hashed,
                           ".writing-é.zip-2-0123456789abcdef", ".0123456789abcdef0123.part",
                           ".notes.part"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_true(g_file_set_contents(names[i], "", 0, NULL));
        make_old(names[i]);
    }
    AUTO_ATOMIC_FILE live = {0};
    assert_true(atomic_file_create(&live, "é.zip", 0, &EVERYONE, NULL));
    atomic_file_sweep("é.zip", ATOMIC_FILE_STALE_AGE);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_int_equal(access(names[i], F_OK) == 0, i >= 2);
    atomic_file_sweep_directory(".", ATOMIC_FILE_STALE_AGE);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_int_equal(access(names[i], F_OK) == 0, i >= 4);
    assert_true(atomic_file_publish(&live, NULL));
}

static void a_directory_is_stale_only_if_all_in_it_is(void **state)
{
    (void)state;
    AUTO_ATOMIC_FILE folder = {0};
    assert_true(atomic_file_create(&folder, "d", ATOMIC_FILE_DIRECTORY, &EVERYONE, NULL));
    g_autofree char *inner = g_strconcat(folder.temporary, "/growing", NULL);
    assert_true(g_file_set_contents(inner, "", 0, NULL));
    make_old(folder.temporary);
    atomic_file_sweep("d", ATOMIC_FILE_STALE_AGE);
    assert_int_equal(access(inner, F_OK), 0);
    make_old(inner);
    atomic_file_sweep("d", ATOMIC_FILE_STALE_AGE);
    assert_int_equal(scratch_entry_count(), 0);

    /* Its writer wakes up and goes on, but must not publish what is left. */
    assert_true(atomic_file_make_parents(inner, NULL));
    assert_false(atomic_file_publish(&folder, NULL));
    assert_int_not_equal(access("d", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_appears_only_when_published),
        SCRATCH_TEST(one_writer_excludes_others_until_it_stalls),
        SCRATCH_TEST(abandoning_removes_files_and_directories),
        SCRATCH_TEST(sweeping_takes_stale_temporaries_of_any_release),
        SCRATCH_TEST(a_directory_is_stale_only_if_all_in_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
