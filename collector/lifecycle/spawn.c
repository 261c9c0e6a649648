/* posix_spawn, which does not go through the wrappers of exec. It blocks every signal in the child,
 * so only the environment needs us. */
#include <fcntl.h>

#include "collector/base/linkage.h"
#include "collector/interpose/wrap.h"
#include "collector/lifecycle/child_environment.h"

struct spawn {
    any_function *real;
    long pid, path, actions, attributes, arguments;
};

static int call_spawn(char *const *environment, const void *data)
{
    const struct spawn *spawn = data;
    return (int)spawn->real(spawn->pid, spawn->path, spawn->actions, spawn->attributes,
                            spawn->arguments, environment);
}

#define SPAWNS(name, is_searched)                                                                  \
    WRAPPER(int, name, ANY_PARAMETERS)                                                             \
    {                                                                                              \
        struct child_program program = {AT_FDCWD, (const char *)b, is_searched};                   \
        struct spawn spawn = {as_any_function(REAL(name)), a, b, c, d, e};                         \
        return child_environment_use((char *const *)f, child_is_exempt(&program), call_spawn,      \
                                     &spawn);                                                      \
    }
SPAWNS(posix_spawn, false)
SPAWNS(posix_spawnp, true)
