/* What tests/finish/privacy.bats cannot set up: a deleted original, and the ACLs of NFSv4. */
#include "common/util/readers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/util/bytes.h"
#include "tests/unit/scratch.h"

enum { ALLOW, DENY, READ_DATA = 1, WRITE_DATA = 2 };

static struct buffer nfs4_acl;

/* Stands in for a server, which gives every file this ACL. */
ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    (void)path;
    errno = ENOTSUP;
    if (strcmp(name, "system.nfs4_acl") != 0 || !nfs4_acl.size || nfs4_acl.size > size)
        return -1;
    memcpy(value, nfs4_acl.data, nfs4_acl.size);
    return (ssize_t)nfs4_acl.size;
}

static void put_entry(uint32_t type, uint32_t mask, const char *who)
{
    uint32_t fields[] = {type, 0, mask, strlen(who)};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        buffer_put_fixed(&nfs4_acl, GUINT32_SWAP_LE_BE(fields[i]), 4);
    buffer_put(&nfs4_acl, who, strlen(who));
    buffer_put_fixed(&nfs4_acl, 0, -strlen(who) % 4);
}

static int create_public_file(void)
{
    int fd = open("file", O_RDWR | O_CREAT, 0644);
    assert_int_equal(fchmod(fd, 0644), 0);
    return fd;
}

static bool is_limited_with_entry(uint32_t type, uint32_t mask, const char *who)
{
    buffer_put_fixed(&nfs4_acl, GUINT32_SWAP_LE_BE(2), 4);
    put_entry(ALLOW, READ_DATA, "EVERYONE@");
    put_entry(type, mask, who);
    struct readers readers = {0};
    readers_limit_by_file(&readers, "file");
    buffer_free(&nfs4_acl);
    return readers.is_limited;
}

static void an_nfs4_entry_that_denies_reading_counts(void **state)
{
    (void)state;
    close(create_public_file());
    assert_true(is_limited_with_entry(DENY, READ_DATA, "guest@example.org"));
    assert_false(is_limited_with_entry(DENY, WRITE_DATA, "guest@example.org"));
    assert_false(is_limited_with_entry(ALLOW, READ_DATA, "guest@example.org"));
}

static void a_replaced_file_is_judged_by_its_own_mode(void **state)
{
    assert_int_equal(chmod(*state, 0755), 0);
    struct readers of_directory = {0};
    readers_limit_by_path(&of_directory, *state, -1);
    g_autofree char *path = g_build_filename(*state, "file", NULL);
    int fd = create_public_file();
    assert_int_equal(unlink(path), 0);

    struct readers deleted = {0}, missing = {0}, replaced = {0};
    readers_limit_by_path(&deleted, path, fd);
    assert_int_equal(deleted.is_limited, of_directory.is_limited);
    readers_limit_by_path(&missing, path, -1);
    assert_true(missing.is_limited);
    assert_int_equal(fchmod(fd, 0600), 0);
    close(create_public_file());
    readers_limit_by_path(&replaced, path, fd);
    assert_true(replaced.is_limited && !replaced.count);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_nfs4_entry_that_denies_reading_counts),
        SCRATCH_TEST(a_replaced_file_is_judged_by_its_own_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
