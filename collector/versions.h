/* The first versions of glibc's symbols on each processor. versions.map names them too. */
#pragma once

#ifdef __x86_64__
#define OLDEST_GLIBC "GLIBC_2.2.5"
#define OLDEST_DLMOPEN "GLIBC_2.3.4"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#define OLDEST_DLMOPEN OLDEST_GLIBC
#endif
