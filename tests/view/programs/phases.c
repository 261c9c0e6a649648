/* phases [recurse|sleep|helper|write|serial|uneven|crowd|fault]...: known amounts of each kind of
 * time. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

APART static void leaf(void)
{
    BURN(0.3); /* the leaf's line */
}

/* 0.1 s at each of three levels, and then the leaf. */
APART static void descend(int levels)
{
    BURN(0.1);
    if (levels > 1)
        descend(levels - 1);
    else
        leaf();
    __asm__ volatile("");
}

APART static void *sleep_for_ever(void *unused)
{
    for (;;)
        sleep(100);
    return unused;
}

APART static void write_bytes(void)
{
    int file = open("/dev/null", O_WRONLY);
    for (double end = cpu_seconds() + 0.6; cpu_seconds() < end;)
        for (int i = 0; i < 1000; i++)
            if (write(file, "", 1) != 1)
                return;
}

/* These sleep, so that a busy machine does not change their wall time. */
APART static void team_of_four(int first_works_for, int others_work_for)
{
    pthread_t first = pthread_self();
#pragma omp parallel num_threads(4)
    usleep(pthread_equal(pthread_self(), first) ? first_works_for : others_work_for);
}

APART static void serial_part(void)
{
    sleep(1);
    __asm__ volatile("");
}

APART static void crowd_of_three(void)
{
#pragma omp parallel num_threads(3)
    BURN(0.4);
}

APART static void fault_pages(void)
{
    enum { SIZE = 1 << 22 };
    char *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (double end = cpu_seconds() + 1; cpu_seconds() < end; madvise(pages, SIZE, MADV_DONTNEED))
        for (int at = 0; at < SIZE; at += 4096)
            pages[at] = 1;
}

int main(int argc, char **argv)
{
    pthread_t helper;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "recurse") == 0)
            descend(3);
        if (strcmp(argv[i], "sleep") == 0)
            sleep(1);
        if (strcmp(argv[i], "helper") == 0)
            pthread_create(&helper, NULL, sleep_for_ever, NULL);
        if (strcmp(argv[i], "write") == 0)
            write_bytes();
        if (strcmp(argv[i], "serial") == 0)
            team_of_four(0, 0), serial_part(), team_of_four(0, 0);
        if (strcmp(argv[i], "uneven") == 0)
            team_of_four(900000, 300000);
        if (strcmp(argv[i], "crowd") == 0)
            crowd_of_three();
        if (strcmp(argv[i], "fault") == 0)
            fault_pages();
    }
}
