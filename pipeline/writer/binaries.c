#include "pipeline/writer/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/format/layout.h"
#include "common/util/atomic_file.h"
#include "common/util/system.h"

#define VDSO "[vdso]"

enum { COPY_STEP = 1 << 26 };
enum { MAX_MEMORY = 32 << 20 }; /* for copies, and no more than a quarter of local-size */

/* The kernel gives every process of one word size the same image. */
static int open_own_vdso(void)
{
    const ElfW(Ehdr) *image =
        (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    int fd = image ? memfd_create(VDSO, MFD_CLOEXEC) : -1;
    if (fd < 0 ||
        write(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) > 0)
        return fd;
    close(fd);
    return -1;
}

/* Stores `fd` in `binary` if its build id, or else its inode, is the module's; otherwise closes it.
 * `inode` is 0 if that is not known. */
static bool take_if_matching(struct sampled_binary *binary, uint64_t inode, int fd)
{
    char id[BINARY_ID_SIZE];
    struct stat status;
    /* st_dev is not compared: on overlayfs and btrfs, /proc/PID/maps has another device. */
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (*binary->id || !inode || status.st_ino == inode) && binary_id(fd, id) &&
        strncmp(id, binary->id, strlen(binary->id)) == 0) {
        memcpy(binary->id, id, sizeof id);
        binary->fd = fd;
        binary->status = status;
        return true;
    }
    system_close(&fd);
    return false;
}

static bool is_system_software(const char *path)
{
    static const char *const places[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/opt/"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (strncmp(path, places[i], strlen(places[i])) == 0)
            return true;
    return false;
}

static void open_module(struct sampled_binary *binary, uint64_t inode)
{
    char inside[PATH_MAX], executable[PATH_MAX];
    const char *places[] = {binary->path,
                            TEXT_FORMAT(inside, "/proc/%d/root%s", binary->pid, binary->path),
                            TEXT_FORMAT(executable, "/proc/%d/exe", binary->pid)};
    if (strcmp(binary->path, VDSO) == 0) {
        binary->is_in_memory = take_if_matching(binary, inode, open_own_vdso());
        return;
    }
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (take_if_matching(binary, inode,
                             system_open(AT_FDCWD, places[i], O_RDONLY | O_NONBLOCK, 0))) {
            readers_limit_by_path(&binary->readers, binary->path, binary->fd);
            binary->is_on_fuse = !is_system_software(binary->path) && system_is_fuse(places[i]);
            binary->is_shared =
                i == 0 && (is_system_software(binary->path) || system_is_network_fs(binary->path));
            return;
        }
}

static void add(struct binaries *binaries, const struct arena_module *module, const char *path)
{
    uint32_t id = module->link.id;
    for (; binaries->count <= id && !binaries->table.failed; binaries->count++)
        buffer_put(&binaries->table, &(struct sampled_binary){.fd = -1},
                   sizeof(struct sampled_binary));
    if (binaries->table.failed) {
        binaries->count = binaries->table.size / sizeof(struct sampled_binary);
        return;
    }
    struct sampled_binary *binary = (struct sampled_binary *)binaries->table.data + id;
    binary->path = strdup(path);
    for (size_t i = 0; i < MIN(module->build_id_size, sizeof module->build_id); i++)
        sprintf(binary->id + 2 * i, "%02x", module->build_id[i]);
    binary->pid = module->pid;
    if (binary->path && !binaries->never_opens)
        open_module(binary, module->inode);
}

static bool is_new(const struct binaries *binaries, uint32_t id)
{
    return id && id < 1U << (64 - ARENA_ADDRESS_BITS) && !binaries_at(binaries, id);
}

bool binaries_have_new_modules(const struct binaries *binaries, struct arena *arena)
{
    struct arena_walk walk = arena_walk(&arena->header->modules);
    for (const struct arena_module *module; (module = arena_next(arena, &walk, sizeof *module));)
        if (is_new(binaries, module->link.id))
            return true;
    return false;
}

void binaries_open_new(struct binaries *binaries, struct arena *arena)
{
    struct arena_walk walk = arena_walk(&arena->header->modules);
    for (const struct arena_module *shared; (shared = arena_next(arena, &walk, sizeof *shared));) {
        struct arena_module module = *shared;
        if (!is_new(binaries, module.link.id))
            continue;
        const char *path = arena_string(arena, walk.current + offsetof(struct arena_module, path));
        if (path)
            add(binaries, &module, path);
    }
}

static void close_binary(struct binaries *binaries, struct sampled_binary *binary)
{
    if (binary->is_in_memory)
        binaries->memory_used -= MIN(binaries->memory_used, (uint64_t)binary->status.st_size);
    system_close(&binary->fd);
    binary->fd = -1;
    binary->is_in_memory = false;
}

static bool copy_file(int from, int to)
{
    ssize_t copied;
    for (off_t offset = 0; (copied = sendfile(to, from, &offset, COPY_STEP)) > 0;)
        continue;
    return copied == 0;
}

static void move_to_memory(struct binaries *binaries, struct sampled_binary *binary)
{
    int copy = memfd_create("binary", MFD_CLOEXEC);
    if (copy < 0 || !copy_file(binary->fd, copy)) {
        system_close(&copy);
        return;
    }
    close(binary->fd);
    binary->fd = copy;
    binary->is_in_memory = true;
    binaries->memory_used += binary->status.st_size;
}

/* Whether the binary is system software on the file system of /usr, which no job unmounts or
 * deletes. */
static bool is_operating_system(const struct sampled_binary *binary)
{
    struct stat usr;
    return is_system_software(binary->path) && stat("/usr", &usr) == 0 &&
           usr.st_dev == binary->status.st_dev;
}

/* The binary with this id, if its original is open; else NULL. */
static struct sampled_binary *open_original(const struct binaries *binaries, uint32_t module)
{
    struct sampled_binary *binary = binaries_at(binaries, module);
    return binary && binary->fd >= 0 && !binary->is_in_memory ? binary : NULL;
}

void binaries_release(struct binaries *binaries, const struct node_session *session)
{
    uint64_t limit = MIN(session->arena.heap.limit / 2, MAX_MEMORY);
    for (uint32_t module = 0; module < binaries->count; module++) {
        struct sampled_binary *binary = open_original(binaries, module);
        if (!binary || binary->is_examined)
            continue;
        binary->is_examined = true;
        if (!session->control->allow_copies)
            close_binary(binaries, binary);
        else if (binaries->memory_used + binary->status.st_size <= limit &&
                 !is_operating_system(binary))
            move_to_memory(binaries, binary);
    }
}

static bool is_on_node_only(const struct sampled_binary *binary,
                            const struct session_control *control)
{
    return !binary->is_shared && binary->status.st_dev != control->result_device;
}

static bool pins_job_file(const struct sampled_binary *binary,
                          const struct session_control *control)
{
    struct statx now = {.stx_nlink = 1};
    statx(binary->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &now);
    return now.stx_nlink == 0 || binary->is_on_fuse || is_on_node_only(binary, control);
}

bool binaries_pin_job_files(const struct binaries *binaries, const struct node_session *session)
{
    for (uint32_t module = 0; module < binaries->count; module++) {
        const struct sampled_binary *binary = open_original(binaries, module);
        if (binary && pins_job_file(binary, session->control))
            return true;
    }
    return false;
}

void binaries_drop(struct binaries *binaries, const struct node_session *session)
{
    for (uint32_t module = 0; module < binaries->count; module++) {
        struct sampled_binary *binary = open_original(binaries, module);
        if (binary && pins_job_file(binary, session->control) && kill(binary->pid, 0) != 0) {
            close_binary(binaries, binary);
            binary->was_dropped = true;
        }
    }
}

static bool may_be_missing_later(const struct sampled_binary *binary,
                                 const struct session_control *control)
{
    const struct stat *then = &binary->status;
    struct stat now;
    return is_on_node_only(binary, control) || (binary->is_on_fuse && !binary->is_in_memory) ||
           stat(binary->path, &now) != 0 || now.st_dev != then->st_dev ||
           now.st_ino != then->st_ino || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

/* The check of the id catches a binary that was overwritten in place. */
static bool copy_content(const struct sampled_binary *binary, int copy)
{
    char id[BINARY_ID_SIZE];
    if (!copy_file(binary->fd, copy) || !binary_id(copy, id))
        return false;
    errno = ESTALE;
    return strcmp(id, binary->id) == 0;
}

/* Returns false if another node is making the copy or it cannot be created, so that we try again.
 */
static bool copy_to_result(const struct sampled_binary *binary, struct node_session *session)
{
    char folder[PATH_MAX], whole[PATH_MAX], note[PATH_MAX + 256];
    TEXT_FORMAT(folder, "%s/" RESULT_BINARIES, session->control->result_dir);
    if (access(TEXT_FORMAT(whole, "%s/%s", folder, binary->id), F_OK) == 0)
        return true;
    mkdir(folder, ACCESSPERMS);
    /* Several nodes may want the same copy. */
    AUTO_ATOMIC_FILE copy = {0};
    if (!atomic_file_create(&copy, whole, ATOMIC_FILE_DURABLE | ATOMIC_FILE_ONE_WRITER,
                            &binary->readers, NULL))
        return false;
    if (!copy_content(binary, copy.fd) || !atomic_file_publish(&copy, NULL)) {
        arena_note(&session->arena,
                   TEXT_FORMAT(note,
                               "cannot keep a copy of %s: %m; its functions may have no names",
                               binary->path));
    }
    return true;
}

void binaries_copy_to_result(struct binaries *binaries, struct node_session *session)
{
    for (uint32_t module = 0; session->control->allow_copies && module < binaries->count;
         module++) {
        struct sampled_binary *binary = binaries_at(binaries, module);
        if (binary && binary->was_dropped) {
            binary->was_dropped = binary->is_examined = false;
            open_module(binary, 0);
        }
        if (binary && binary->fd >= 0 && may_be_missing_later(binary, session->control) &&
            copy_to_result(binary, session))
            close_binary(binaries, binary);
    }
}

void binaries_free(struct binaries *binaries)
{
    for (uint32_t module = 0; module < binaries->count; module++) {
        struct sampled_binary *binary = binaries_at(binaries, module);
        if (binary) {
            system_close(&binary->fd);
            free(binary->path);
        }
    }
    buffer_free(&binaries->table);
}
