/* Asks whether a FUSE file system answers, without waiting for it.
 *
 * Once a FUSE server has read a request, not even SIGKILL ends the caller's wait, and Slurm drains
 * a node on which a process of the job does not die. Nobody waits for readahead, however. So one
 * page of a file is mapped and dropped from the page cache; MADV_WILLNEED asks the server for it,
 * and mincore tells when it has come. No descriptor stays open, since close is a request too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fuse_probe {
    void *page;      /* NULL while there is nothing to ask for */
    bool is_tested;  /* we have tried whether the file system reads ahead */
    bool is_useless; /* it does not, so it cannot be probed */
};

/* Prepares the next fuse_probe_ask, with a file that is not empty. This waits for the server. */
void fuse_probe_reset(struct fuse_probe *probe, const char *path);

/* Prepares one fuse_probe_ask, with a file that is made in `directory` and removed at once. */
void fuse_probe_create(struct fuse_probe *probe, const char *directory);

void fuse_probe_free(struct fuse_probe *probe);

/* False if there is no answer in `timeout` nanoseconds. True for a probe that was never reset. */
bool fuse_probe_ask(const struct fuse_probe *probe, uint64_t timeout);
