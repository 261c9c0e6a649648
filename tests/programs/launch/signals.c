/* signals READY: creates the file READY.PID, and prints how often each signal came, from the first
 * until none has for a second. */
#include <signal.h>
#include <stdio.h>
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
    struct timespec patience = {.tv_sec = 60};
    for (int number; (number = sigtimedwait(&all, NULL, &patience)) > 0; patience.tv_sec = 1)
        counts[number]++;
    for (int number = 1; number < NSIG; number++)
        if (counts[number])
            printf("signal %d: %u\n", number, counts[number]);
    return 0;
}
