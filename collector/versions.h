/* The first versions of glibc's symbols on each processor. versions.map names them too. */
#pragma once

#ifdef __x86_64__
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif
