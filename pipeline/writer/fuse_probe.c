#include "pipeline/writer/fuse_probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common/util/atomic_file.h"
#include "common/util/clock.h"
#include "common/util/system.h"

static const uint64_t TEST_TIMEOUT = 2 * SECOND;

void fuse_probe_free(struct fuse_probe *probe)
{
    if (probe->page)
        munmap(probe->page, 1);
    probe->page = NULL;
}

static void map_uncached(struct fuse_probe *probe, const char *path)
{
    fuse_probe_free(probe);
    AUTO_FD fd = system_open(AT_FDCWD, path, O_RDONLY, 0);
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return;
    probe->page = page;
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

void fuse_probe_reset(struct fuse_probe *probe, const char *path)
{
    if (!probe->is_tested) {
        map_uncached(probe, path);
        probe->is_tested = true;
        probe->is_useless = !fuse_probe_ask(probe, TEST_TIMEOUT);
    }
    if (probe->is_useless)
        fuse_probe_free(probe);
    else
        map_uncached(probe, path);
}

void fuse_probe_create(struct fuse_probe *probe, const char *directory)
{
    char path[PATH_MAX];
    int fd =
        mkostemp(TEXT_FORMAT(path, "%s/" TEMPORARY_PREFIX "probe-XXXXXX", directory), O_CLOEXEC);
    if (fd < 0)
        return;
    bool is_written = write(fd, "\n", 1) == 1;
    if (close(fd) == 0 && is_written)
        fuse_probe_reset(probe, path);
    unlink(path);
}

bool fuse_probe_ask(const struct fuse_probe *probe, uint64_t timeout)
{
    for (uint64_t waited = 0; probe->page;) {
        unsigned char is_cached = 0;
        if (madvise(probe->page, 1, MADV_WILLNEED) != 0 ||
            mincore(probe->page, 1, &is_cached) != 0 || is_cached & 1)
            break;
        if (waited >= timeout)
            return false;
        uint64_t pause = MIN(100 * MICROSECOND + waited / 4, 100 * MILLISECOND);
        system_sleep(pause);
        waited += pause;
    }
    return true;
}
