/* fork, vfork, exec and spawn, with samples always on their way. */
#include "cases.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>

CASE(forks_a_large_process)
{
    size_t size = 256 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    pid_t child = fork();
    if (child == 0)
        exit(marked_work(NULL) != NULL);
    CHECK(status_of(child) == 0);
}

CASE(execs_itself)
{
    int left = arguments[2] ? atoi(arguments[2]) : 30;
    char next[16];
    snprintf(next, sizeof next, "%d", left - 1);
    spin(0.001);
    if (left % 3 == 1)
        execl(arguments[0], arguments[0], arguments[1], next, NULL);
    if (left % 3 == 2)
        execle(arguments[0], arguments[0], arguments[1], next, NULL, environ);
    if (left)
        execvp(arguments[0], (char *[]){arguments[0], arguments[1], next, NULL});
    CHECK(left == 0);
    marked_work(NULL);
}

CASE(execs_programs_without_the_collector)
{
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) {
            spin(0.001);
            execve("/bin/true", (char *[]){"true", NULL}, (char *[]){NULL});
            _exit(1);
        }
        CHECK(status_of(child) == 0);
    }
    marked_work(NULL);
}

CASE(fails_to_exec)
{
    CHECK(execl("/no/such/program", "program", NULL) == -1 && errno == ENOENT);
    CHECK(execlp("/dev/null", "program", NULL) == -1 && errno == EACCES);
    marked_work(NULL);
}

CASE(vforks_and_spawns)
{
    for (volatile int i = 0; i < 5; i++) {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (child == 0) {
            execl(i % 2 ? "/bin/true" : "/no/such/program", "true", NULL);
            _exit(0);
        }
        CHECK(status_of(child) == 0);
        CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
        CHECK(status_of(child) == 0);
        CHECK(system("exit 3") == 3 << 8); // NOLINT(cert-env33-c)
    }
    marked_work(NULL);
}

CASE(keeps_its_lock_on_what_it_starts)
{
    pid_t child;
    int self = open(arguments[0], O_RDONLY);
    struct flock lock = {.l_type = F_RDLCK}, other = {.l_type = F_WRLCK};
    CHECK(fcntl(self, F_SETLK, &lock) == 0);
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, (char *[]){"", "none", NULL}, environ) ==
          0);
    CHECK(status_of(child) == 2 << 8);
    CHECK(fcntl(self, F_OFD_GETLK, &other) == 0 && other.l_pid == getpid());
    marked_work(NULL);
}

CASE(execs_by_system_call)
{
    spin(0.01);
    if (!arguments[2])
        syscall(SYS_execve, arguments[0], (char *[]){arguments[0], arguments[1], "again", NULL},
                environ);
    marked_work(NULL);
}

static void run_true_by(int (*exec)(const char *, char *const *))
{
    pid_t child = exec ? fork() : 0;
    if (exec && child == 0)
        _exit(exec("/bin/true", (char *[]){"true", NULL}));
    CHECK(!exec || status_of(child) == 0);
    marked_work(NULL);
}

CASE(execs_through_dlsym)
{
    run_true_by(dlsym(RTLD_DEFAULT, "execv"));
}

CASE(execs_through_a_library)
{
    run_true_by(dlsym(RTLD_DEFAULT, "start_a_program"));
}

CASE(clones_by_hand)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        exit(usleep(1000));
    CHECK(status_of(child) == 0);
    marked_work(NULL);
}

static void *fork_and_work(void *unused)
{
    pid_t child = fork();
    if (child == 0) {
        join(start_thread(marked_work, NULL));
        return unused;
    }
    CHECK(status_of(child) == 0);
    return unused;
}

CASE(forks_on_a_thread)
{
    join(start_thread(fork_and_work, NULL));
}
