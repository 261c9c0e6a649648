/* A library that is linked without the C library, so that its references name no version. */
#include <unistd.h>

int start_a_program(const char *path, char *const *arguments)
{
    return execv(path, arguments);
}
