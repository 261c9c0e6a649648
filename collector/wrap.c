#include "collector/wrap.h"

#include <dlfcn.h>
#include <errno.h>

static long not_in_this_libc(void)
{
    errno = ENOSYS;
    return -1;
}

void *wrapped_find(struct wrapped *wrapped)
{
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, wrapped->name);
    if (!function) {
        dlerror();
        function = (void *)not_in_this_libc;
    }
    errno = saved_errno;
    return wrapped->function = function;
}

void wrapped_find_all(void)
{
    for (struct wrapped *wrapped = wrapped_begin; wrapped < wrapped_end; wrapped++)
        wrapped_find(wrapped);
}
