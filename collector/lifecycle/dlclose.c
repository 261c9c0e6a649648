/* A library that is opened later may take a closed one's addresses. dlopen itself is not wrapped,
 * since it looks at its caller to find the RUNPATH. */
#include "collector/interpose/wrap.h"
#include "collector/unwind/rule_cache.h"

WRAPPER(int, dlclose, (void *library))
{
    rule_cache_forget();
    int status = REAL(dlclose)(library);
    rule_cache_forget();
    return status;
}
