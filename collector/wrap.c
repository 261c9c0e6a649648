#include "collector/wrap.h"

#include <dlfcn.h>
#include <errno.h>

extern HIDDEN struct wrapped wrapped_begin[] __asm__("__start_wrapped");
extern HIDDEN struct wrapped wrapped_end[] __asm__("__stop_wrapped");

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
