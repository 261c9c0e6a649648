/* Prints those of its arguments that name a symbol. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (dlsym(RTLD_DEFAULT, argv[i]))
            puts(argv[i]);
    return 0;
}
