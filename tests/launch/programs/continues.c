/* Creates the file ready.PID, waits for SIGCONT, and counts how many come within a second. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t count;

static void on_continue(int number)
{
    count++;
}

int main(void)
{
    char ready[32];
    signal(SIGCONT, on_continue);
    snprintf(ready, sizeof ready, "ready.%d", getpid());
    fclose(fopen(ready, "w"));
    while (!count)
        usleep(10000);
    for (struct timespec left = {.tv_sec = 1}; nanosleep(&left, &left) && errno == EINTR;)
        continue;
    printf("SIGCONT came %d times\n", count);
    return 0;
}
