/* Who may read what is made of other files: nobody who could not read each of those.
 *
 *     struct readers readers = {0};
 *     readers_limit_by_path(&readers, original_path, original_fd);
 *     int fd = readers_create(&readers, copy_path, O_WRONLY);
 *
 * Modes, groups and ACLs count. Whatever cannot be examined counts as private. Access is only ever
 * taken away: nobody gets what the umask, or a directory's default ACL, would not have given.
 * Needs libc only, and is safe on several threads. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { READERS_MAX_GRANTS = 32 };

/* Starts as {0}, which is everyone. The calling user always belongs. */
struct readers {
    bool is_limited; /* to the users and groups in `grants` */
    unsigned count;
    struct readers_grant {
        bool is_group;
        id_t id;
    } grants[READERS_MAX_GRANTS];
};
#define READERS_OWNER_ONLY ((struct readers){.is_limited = true})

/* Keeps those who can reach and read `path`. `fd` is that file if it is open, and else -1; with it,
 * a file that has since been deleted or replaced is still judged by its own mode. */
void readers_limit_by_path(struct readers *readers, const char *path, int fd);
/* The same without the directories above it. */
void readers_limit_by_file(struct readers *readers, const char *path);
void readers_intersect(struct readers *readers, const struct readers *other);

/* As open() with O_CREAT, O_EXCL, O_CLOEXEC and mode 0666, but at no moment can others open it. */
int readers_create(const struct readers *readers, const char *path, int flags);

/* Close an existing file or directory to all others, if it is the calling user's own. The second
 * also does so for everything inside, from the top down, and follows no link there. */
void readers_restrict(const struct readers *readers, int fd);
void readers_restrict_tree(const struct readers *readers, const char *path);
