#include "pipeline/supervisor/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>

#include "common/layout.h"
#include "pipeline/supervisor/system.h"

#define VDSO "[vdso]"

enum { COPY_STALLED_AFTER_SECONDS = 60, COPY_STEP = 1 << 26 };

/* The kernel gives every process of one word size the same image. */
static int open_own_vdso(void)
{
    const ElfW(Ehdr) *image =
        (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    int file = image ? memfd_create(VDSO, MFD_CLOEXEC) : -1;
    if (file < 0 ||
        write(file, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) > 0)
        return file;
    close(file);
    return -1;
}

/* Takes the file if it is the module's. */
static bool adopt(struct binary *binary, const struct arena_module *module, int file)
{
    char id[BINARY_ID_SIZE];
    struct stat status;
    /* Overlay and btrfs name one device in the process's map and another to stat. */
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        (*binary->id || !module->inode || status.st_ino == module->inode) && binary_id(file, id) &&
        strncmp(id, binary->id, strlen(binary->id)) == 0) {
        memcpy(binary->id, id, sizeof id);
        binary->file = file;
        return true;
    }
    release_file(&file);
    return false;
}

static void open_module(struct binary *binary, const struct arena_module *module)
{
    char inside[PATH_MAX], executable[PATH_MAX];
    const char *places[] = {binary->path,
                            PRINT_TO(inside, "/proc/%d/root%s", module->pid, binary->path),
                            PRINT_TO(executable, "/proc/%d/exe", module->pid)};
    if (strcmp(binary->path, VDSO) == 0) {
        adopt(binary, module, open_own_vdso());
        return;
    }
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (adopt(binary, module, open_file(AT_FDCWD, places[i], O_RDONLY | O_NONBLOCK, 0)))
            return;
}

static void add(struct binaries *binaries, const struct arena_module *module, const char *path)
{
    uint32_t id = module->link.id;
    for (; binaries->count <= id && !binaries->table.failed; binaries->count++)
        buffer_put(&binaries->table, &(struct binary){.file = -1}, sizeof(struct binary));
    if (binaries->table.failed) {
        binaries->count = binaries->table.size / sizeof(struct binary);
        return;
    }
    struct binary *binary = (struct binary *)binaries->table.data + id;
    binary->path = strdup(path);
    for (size_t i = 0; i < MIN(module->build_id_size, sizeof module->build_id); i++)
        sprintf(binary->id + 2 * i, "%02x", module->build_id[i]);
    if (binary->path)
        open_module(binary, module);
}

void binaries_notice(struct binaries *binaries, struct arena *arena)
{
    struct arena_walk walk = arena_walk(&arena->header->modules);
    for (const struct arena_module *shared; (shared = arena_next(arena, &walk, sizeof *shared));) {
        struct arena_module module = *shared;
        if (!module.link.id || module.link.id >= 1U << (64 - ARENA_ADDRESS_BITS) ||
            binaries_at(binaries, module.link.id))
            continue;
        const char *path = arena_string(arena, walk.current + offsetof(struct arena_module, path));
        if (path)
            add(binaries, &module, path);
    }
}

static bool is_system_software(const char *path)
{
    static const char *const places[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/opt/"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (strncmp(path, places[i], strlen(places[i])) == 0)
            return true;
    return false;
}

static bool could_get_lost(const struct binary *binary, dev_t result_device)
{
    struct stat held, named;
    if (fstat(binary->file, &held) != 0 || stat(binary->path, &named) != 0 ||
        named.st_dev != held.st_dev || named.st_ino != held.st_ino)
        return true;
    return held.st_dev != result_device && !is_system_software(binary->path) &&
           !is_on_network(binary->path);
}

/* Of the nodes that want the same copy, the one that creates this file makes it. */
static int claim_copy(const char *part, mode_t mode)
{
    struct stat status;
    if (stat(part, &status) == 0 && time(NULL) - status.st_mtime > COPY_STALLED_AFTER_SECONDS)
        unlink(part);
    return open_file(AT_FDCWD, part, O_RDWR | O_CREAT | O_EXCL, (mode & DEFFILEMODE) | S_IRUSR);
}

/* The check of the id catches a binary that was overwritten in place. */
static bool copy_content(const struct binary *binary, int copy)
{
    char id[BINARY_ID_SIZE];
    ssize_t copied;
    for (off_t offset = 0; (copied = sendfile(copy, binary->file, &offset, COPY_STEP)) > 0;)
        continue;
    if (copied < 0 || fsync(copy) != 0 || !binary_id(copy, id))
        return false;
    errno = ESTALE;
    return strcmp(id, binary->id) == 0;
}

/* False if it is worth another try later. */
static bool keep(const struct binary *binary, struct station *station)
{
    char folder[PATH_MAX], whole[PATH_MAX], part[PATH_MAX], note[PATH_MAX + 256];
    struct stat status;
    PRINT_TO(folder, "%s/" RESULT_BINARIES, station->roster->claimed);
    if (access(PRINT_TO(whole, "%s/%s", folder, binary->id), F_OK) == 0 ||
        fstat(binary->file, &status) != 0)
        return true;
    mkdir(folder, ACCESSPERMS);
    AUTO_FILE copy = claim_copy(PRINT_TO(part, "%s/.%s.part", folder, binary->id), status.st_mode);
    if (copy < 0)
        return false;
    if (!copy_content(binary, copy) || rename(part, whole) != 0) {
        arena_note(&station->arena,
                   PRINT_TO(note, "cannot keep a copy of %s: %m; its functions may have no names",
                            binary->path));
        unlink(part);
    }
    return true;
}

void binaries_keep(struct binaries *binaries, struct station *station)
{
    struct stat result;
    if (!station->roster->allow_copies || stat(station->roster->claimed, &result) != 0)
        return;
    for (uint32_t module = 0; module < binaries->count; module++) {
        struct binary *binary = binaries_at(binaries, module);
        if (binary && binary->file >= 0 && !binary->is_secure &&
            could_get_lost(binary, result.st_dev))
            binary->is_secure = keep(binary, station);
    }
}

void binaries_free(struct binaries *binaries)
{
    for (uint32_t module = 0; module < binaries->count; module++) {
        struct binary *binary = binaries_at(binaries, module);
        if (binary) {
            release_file(&binary->file);
            free(binary->path);
        }
    }
    buffer_free(&binaries->table);
}
