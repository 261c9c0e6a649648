/* Comes before every file of the preloaded libraries. The loader kills a program whose preload
 * needs a symbol that its C library lacks, and in a container that library may be an older glibc,
 * or musl. So we ask for the oldest version of what has moved, and can do without what only glibc
 * has. */
#pragma once

#include "collector/base/versions.h"

#define USE_VERSION(name, version) __asm__(".symver " #name ", " #name "@" version)
USE_VERSION(dlerror, OLDEST_GLIBC);
USE_VERSION(dlopen, OLDEST_GLIBC);
USE_VERSION(dlsym, OLDEST_GLIBC);
USE_VERSION(dlvsym, OLDEST_GLIBC);
USE_VERSION(pthread_key_create, OLDEST_GLIBC);
USE_VERSION(pthread_setspecific, OLDEST_GLIBC);

#pragma weak dlvsym

/* The loader rounds the sum of all thread-local storage up to 64 bytes, and leaves the rest for the
 * libraries that the program opens later. A library of ours that has `size` bytes says this once,
 * so that just as much is left. */
#define PAD_THREAD_LOCAL_STORAGE(size)                                                             \
    __attribute__((used)) static __thread char tls_padding[64 - (size)] __attribute__((aligned(8)))
