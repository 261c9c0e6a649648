/* The versions under which glibc exports the functions that we wrap.
 *
 * A wrapper is exported under the same ones, and calls the first. All versions of a row must be the
 * same code in glibc: an older one with another interface, such as the first timer_create, is left
 * out and so is not wrapped. A function without a row has only the oldest version.
 *
 * versions.map must name every version. tests/collector/harmless_wrappers.bats holds this table
 * against the C library. */
#pragma once

/* The other processors' glibc begins at 2.17. */
#ifdef __x86_64__
#define EARLY_GLIBC(number) "GLIBC_" number
#else
#define EARLY_GLIBC(number) "GLIBC_2.17"
#endif
#define OLDEST_GLIBC EARLY_GLIBC("2.2.5")

/* A row is a comma, the first version, and the later ones. */
#define ADDED_EARLY(number) , EARLY_GLIBC(number), ""
#define ADDED(number) , "GLIBC_" number, ""
/* glibc 2.34 took in libpthread, librt, libdl and libanl. */
#define MOVED_TO_LIBC(first) , first, "GLIBC_2.34"

#define FIRST_VERSION(name) VERSION_PICK(VERSION_SECOND, VERSIONS_##name, OLDEST_GLIBC, "", )
#define LATER_VERSIONS(name) VERSION_PICK(VERSION_THIRD, VERSIONS_##name, OLDEST_GLIBC, "", )
#define VERSION_PICK(which, ...) which(__VA_ARGS__)
#define VERSION_SECOND(a, b, ...) b
#define VERSION_THIRD(a, b, c, ...) c

#define VERSIONS___fgets_chk ADDED_EARLY("2.4")
#define VERSIONS___fgets_unlocked_chk ADDED_EARLY("2.4")
#define VERSIONS___fprintf_chk ADDED_EARLY("2.3.4")
#define VERSIONS___fread_chk ADDED_EARLY("2.7")
#define VERSIONS___fread_unlocked_chk ADDED_EARLY("2.7")
#define VERSIONS___isoc23_fscanf ADDED("2.38")
#define VERSIONS___isoc23_scanf ADDED("2.38")
#define VERSIONS___isoc23_vfscanf ADDED("2.38")
#define VERSIONS___isoc23_vscanf ADDED("2.38")
#define VERSIONS___isoc99_fscanf ADDED_EARLY("2.7")
#define VERSIONS___isoc99_scanf ADDED_EARLY("2.7")
#define VERSIONS___isoc99_vfscanf ADDED_EARLY("2.7")
#define VERSIONS___isoc99_vscanf ADDED_EARLY("2.7")
#define VERSIONS___open64_2 ADDED_EARLY("2.7")
#define VERSIONS___open_2 ADDED_EARLY("2.7")
#define VERSIONS___openat64_2 ADDED_EARLY("2.7")
#define VERSIONS___openat_2 ADDED_EARLY("2.7")
#define VERSIONS___poll_chk ADDED_EARLY("2.16")
#define VERSIONS___ppoll_chk ADDED_EARLY("2.16")
#define VERSIONS___pread64_chk ADDED_EARLY("2.4")
#define VERSIONS___pread_chk ADDED_EARLY("2.4")
#define VERSIONS___printf_chk ADDED_EARLY("2.3.4")
#define VERSIONS___read_chk ADDED_EARLY("2.4")
#define VERSIONS___recv_chk ADDED_EARLY("2.4")
#define VERSIONS___recvfrom_chk ADDED_EARLY("2.4")
#define VERSIONS___vfprintf_chk ADDED_EARLY("2.3.4")
#define VERSIONS___vprintf_chk ADDED_EARLY("2.3.4")
#define VERSIONS_accept4 ADDED_EARLY("2.10")
#define VERSIONS_aio_fsync MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_fsync64 MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_read MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_read64 MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_suspend MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_suspend64 MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_write MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aio_write64 MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_aligned_alloc ADDED_EARLY("2.16")
#define VERSIONS_clock_nanosleep , "GLIBC_2.17", OLDEST_GLIBC
#define VERSIONS_close_range ADDED("2.34")
#define VERSIONS_closefrom ADDED("2.34")
#define VERSIONS_copy_file_range ADDED("2.27")
#define VERSIONS_dlclose MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_dup3 ADDED_EARLY("2.9")
#define VERSIONS_epoll_pwait ADDED_EARLY("2.6")
#define VERSIONS_epoll_pwait2 ADDED("2.35")
#define VERSIONS_epoll_wait ADDED_EARLY("2.3.2")
#define VERSIONS_execveat ADDED("2.34")
#define VERSIONS_execvpe ADDED_EARLY("2.11")
#define VERSIONS_fallocate ADDED_EARLY("2.10")
#define VERSIONS_fallocate64 ADDED_EARLY("2.10")
#define VERSIONS_getaddrinfo_a MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_getrandom ADDED("2.25")
#define VERSIONS_lio_listio MOVED_TO_LIBC(EARLY_GLIBC("2.4"))
#define VERSIONS_lio_listio64 MOVED_TO_LIBC(EARLY_GLIBC("2.4"))
#define VERSIONS_mq_notify MOVED_TO_LIBC(EARLY_GLIBC("2.3.4"))
#define VERSIONS_openat ADDED_EARLY("2.4")
#define VERSIONS_openat64 ADDED_EARLY("2.4")
#define VERSIONS_posix_spawn ADDED_EARLY("2.15")
#define VERSIONS_posix_spawnp ADDED_EARLY("2.15")
#define VERSIONS_ppoll ADDED_EARLY("2.4")
#define VERSIONS_preadv ADDED_EARLY("2.10")
#define VERSIONS_preadv2 ADDED("2.26")
#define VERSIONS_preadv64 ADDED_EARLY("2.10")
#define VERSIONS_preadv64v2 ADDED("2.26")
#define VERSIONS_pthread_create MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_pwritev ADDED_EARLY("2.10")
#define VERSIONS_pwritev2 ADDED("2.26")
#define VERSIONS_pwritev64 ADDED_EARLY("2.10")
#define VERSIONS_pwritev64v2 ADDED("2.26")
#define VERSIONS_recvmmsg ADDED_EARLY("2.12")
#define VERSIONS_sem_clockwait MOVED_TO_LIBC("GLIBC_2.30")
#define VERSIONS_sem_timedwait MOVED_TO_LIBC(OLDEST_GLIBC)
#define VERSIONS_semtimedop ADDED_EARLY("2.3.3")
#define VERSIONS_sendfile64 ADDED_EARLY("2.3")
#define VERSIONS_sendmmsg ADDED_EARLY("2.14")
#define VERSIONS_splice ADDED_EARLY("2.5")
#define VERSIONS_thrd_create MOVED_TO_LIBC("GLIBC_2.28")
#define VERSIONS_thrd_sleep ADDED("2.28")
#define VERSIONS_timer_create MOVED_TO_LIBC(EARLY_GLIBC("2.3.3"))
