#include "common/util/mapping.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files/atomic_path.h"
#include "common/files/blocks.h"
#include "common/files/result.h"
#include "tests/unit/scratch.h"

enum { SIZE = 1 << 20 };

/* As cp does it, in the same inode. `flags` is O_TRUNC, O_APPEND or 0. */
static void write_file(int flags, char byte, size_t size)
{
    g_autofree char *content = g_strnfill(size, byte);
    int fd = open("file", O_WRONLY | O_CREAT | flags, 0666);
    assert_int_equal(write(fd, content, size), size);
    close(fd);
}

static GBytes *map_new_file(GBytes *(*map)(const char *, struct error *))
{
    write_file(O_TRUNC, 'a', SIZE);
    assert_int_equal(utimensat(AT_FDCWD, "file", (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    mapping_begin();
    GBytes *bytes = map("file", NULL);
    assert_non_null(bytes);
    assert_true(mapping_check(NULL));
    return bytes;
}

static size_t count_old_bytes(GBytes *bytes)
{
    const char *data = g_bytes_get_data(bytes, NULL);
    size_t count = 0;
#pragma omp parallel for num_threads(4) reduction(+ : count)
    for (size_t i = 0; i < SIZE; i++)
        count += data[i] == 'a';
    return count;
}

static void lost_pages_read_as_zeros_on_every_thread(void **state)
{
    (void)state;
    g_autoptr(GBytes) bytes = map_new_file(file_map);
    assert_int_equal(truncate("file", 100), 0);
    assert_int_equal(count_old_bytes(bytes), 100);
    struct error error;
    assert_false(mapping_check(&error));
    assert_string_equal(error.message,
                        "file was changed or cut short while it was read; try again");
    mapping_begin();
    assert_true(mapping_check(NULL));
}

/* As on NFS, where a file that was renamed over faults, and its name leads to another. */
static void a_fault_alone_is_a_change(void **state)
{
    (void)state;
    g_autoptr(GBytes) bytes = map_new_file(file_map);
    assert_int_equal(rename("file", "old"), 0);
    write_file(O_TRUNC, 'b', SIZE);
    assert_int_equal(count_old_bytes(bytes), SIZE);
    assert_true(mapping_check(NULL));
    assert_int_equal(truncate("old", 0), 0);
    assert_int_equal(count_old_bytes(bytes), 0);
    assert_false(mapping_check(NULL));
}

static void nothing_is_published_after_a_change(void **state)
{
    (void)state;
    GBytes *bytes = map_new_file(file_map);
    write_file(0, 'b', 1);
    g_bytes_unref(bytes);
    assert_false(result_publish_file(".", "text", "x", 1, NULL));
    g_autoptr(BlockWriter) writer = blocks_create("blocks", 1, &(struct readers){0}, NULL);
    assert_false(blocks_seal(writer, NULL));
    g_auto(AtomicPath) target = {0};
    assert_true(atomic_path_begin(&target, "target", false, &(struct readers){0}, NULL));
    assert_false(atomic_path_publish(&target, NULL));
    assert_true(access("text", F_OK) && access("blocks", F_OK) && access("target", F_OK));
}

static void a_log_may_grow_but_not_start_again(void **state)
{
    (void)state;
    g_autoptr(GBytes) bytes = map_new_file(file_map_log);
    write_file(O_APPEND, 'b', 10);
    assert_true(mapping_check(NULL));
    write_file(O_TRUNC, 'b', SIZE + 20);
    assert_false(mapping_check(NULL));
}

static void any_other_sigbus_still_kills(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGBUS, SIG_DFL);
        map_new_file(file_map);
        raise(SIGBUS);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(any_other_sigbus_still_kills),
        SCRATCH_TEST(lost_pages_read_as_zeros_on_every_thread),
        SCRATCH_TEST(a_fault_alone_is_a_change),
        SCRATCH_TEST(nothing_is_published_after_a_change),
        SCRATCH_TEST(a_log_may_grow_but_not_start_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
