#include "common/readers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/bytes.h"

#define POSIX_ACL_XATTR "system.posix_acl_access"
#define NFS4_ACL_XATTR "system.nfs4_acl"

enum { MAX_ACL_SIZE = 4096, FD_PATH_SIZE = 32 };

static bool has_group(const struct readers *readers, gid_t group)
{
    for (unsigned i = 0; i < readers->group_count; i++)
        if (readers->groups[i] == group)
            return true;
    return !readers->is_limited;
}

static void add_group(struct readers *readers, gid_t group)
{
    if (readers->group_count < READERS_MAX_GROUPS && !has_group(readers, group))
        readers->groups[readers->group_count++] = group;
}

static bool is_owner_only(const struct readers *readers)
{
    return readers->is_limited && !readers->group_count;
}

void readers_intersect(struct readers *readers, const struct readers *other)
{
    if (!readers->is_limited) {
        *readers = *other;
        return;
    }
    struct readers both = READERS_OWNER_ONLY;
    for (unsigned i = 0; i < readers->group_count; i++)
        if (has_group(other, readers->groups[i]))
            add_group(&both, readers->groups[i]);
    *readers = both;
}

/* `access` is S_IROTH or S_IXOTH. With an ACL, the group bits of the mode are its mask. */
static struct readers readers_of_posix_acl(struct cursor acl, const struct stat *status,
                                           mode_t access)
{
    struct readers granted = READERS_OWNER_ONLY;
    bool is_everyone = status->st_mode & access;
    cursor_take(&acl, 4); /* the version */
    while (cursor_left(&acl)) {
        unsigned tag = cursor_fixed(&acl, 2);
        bool allows = cursor_fixed(&acl, 2) & (status->st_mode >> 3) & access;
        uint32_t id = cursor_fixed(&acl, 4);
        /* A user who is shut out by name could be in any group. */
        if (tag == ACL_USER && !allows)
            return READERS_OWNER_ONLY;
        if (tag != ACL_GROUP_OBJ && tag != ACL_GROUP)
            continue;
        if (allows)
            add_group(&granted, tag == ACL_GROUP ? id : status->st_gid);
        is_everyone &= allows;
    }
    return is_everyone ? (struct readers){0} : granted;
}

static uint32_t take_xdr_number(struct cursor *cursor)
{
    return __builtin_bswap32(cursor_fixed(cursor, 4));
}

/* The mode of a file on NFSv4 does not show the entries that deny access (RFC 7530, 6.2.1). */
static bool nfs4_acl_denies(struct cursor acl, mode_t access)
{
    enum { ACE_DENY = 1, ACE_INHERIT_ONLY = 0x8, ACE_READ = 0x1, ACE_EXECUTE = 0x20 };
    for (uint32_t count = take_xdr_number(&acl); count && !acl.failed; count--) {
        uint32_t type = take_xdr_number(&acl), flags = take_xdr_number(&acl);
        uint32_t mask = take_xdr_number(&acl);
        size_t length = take_xdr_number(&acl);
        const char *who = cursor_take(&acl, (length + 3) & ~3UL);
        /* The mode does show OWNER@, GROUP@ and EVERYONE@. */
        bool is_named = who && length && who[length - 1] != '@';
        if (type == ACE_DENY && is_named && !(flags & ACE_INHERIT_ONLY) &&
            mask & (access == S_IXOTH ? ACE_EXECUTE : ACE_READ))
            return true;
    }
    return acl.failed;
}

/* 0 if there is none, and negative if that is not known. */
static ssize_t read_acl(const char *path, const char *name, char acl[MAX_ACL_SIZE])
{
    ssize_t size = getxattr(path, name, acl, MAX_ACL_SIZE);
    return size < 0 && (errno == ENODATA || errno == ENOTSUP) ? 0 : size;
}

/* Who can read a file, or search a directory. Its owner could change its mode, so always can. */
static struct readers readers_of(const char *path)
{
    struct stat status;
    char acl[MAX_ACL_SIZE];
    if (stat(path, &status) != 0)
        return READERS_OWNER_ONLY;
    mode_t access = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
    if (!(status.st_mode >> 3 & access))
        return READERS_OWNER_ONLY;
    ssize_t size = read_acl(path, POSIX_ACL_XATTR, acl);
    if (size > 0)
        return readers_of_posix_acl(cursor_over(acl, size), &status, access);
    if (size < 0 || (size = read_acl(path, NFS4_ACL_XATTR, acl)) < 0 ||
        (size > 0 && nfs4_acl_denies(cursor_over(acl, size), access)))
        return READERS_OWNER_ONLY;
    return status.st_mode & access ? (struct readers){0}
                                   : (struct readers){true, 1, {status.st_gid}};
}

/* Unlike fgetxattr, this also serves a descriptor that was opened with O_PATH. */
static const char *fd_path(char path[FD_PATH_SIZE], int fd)
{
    snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
    return path;
}

void readers_limit_by_file(struct readers *readers, const char *path)
{
    if (is_owner_only(readers))
        return;
    struct readers of_file = readers_of(path);
    readers_intersect(readers, &of_file);
}

static char *real_parent(const char *path, char parent[PATH_MAX])
{
    char copy[PATH_MAX];
    bool exists = realpath(path, copy);
    if (!exists)
        snprintf(copy, sizeof copy, "%s", path);
    char *slash = strrchr(copy, '/');
    if (!slash)
        return NULL;
    slash[slash == copy] = 0;
    return exists ? memcpy(parent, copy, strlen(copy) + 1) : realpath(copy, parent);
}

void readers_limit_by_path(struct readers *readers, const char *path, int fd)
{
    char directory[PATH_MAX], open_path[FD_PATH_SIZE];
    readers_limit_by_file(readers, fd < 0 ? path : fd_path(open_path, fd));
    if (is_owner_only(readers) || !real_parent(path, directory)) {
        *readers = READERS_OWNER_ONLY;
        return;
    }
    for (char *slash; directory[0] && directory[1] && (slash = strrchr(directory, '/')); *slash = 0)
        readers_limit_by_file(readers, directory);
}

/* Gives `path` as much of `mode` as `readers` allows, where `present` could read it so far. The
 * steps are in an order that admits nobody else in between. */
static void set_access(const char *path, const struct stat *status, struct readers present,
                       const struct readers *readers)
{
    mode_t owner_bits = status->st_mode & ~(S_IFMT | S_IRWXG | S_IRWXO);
    mode_t group_bits = status->st_mode & S_IRWXG;
    mode_t read_bits = S_ISDIR(status->st_mode) ? S_IRGRP | S_IXGRP : S_IRGRP;
    readers_intersect(&present, readers);
    if (chmod(path, owner_bits) != 0 || is_owner_only(&present))
        return;
    /* Group bits would bring the named entries of an ACL back to life. */
    char acl[MAX_ACL_SIZE];
    if (read_acl(path, POSIX_ACL_XATTR, acl) != 0) {
        if (removexattr(path, POSIX_ACL_XATTR) != 0)
            return;
        group_bits &= read_bits;
    }
    if (has_group(&present, status->st_gid)) {
        chmod(path, owner_bits | group_bits);
        return;
    }
    for (unsigned i = 0; i < present.group_count; i++)
        if (chown(path, -1, present.groups[i]) == 0) {
            chmod(path, owner_bits | (group_bits & read_bits));
            return;
        }
}

int readers_create(const struct readers *readers, const char *path, int flags)
{
    flags |= O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(path, flags, is_owner_only(readers) ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (fd < 0 || !readers->is_limited || is_owner_only(readers))
        return fd;

    /* That file shows what the umask and a default ACL allow. It is not used, because anyone may
     * have opened it already. */
    char open_path[FD_PATH_SIZE];
    struct stat usual;
    bool is_known = fstat(fd, &usual) == 0;
    struct readers present = readers_of(fd_path(open_path, fd));
    close(fd);
    unlink(path);
    fd = open(path, flags, S_IRUSR | S_IWUSR);
    if (fd >= 0 && is_known)
        set_access(fd_path(open_path, fd), &usual, present, readers);
    return fd;
}

/* Whether the mode alone shows that there is nothing to take away. */
static bool is_restricted(const struct readers *readers, const char *path,
                          const struct stat *status)
{
    char acl[MAX_ACL_SIZE];
    return !(status->st_mode & S_IRWXO) &&
           (!(status->st_mode & S_IRWXG) ||
            (has_group(readers, status->st_gid) && read_acl(path, POSIX_ACL_XATTR, acl) == 0));
}

void readers_restrict(const struct readers *readers, int fd)
{
    char path[FD_PATH_SIZE];
    struct stat status;
    if (readers->is_limited && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
        !is_restricted(readers, fd_path(path, fd), &status))
        set_access(path, &status, readers_of(path), readers);
}

static void restrict_entry(const struct readers *readers, int parent_fd, const char *name,
                           int flags)
{
    int fd = openat(parent_fd, name, O_PATH | O_CLOEXEC | flags);
    if (fd < 0)
        return;
    readers_restrict(readers, fd);
    int directory_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close(fd);
    DIR *directory = directory_fd < 0 ? NULL : fdopendir(directory_fd);
    if (!directory) {
        if (directory_fd >= 0)
            close(directory_fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            restrict_entry(readers, directory_fd, entry->d_name, O_NOFOLLOW);
    closedir(directory);
}

void readers_restrict_tree(const struct readers *readers, const char *path)
{
    if (readers->is_limited)
        restrict_entry(readers, AT_FDCWD, path, 0);
}
