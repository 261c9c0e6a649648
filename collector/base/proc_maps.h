/* The mappings of this process, as /proc lists them. Safe in a signal handler. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct proc_mapping {
    uint64_t start, end, offset, device, inode;
    bool accessible, executable;
    char *path; /* valid only during the visit */
};

struct proc_maps_buffer {
    char text[4 * PATH_MAX];
};

/* Visits them in order of address, until `visit` returns false. False if /proc cannot be read. */
bool proc_maps_each(struct proc_maps_buffer *buffer,
                    bool (*visit)(const struct proc_mapping *, void *), void *data);
