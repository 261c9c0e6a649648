/* work STEP...: takes these steps in turn.
 *   first=SECONDS, second=SECONDS   use that much CPU time in the function of that name
 *   touch=FILE                      create FILE.PID
 *   await=FILE                      sleep until it exists
 *   sleep=SECONDS                   sleep without waking
 *   fill=MEGABYTES                  take that much memory
 *   exit=STATUS, raise=SIGNAL */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void burn(double seconds, unsigned step)
{
    clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
    while (clock() < end)
        for (volatile unsigned i = 0; i < 1000000; i += step)
            continue;
}

__attribute__((noinline)) void first(double seconds)
{
    burn(seconds, 1);
}

__attribute__((noinline)) void second(double seconds)
{
    burn(seconds, 2);
}

static void take_step(const char *name, const char *value)
{
    double number = strtod(value, NULL);
    char path[4096];
    snprintf(path, sizeof path, "%s.%d", value, getpid());
    if (strcmp(name, "first") == 0)
        first(number);
    else if (strcmp(name, "second") == 0)
        second(number);
    else if (strcmp(name, "touch") == 0)
        fclose(fopen(path, "w"));
    else if (strcmp(name, "await") == 0)
        for (int tries = 0; tries < 6000 && access(value, F_OK) != 0; tries++)
            usleep(20000);
    else if (strcmp(name, "sleep") == 0)
        sleep((unsigned)number);
    else if (strcmp(name, "fill") == 0)
        (void)mmap(NULL, (size_t)number << 20, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    else if (strcmp(name, "raise") == 0)
        raise((int)number);
    else
        exit((int)number);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        take_step(name, value ? value : "");
    }
    return 0;
}
