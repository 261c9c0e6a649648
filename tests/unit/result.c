#include "tests/unit/scratch.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "common/files/result.h"

#define NODE_TEXT "the bytes of a node file, of a node file, of a node file"

/* Each name is a file that holds `data`. One that ends in '@' is a link. */
static void write_zip(const char *compression, const char *data, size_t size,
                      const char *const *names)
{
    struct archive *writer = archive_write_new();
    archive_write_set_format_zip(writer);
    assert_int_equal(archive_write_set_format_option(writer, "zip", "compression", compression), 0);
    assert_int_equal(archive_write_open_filename(writer, "r.zip"), 0);
    for (; *names; names++) {
        bool is_link = g_str_has_suffix(*names, "@");
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, *names);
        archive_entry_set_mode(entry, (is_link ? AE_IFLNK : AE_IFREG) | 0644);
        archive_entry_set_symlink(entry, is_link ? "elsewhere" : NULL);
        archive_entry_set_size(entry, is_link ? 0 : size);
        assert_int_equal(archive_write_header(writer, entry), 0);
        archive_write_data(writer, data, is_link ? 0 : size);
        archive_entry_free(entry);
    }
    assert_int_equal(archive_write_free(writer), 0);
}
#define ZIP(compression, ...)                                                                      \
    write_zip(compression, NODE_TEXT, sizeof NODE_TEXT, (const char *[]){__VA_ARGS__, NULL})

static void assert_reads(const char *path, const char *meant)
{
    struct error error = {0};
    g_autoptr(Result) result = result_open(path, &error);
    if (!result)
        fail_msg("%s\n", error.message);
    assert_string_equal(result_path(result), meant);
    g_autoptr(GPtrArray) nodes = result_list(result, "nodes");
    assert_int_equal(nodes->len, 2);
    assert_string_equal(nodes->pdata[0], "nodes/a.phpc");
    const char *names[] = {nodes->pdata[1], "manifest.json", nodes->pdata[0]};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_true(result_has(result, names[i]));
        g_autoptr(GBytes) bytes = result_read(result, names[i], NULL);
        assert_int_equal(g_bytes_get_size(bytes), sizeof NODE_TEXT);
        assert_string_equal(g_bytes_get_data(bytes, NULL), NODE_TEXT);
    }
    assert_false(result_has(result, "index.html"));
    assert_null(result_read(result, "index.html", &error));
    assert_contains(error.message, "index.html");
}

static void assert_refused(const char *path, const char *message)
{
    struct error error = {0};
    assert_null(result_open(path, &error));
    assert_contains(error.message, message);
}

static void a_directory_opens_as_people_name_it(void **state)
{
    (void)state;
    g_mkdir_with_parents("a b/nodes", 0777);
    const char *files[] = {"a b/nodes/b.phpc", "a b/nodes/a.phpc", "a b/nodes/.writing-1",
                           "a b/manifest.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_true(g_file_set_contents(files[i], NODE_TEXT, sizeof NODE_TEXT, NULL));
    assert_reads("a b", "a b");
    assert_reads("a b//", "a b");
    assert_reads("a b/manifest.json", "a b");
    assert_refused("a b/nodes", "is not a result");
    assert_refused("missing", "cannot read missing: No such file");
    assert_refused("a b/nodes/a.phpc", "neither a result directory nor its zip");
    mkfifo("pipe", 0600);
    assert_refused("pipe", "not a regular file");
}

static void an_archive_opens_however_it_was_packed(void **state)
{
    (void)state;
    ZIP("store", "r/nodes/b.phpc", "r/manifest.json", "r/run", "r/nodes/a.phpc");
    assert_reads("r.zip", "r.zip");
    assert_reads("r.zip/", "r.zip");
    ZIP("deflate", "./nodes/a.phpc", "./nodes/b.phpc", "./manifest.json");
    assert_reads("r.zip", "r.zip");
    ZIP("deflate", "__MACOSX/x/r/._manifest.json", "x/r\xe9/nodes/a.phpc", "x/r\xe9/nodes/b.phpc",
        "x/r\xe9/nodes/.DS_Store", "x/r\xe9/manifest.json");
    assert_reads("r.zip", "r.zip");
}

static void stored_block_files_are_not_copied(void **state)
{
    (void)state;
    ZIP("store", "r/manifest.json", "r/database.phpc");
    g_autoptr(Result) result = result_open("r.zip", NULL);
    g_autoptr(GBytes) once = result_read(result, "database.phpc", NULL);
    g_autoptr(GBytes) again = result_read(result, "database.phpc", NULL);
    assert_ptr_equal(g_bytes_get_data(once, NULL), g_bytes_get_data(again, NULL));
}

static void odd_archives_are_refused(void **state)
{
    (void)state;
    ZIP("store", "r/manifest.json", "r/../x");
    assert_refused("r.zip", "'r/../x' leads out");
    ZIP("store", "r/manifest.json", "/x");
    assert_refused("r.zip", "'/x' leads out");
    ZIP("store", "r/manifest.json", "r\\..\\..\\x");
    assert_refused("r.zip", "leads out");
    ZIP("store", "r/manifest.json", "r/link@");
    assert_refused("r.zip", "holds a link");
    ZIP("store", "r/manifest.json", "r/x", "r/./x");
    assert_refused("r.zip", "'r/x' twice");
    ZIP("store", "r/manifest.json", "s/manifest.json");
    assert_refused("r.zip", "more than one result");
    ZIP("store", "holiday.jpg");
    assert_refused("r.zip", "holds no result");
    assert_int_equal(truncate("r.zip", 60), 0);
    assert_refused("r.zip", "cut short");
}

static void overwrite(const void *data, size_t size)
{
    FILE *file = fopen("r.zip", "r+");
    assert_int_equal(fwrite(data, 1, size, file), size);
    fclose(file);
}

static void an_absurd_size_is_refused(void **state)
{
    (void)state;
    ZIP("deflate", "r/manifest.json");
    g_autoptr(GBytes) bytes = scratch_read("r.zip");
    size_t size;
    char *data = (char *)g_bytes_get_data(bytes, &size);
    enum { LOCAL_SIZE_TOP = 25, CENTRAL_SIZE_TOP = 27 };
    data[LOCAL_SIZE_TOP] = ((char *)memmem(data, size, "PK\1\2", 4))[CENTRAL_SIZE_TOP] = 0x7f;
    overwrite(data, size);
    assert_refused("r.zip", "claims to hold far more");
}

/* Each is far below what an archive as a whole may unpack to. */
static void a_bomb_in_a_file_that_is_read_is_refused(void **state)
{
    (void)state;
    enum { SIZE = 8 << 20 };
    g_autofree char *zeros = g_malloc0(SIZE);
    const char *const names[] = {"r/database.phpc", "r/roofline.json", "r/binaries/1a80"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        write_zip("deflate", zeros, SIZE, (const char *[]){"r/run", names[i], NULL});
        if (strchr(names[i], '.'))
            assert_refused("r.zip", "files unpack to far more");
    }
    g_autoptr(Result) with_a_sparse_binary = result_open("r.zip", NULL);
    assert_non_null(with_a_sparse_binary);
}

static void no_changed_byte_gives_another_manifest(void **state)
{
    (void)state;
    for (int stored = 0; stored < 2; stored++) {
        ZIP(stored ? "store" : "deflate", "r/manifest.json", "r/nodes/a.phpc");
        g_autoptr(GBytes) bytes = scratch_read("r.zip");
        size_t size;
        char *data = (char *)g_bytes_get_data(bytes, &size);
        for (size_t at = 0; at < size; at++) {
            data[at] ^= 0x24;
            overwrite(data, size);
            data[at] ^= 0x24;
            struct error error = {0};
            g_autoptr(Result) result = result_open("r.zip", &error);
            g_autoptr(GBytes) text = result ? result_read(result, "manifest.json", &error) : NULL;
            if (text)
                assert_string_equal(g_bytes_get_data(text, NULL), NODE_TEXT);
            else
                assert_contains(error.message, "r.zip");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_directory_opens_as_people_name_it),
        SCRATCH_TEST(an_archive_opens_however_it_was_packed),
        SCRATCH_TEST(stored_block_files_are_not_copied),
        SCRATCH_TEST(odd_archives_are_refused),
        SCRATCH_TEST(an_absurd_size_is_refused),
        SCRATCH_TEST(a_bomb_in_a_file_that_is_read_is_refused),
        SCRATCH_TEST(no_changed_byte_gives_another_manifest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
