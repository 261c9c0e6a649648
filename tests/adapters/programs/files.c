/* I/O whose every count is known. The argument chooses it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "not " #condition "\n"), abort()))
#define APART __attribute__((noipa))

static char data[1 << 20];

APART static void posix(void)
{
    int file = open("posix.dat", O_RDWR | O_CREAT, 0600);
    for (int i = 0; i < 10; i++)
        CHECK(write(file, data, 5000) == 5000);
    CHECK(pread(file, data, sizeof data, 20000) == 30000);
    close(file);
    errno = 0;
    CHECK(write(file, data, 1) == -1 && errno == EBADF);

    /* The descriptor's next uses are not that file's. */
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], data, 7) == 7 && read(ends[0], data, 99) == 7);
    dup2(open("other \xff.dat", O_WRONLY | O_CREAT, 0600), ends[1]);
    CHECK(write(ends[1], data, 11) == 11);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[0], data, 13) == 13);
}

APART static void streams(void)
{
    FILE *file = fopen("stdio.txt", "w+");
    for (int i = 0; i < 3000; i++)
        fprintf(file, "%4d %.2f\n", i, 0.5);
    fputs(strcpy(data, "a line\n"), file);
    fwrite(data, 100, 30, file);
    rewind(file);
    int number;
    double half;
    for (int i = 0; i < 3000; i++)
        CHECK(fscanf(file, "%d %lf", &number, &half) == 2 && number == i && half == 0.5);
    CHECK(fgetc(file) == '\n' && fgets(data, 99, file) && fread(data, 10, 9999, file) == 300);
    fclose(file);
}

APART static void log_each_step(int flushes)
{
    FILE *log = fopen("log.txt", "w");
    for (int i = 0; i < 200000; i++) {
        fwrite(data, 8, 1, log);
        if (flushes)
            fflush(log);
    }
    fclose(log);
}

APART static void write_each_byte(void)
{
    int file = open("bytes.dat", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 200000; i++)
        CHECK(write(file, data, 4) == 4);
    close(file);
}

APART static void many_files(void)
{
    for (int i = 0; i < 5000; i++) {
        sprintf(data, "%d.tmp", i);
        int file = creat(data, 0600);
        CHECK(write(file, data, 2) == 2);
        close(file);
        unlink(data);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "known") == 0) {
        posix();
        streams();
    } else if (strcmp(argv[1], "many") == 0) {
        many_files();
    } else if (strcmp(argv[1], "tiny") == 0) {
        write_each_byte();
    } else {
        log_each_step(strcmp(argv[1], "flushed") == 0);
    }
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    return 0;
}
