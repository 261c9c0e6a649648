#include "common/util/readers.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/util/bytes.h"

#define POSIX_ACL_XATTR "system.posix_acl_access"
#define NFS4_ACL_XATTR "system.nfs4_acl"

enum { MAX_ACL_ENTRIES = 512, MAX_NFS4_ACL_SIZE = 8192, FD_PATH_SIZE = 32 };

static bool has_grant(const struct readers *readers, struct readers_grant grant)
{
    for (unsigned i = 0; i < readers->count; i++)
        if (readers->grants[i].is_group == grant.is_group && readers->grants[i].id == grant.id)
            return true;
    return !readers->is_limited;
}

static struct readers_grant group_grant(gid_t group)
{
    return (struct readers_grant){true, group};
}

static void add_grant(struct readers *readers, struct readers_grant grant)
{
    if (readers->count < READERS_MAX_GRANTS && !has_grant(readers, grant))
        readers->grants[readers->count++] = grant;
}

static bool is_owner_only(const struct readers *readers)
{
    return readers->is_limited && !readers->count;
}

void readers_intersect(struct readers *readers, const struct readers *other)
{
    if (!readers->is_limited) {
        *readers = *other;
        return;
    }
    struct readers both = READERS_OWNER_ONLY;
    for (unsigned i = 0; i < readers->count; i++)
        if (has_grant(other, readers->grants[i]))
            add_grant(&both, readers->grants[i]);
    *readers = both;
}

/* A POSIX ACL as its extended attribute holds it, in little-endian order. While a file has one, the
 * group bits of its mode are a mask over all entries but those for its owner and for others. */
struct posix_acl {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
    ssize_t count; /* 0 if the file has none, and negative if that is not known */
};

/* 0 if there is none, and negative if that is not known. */
static ssize_t read_xattr(const char *path, const char *name, void *value, size_t room)
{
    ssize_t size = getxattr(path, name, value, room);
    return size < 0 && (errno == ENODATA || errno == ENOTSUP) ? 0 : size;
}

static void read_posix_acl(const char *path, struct posix_acl *acl)
{
    ssize_t size = read_xattr(path, POSIX_ACL_XATTR, acl, sizeof acl->header + sizeof acl->entries);
    acl->count = size > 0 ? size / (ssize_t)sizeof *acl->entries : size;
}

/* False for an entry that the mask does not apply to. */
static bool grant_of_entry(struct posix_acl_xattr_entry entry, gid_t file_group,
                           struct readers_grant *grant)
{
    unsigned tag = le16toh(entry.e_tag);
    *grant = (struct readers_grant){tag != ACL_USER,
                                    tag == ACL_GROUP_OBJ ? file_group : le32toh(entry.e_id)};
    return tag == ACL_USER || tag == ACL_GROUP || tag == ACL_GROUP_OBJ;
}

/* `access` is S_IROTH or S_IXOTH. */
static struct readers readers_of_posix_acl(const struct posix_acl *acl, const struct stat *status,
                                           mode_t access)
{
    struct readers granted = READERS_OWNER_ONLY;
    bool is_everyone = status->st_mode & access;
    for (ssize_t i = 0; i < acl->count; i++) {
        struct readers_grant grant;
        if (!grant_of_entry(acl->entries[i], status->st_gid, &grant))
            continue;
        if (le16toh(acl->entries[i].e_perm) & status->st_mode >> 3 & access)
            add_grant(&granted, grant);
        else if (grant.is_group)
            is_everyone = false;
        else /* A user who is shut out by name could be in any group. */
            return READERS_OWNER_ONLY;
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

/* Who can read a file, or search a directory. Its owner could change its mode, so always can. */
static struct readers readers_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return READERS_OWNER_ONLY;
    mode_t access = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
    if (!(status.st_mode >> 3 & access))
        return READERS_OWNER_ONLY;
    struct posix_acl acl;
    read_posix_acl(path, &acl);
    if (acl.count)
        return acl.count < 0 ? READERS_OWNER_ONLY : readers_of_posix_acl(&acl, &status, access);
    char nfs4_acl[MAX_NFS4_ACL_SIZE];
    ssize_t size = read_xattr(path, NFS4_ACL_XATTR, nfs4_acl, sizeof nfs4_acl);
    if (size < 0 || (size > 0 && nfs4_acl_denies(cursor_over(nfs4_acl, size), access)))
        return READERS_OWNER_ONLY;
    return status.st_mode & access ? (struct readers){0}
                                   : (struct readers){true, 1, {group_grant(status.st_gid)}};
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

/* Takes out what grants anything to others than `readers`. Returns whether there was any. */
static bool filter_posix_acl(struct posix_acl *acl, gid_t file_group, const struct readers *readers)
{
    bool has_changed = false;
    ssize_t kept = 0;
    for (ssize_t i = 0; i < acl->count; i++) {
        struct posix_acl_xattr_entry entry = acl->entries[i];
        struct readers_grant grant;
        if (grant_of_entry(entry, file_group, &grant) && entry.e_perm &&
            !has_grant(readers, grant)) {
            has_changed = true;
            if (le16toh(entry.e_tag) != ACL_GROUP_OBJ)
                continue;
            entry.e_perm = 0;
        }
        acl->entries[kept++] = entry;
    }
    acl->count = kept;
    return has_changed;
}

static bool give_to_a_group(const char *path, const struct readers *readers)
{
    for (unsigned i = 0; i < readers->count; i++)
        if (readers->grants[i].is_group && chown(path, -1, readers->grants[i].id) == 0)
            return true;
    return false;
}

/* Gives `path` as much of the mode in `status` as `readers` allows, where `present` could read it
 * so far. The steps are in an order that admits nobody else in between. */
static void set_access(const char *path, const struct stat *status, struct readers present,
                       const struct readers *readers)
{
    mode_t owner_bits = status->st_mode & ~(S_IFMT | S_IRWXG | S_IRWXO);
    mode_t group_bits = status->st_mode & S_IRWXG;
    readers_intersect(&present, readers);
    if (chmod(path, owner_bits) != 0 || is_owner_only(&present))
        return;
    bool keeps_group = has_grant(&present, group_grant(status->st_gid));
    bool has_new_group = !keeps_group && give_to_a_group(path, &present);
    if (has_new_group)
        group_bits &= ~S_IWGRP;

    struct posix_acl acl;
    struct stat now;
    read_posix_acl(path, &acl);
    if (acl.count < 0 || (!acl.count && !keeps_group && !has_new_group) || stat(path, &now) != 0)
        return;
    if (!filter_posix_acl(&acl, now.st_gid, &present) ||
        setxattr(path, POSIX_ACL_XATTR, &acl, sizeof acl.header + acl.count * sizeof *acl.entries,
                 0) == 0)
        chmod(path, owner_bits | group_bits);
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

/* Whether there is nothing to take away. */
static bool is_restricted(const struct readers *readers, const char *path,
                          const struct stat *status)
{
    if (status->st_mode & S_IRWXO)
        return false;
    if (!(status->st_mode & S_IRWXG))
        return true;
    struct posix_acl acl;
    read_posix_acl(path, &acl);
    return acl.count ? acl.count > 0 && !filter_posix_acl(&acl, status->st_gid, readers)
                     : has_grant(readers, group_grant(status->st_gid));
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
