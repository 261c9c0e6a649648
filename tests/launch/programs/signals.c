/* signals [COUNT] READY: creates the file READY.PID, waits for COUNT signals or one, and then until
 * none has come for a second. Prints how often each came. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCONT);
    sigprocmask(SIG_BLOCK, &all, NULL);

    char ready[4096];
    snprintf(ready, sizeof ready, "%s.%d", argv[argc - 1], getpid());
    fclose(fopen(ready, "w"));

    unsigned counts[NSIG] = {0};
    struct timespec timeout = {.tv_sec = 60};
    int awaited = argc > 2 ? atoi(argv[1]) : 1;
    for (int number; (number = sigtimedwait(&all, NULL, &timeout)) > 0;) {
        counts[number]++;
        if (--awaited == 0)
            timeout.tv_sec = 1;
    }
    for (int number = 1; number < NSIG; number++)
        if (counts[number])
            printf("signal %d: %u\n", number, counts[number]);
    return 0;
}
