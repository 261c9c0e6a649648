#include "common/files/error_glib.h"
#include "common/files/result.h"
#include "tests/unit/scratch.h"

static void setters_keep_the_code_and_errno(void **state)
{
    (void)state;
    struct error error, copy;
    errno = EACCES;
    assert_false(error_set_errno(&error, "cannot read %s", "f"));
    assert_false(error_prefix(&error, "step %d: ", 2));
    assert_false(error_copy(&copy, &error));
    assert_int_equal(copy.code, EACCES);
    assert_string_equal(copy.message, "step 2: cannot read f: Permission denied");
    assert_false(error_set(&error, EINVAL, "replaced"));
    assert_false(error_set(NULL, EINVAL, "dropped"));
    assert_int_equal(error.code, EINVAL);
    assert_string_equal(error.message, "replaced");
    assert_int_equal(errno, EACCES);
}

static void a_long_message_is_cut(void **state)
{
    (void)state;
    struct error error;
    error_set_errno(&error, "%9000s", "");
    error_prefix(&error, "first");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
    assert_int_not_equal(error.code, 0);
}

static void an_error_of_glib_gets_a_code(void **state)
{
    (void)state;
    struct error error;
    g_autoptr(GError) cause = NULL;
    assert_null(g_dir_open("absent", 0, &cause));
    assert_false(error_from_glib(&error, cause));
    assert_int_equal(error.code, ENOENT);
    assert_string_equal(error.message, cause->message);
}

static void absent_differs_from_foreign(void **state)
{
    (void)state;
    struct error error;
    assert_null(result_open("r.zip", &error));
    assert_int_equal(error.code, ENOENT);
    assert_true(g_file_set_contents("r.zip", "some text", -1, NULL));
    assert_null(result_open("r.zip", &error));
    assert_int_equal(error.code, EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(setters_keep_the_code_and_errno),
        cmocka_unit_test(a_long_message_is_cut),
        SCRATCH_TEST(an_error_of_glib_gets_a_code),
        SCRATCH_TEST(absent_differs_from_foreign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
