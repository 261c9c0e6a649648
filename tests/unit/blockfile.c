#include "tests/unit/scratch.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/format/blockfile_format.h"

enum { KIND = FOURCC('T', 'E', 'S', 'T'), APPLE = FOURCC('A', 'P', 'P', 'L'), PEAR = APPLE + 1 };

static struct error error;

static void put(struct block_writer *writer, uint32_t type, uint64_t key, const char *text)
{
    AUTO_BUFFER payload = {0};
    buffer_put_string(&payload, text);
    block_writer_put(writer, type, key, &payload);
}

static bool open_bytes(struct block_file *file, GBytes *bytes, uint32_t kind)
{
    return block_file_open(file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), kind, "f",
                           &error);
}

/* All payloads in order, or NULL. */
static char *read_all(GBytes *bytes)
{
    struct block_file file;
    if (!open_bytes(&file, bytes, KIND))
        return NULL;
    GString *all = g_string_new(NULL);
    AUTO_BUFFER payload = {0};
    bool good = true;
    for (size_t i = 0; good && i < file.block_count; i++)
        if ((good = block_file_read(&file, &file.blocks[i], &payload, &error)))
            g_string_append_printf(all, "%.*s ", (int)payload.size, payload.data);
    block_file_close(&file);
    return g_string_free(all, !good);
}

static void assert_holds(const char *path, const char *expected)
{
    g_autoptr(GBytes) bytes = scratch_read(path);
    g_autofree char *all = read_all(bytes);
    assert_non_null(all);
    assert_string_equal(all, expected);
}

static GBytes *sample_file(bool sealed)
{
    struct block_writer *writer = block_writer_create("f", KIND, &error);
    put(writer, PEAR, UINT64_MAX, "e");
    put(writer, APPLE, 7, "b");
    put(writer, PEAR, 0, "d");
    put(writer, APPLE, 7, "c");
    put(writer, APPLE, 2, "a");
    assert_true((sealed ? block_writer_seal : block_writer_commit)(writer, &error));
    uint64_t size = block_writer_size(writer);
    block_writer_free(writer);
    GBytes *bytes = scratch_read("f");
    assert_int_equal(g_bytes_get_size(bytes), size);
    return bytes;
}

static void blocks_are_found_by_type_and_key(void **state)
{
    (void)state;
    for (int sealed = 0; sealed < 2; sealed++) {
        g_autoptr(GBytes) bytes = sample_file(sealed);
        assert_holds("f", "a b c d e ");
        struct block_file file;
        size_t count;
        assert_true(open_bytes(&file, bytes, KIND));
        assert_int_equal(file.sealed, sealed);
        assert_ptr_equal(block_file_find(&file, APPLE, 7, &count), file.blocks + 1);
        assert_int_equal(count, 2);
        assert_ptr_equal(block_file_all(&file, PEAR, &count), file.blocks + 3);
        assert_int_equal(count, 2);
        assert_null(block_file_find(&file, APPLE, 3, NULL));
        block_file_close(&file);
    }
}

static void only_commits_are_seen(void **state)
{
    (void)state;
    g_bytes_unref(sample_file(true));
    struct block_writer *writer = block_writer_create("f", KIND, &error);
    put(writer, APPLE, 0, "abandoned");
    block_writer_free(writer);
    assert_holds("f", "a b c d e ");
    assert_int_equal(scratch_entry_count(), 1);

    writer = block_writer_create("f", KIND, &error);
    put(writer, APPLE, 0, "one");
    assert_true(block_writer_commit(writer, &error));
    put(writer, APPLE, 0, "two");
    assert_holds("f", "one ");
    assert_true(block_writer_seal(writer, &error));
    assert_holds("f", "one two ");
    block_writer_free(writer);
}

static void a_full_disk_keeps_the_last_commit(void **state)
{
    (void)state;
    struct block_writer *writer = block_writer_create("f", KIND, &error);
    put(writer, APPLE, 0, "one");
    assert_true(block_writer_commit(writer, &error));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){block_writer_size(writer) + 20, usual.rlim_max});
    put(writer, APPLE, 0, "two");
    bool committed = block_writer_commit(writer, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(committed);
    assert_false(block_writer_commit(writer, &error));
    assert_string_equal(error.message, "cannot write f: File too large");
    block_writer_free(writer);
    assert_holds("f", "one ");
}

static void files_follow_the_umask(void **state)
{
    (void)state;
    mode_t usual = umask(027);
    g_bytes_unref(sample_file(true));
    umask(usual);
    struct stat status;
    assert_int_equal(stat("f", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
}

static void no_changed_bit_gives_other_content(void **state)
{
    (void)state;
    g_autoptr(GBytes) good = sample_file(true);
    for (size_t bit = 0; bit < 8 * g_bytes_get_size(good); bit++) {
        g_autoptr(GBytes) bad = scratch_read("f");
        ((uint8_t *)g_bytes_get_data(bad, NULL))[bit / 8] ^= 1 << bit % 8;
        g_autofree char *all = read_all(bad);
        assert_null(all);
    }
}

static void assert_refused(const void *data, size_t size, uint32_t kind, const char *message)
{
    struct block_file file;
    assert_false(block_file_open(&file, data, size, kind, "f", &error));
    assert_contains(error.message, message);
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    g_autoptr(GBytes) bytes = sample_file(true);
    size_t size;
    uint8_t *data = (uint8_t *)g_bytes_get_data(bytes, &size);
    assert_refused(NULL, 0, KIND, "f is empty");
    assert_refused("#!/bin/sh\necho hello\n", 21, KIND, "f is not a file that profile-hpc wrote");
    assert_refused(data, size, APPLE, "wrong kind of file: 'TEST' where 'APPL' belongs");
    for (size_t length = FILE_HEADER_SIZE; length < size; length++)
        assert_refused(data, length, KIND, "cut short");
    data[FILE_HEADER_SIZE - 4] = 200;
    assert_refused(data, size, KIND, "format version 200");
}

static void a_payload_is_in_proportion_to_its_block(void **state)
{
    (void)state;
    enum { SIZE = 8 << 20 };
    g_autofree char *zeros = g_malloc0(SIZE);
    AUTO_BUFFER encoded = {0};
    AUTO_BUFFER payload = {0};
    block_encode(&encoded, APPLE, 0, zeros, SIZE);
    assert_in_range(encoded.size, SIZE / BLOCK_MAX_RATIO, SIZE / BLOCK_MAX_RATIO + 64);
    assert_null(block_decode(&(struct block){APPLE, 0, encoded.data, encoded.size}, &payload));
    assert_int_equal(payload.size, SIZE);
    assert_memory_equal(payload.data, zeros, SIZE);
}

static void a_difference_wraps_around(void **state)
{
    (void)state;
    AUTO_BUFFER bytes = {0};
    buffer_put_signed(&bytes, INT64_MAX);
    buffer_put_signed(&bytes, -3);
    struct cursor in = cursor_over(bytes.data, bytes.size);
    uint32_t before = 14;
    assert_int_equal(before + cursor_change(&in), (1ULL << 63) + 13);
    assert_int_equal(before + cursor_change(&in), 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(blocks_are_found_by_type_and_key),
        SCRATCH_TEST(only_commits_are_seen),
        SCRATCH_TEST(a_full_disk_keeps_the_last_commit),
        SCRATCH_TEST(files_follow_the_umask),
        SCRATCH_TEST(no_changed_bit_gives_other_content),
        cmocka_unit_test(a_difference_wraps_around),
        SCRATCH_TEST(refusals_name_the_cause),
        SCRATCH_TEST(a_payload_is_in_proportion_to_its_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
