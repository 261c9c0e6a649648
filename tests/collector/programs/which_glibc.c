/* Prints the release and the file of the C library that it runs on, and the kernel's release. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/utsname.h>

int main(void)
{
    Dl_info library;
    struct utsname system;
    if (!dladdr(gnu_get_libc_version(), &library) || uname(&system) != 0)
        return 1;
    printf("%s %s %s\n", gnu_get_libc_version(), library.dli_fname, system.release);
    return 0;
}
