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
