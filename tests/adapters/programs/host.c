/* Loads a program as Python loads a module: its libraries are visible to nobody else. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    int (*run)(int, char **) = (int (*)(int, char **))dlsym(dlopen(argv[1], RTLD_NOW), "main");
    return run(argc - 1, argv + 1);
}
