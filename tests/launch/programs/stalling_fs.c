/* stalling_fs DIRECTORY SWITCH MOUNT_POINT: shows a directory through FUSE, to all users. While the
 * file SWITCH exists, requests are read but not answered, so that their callers cannot be killed.
 * If it holds a number, each request is answered after that many milliseconds. */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <unistd.h>

static int root;
static const char *switch_path;

static void stall(void)
{
    for (FILE *file; (file = fopen(switch_path, "r"));) {
        unsigned delay = 0;
        int is_slow = fscanf(file, "%u", &delay) == 1;
        fclose(file);
        usleep(1000 * (is_slow ? delay : 50));
        if (is_slow)
            break;
    }
    setfsuid(fuse_get_context()->uid);
}

/* Evaluates the call once the file system answers. */
#define ANSWER(call) (stall(), checked(call))

static int checked(long value)
{
    return value < 0 ? -errno : (int)value;
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static int do_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    return ANSWER(file ? fstat((int)file->fh, status) : fstatat(root, relative(path), status, 0));
}

static int do_statfs(const char *path, struct statvfs *status)
{
    return ANSWER(fstatvfs(root, status));
}

static int do_opendir(const char *path, struct fuse_file_info *file)
{
    return ANSWER(0);
}

static int do_readdir(const char *path, void *names, fuse_fill_dir_t add, off_t offset,
                      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    int fd = ANSWER(openat(root, relative(path), O_RDONLY));
    if (fd < 0)
        return fd;
    DIR *listing = fdopendir(fd);
    for (const struct dirent *entry; (entry = readdir(listing));)
        add(names, entry->d_name, NULL, 0, 0);
    return closedir(listing);
}

static int do_mkdir(const char *path, mode_t mode)
{
    return ANSWER(mkdirat(root, relative(path), mode));
}

static int do_rmdir(const char *path)
{
    return ANSWER(unlinkat(root, relative(path), AT_REMOVEDIR));
}

static int do_unlink(const char *path)
{
    return ANSWER(unlinkat(root, relative(path), 0));
}

static int do_rename(const char *from, const char *to, unsigned flags)
{
    return ANSWER(renameat2(root, relative(from), root, relative(to), flags));
}

static int do_chmod(const char *path, mode_t mode, struct fuse_file_info *file)
{
    return ANSWER(fchmodat(root, relative(path), mode, 0));
}

static int do_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
    int fd = ANSWER(openat(root, relative(path), file->flags, mode));
    file->fh = fd;
    return fd < 0 ? fd : 0;
}

static int do_open(const char *path, struct fuse_file_info *file)
{
    return do_create(path, 0, file);
}

static int do_read(const char *path, char *data, size_t size, off_t at, struct fuse_file_info *file)
{
    return ANSWER(pread((int)file->fh, data, size, at));
}

static int do_write(const char *path, const char *data, size_t size, off_t at,
                    struct fuse_file_info *file)
{
    return ANSWER(pwrite((int)file->fh, data, size, at));
}

/* The kernel asks for this at each close, also for a process that is dying. It never asks
 * again after ENOSYS, which is the answer if the directory has a file .no-flush. */
static int do_flush(const char *path, struct fuse_file_info *file)
{
    return faccessat(root, ".no-flush", F_OK, 0) == 0 ? -ENOSYS : ANSWER(0);
}

static int do_release(const char *path, struct fuse_file_info *file)
{
    return ANSWER(close((int)file->fh));
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {.getattr = do_getattr,
                                                      .statfs = do_statfs,
                                                      .opendir = do_opendir,
                                                      .readdir = do_readdir,
                                                      .mkdir = do_mkdir,
                                                      .rmdir = do_rmdir,
                                                      .unlink = do_unlink,
                                                      .rename = do_rename,
                                                      .chmod = do_chmod,
                                                      .create = do_create,
                                                      .open = do_open,
                                                      .read = do_read,
                                                      .write = do_write,
                                                      .flush = do_flush,
                                                      .release = do_release};
    if (argc != 4 || (root = open(argv[1], O_RDONLY)) < 0)
        return 2;
    switch_path = argv[2];
    char *arguments[] = {argv[0], "-f", "-oallow_other", argv[3], NULL};
    return fuse_main(4, arguments, &operations, NULL);
}
