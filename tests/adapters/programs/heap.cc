// Allocations whose every count is known. The argument chooses them.
#include <cstdlib>
#include <cstring>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART extern "C" __attribute__((noipa))

static void *volatile last;

APART void *allocate(size_t size)
{
    return last = malloc(size);
}

// These two reach `allocate` with the same stack pointer, so only its caller tells them apart.
APART void leaks()
{
    allocate(10000);
    last = nullptr;
}

APART void tidies()
{
    allocate(3000);
    free(last);
    last = nullptr;
}

APART void holds_the_peak()
{
    std::vector<char> large(8 << 20);
    last = large.data();
}

APART void leaks_in_every_way()
{
    void *aligned;
    last = calloc(3, 100);
    last = realloc(allocate(50), 500);
    last = posix_memalign(&aligned, 64, 640) ? nullptr : aligned;
    last = strdup("123456");
    last = new double[100];
    volatile size_t too_much = SIZE_MAX / 2;
    void *kept = allocate(70);
    last = realloc(kept, too_much);
    free(kept);
}

APART void passes_between_threads()
{
    std::vector<void *> blocks(4 * 5000);
    for (int round = 0; round < 2; round++) {
        std::vector<std::thread> threads;
        for (int t = 0; t < 4; t++)
            threads.emplace_back([&, t] {
                for (int i = 0; i < 5000; i++)
                    round ? free(blocks[4 * i + t]) : void(blocks[5000 * t + i] = allocate(24));
            });
        for (auto &thread : threads)
            thread.join();
    }
}

APART void is_freed_in_a_child_too()
{
    void *block = allocate(4000);
    bool is_child = fork() == 0;
    free(block);
    if (is_child)
        _exit(0);
    wait(nullptr);
}

APART void drips()
{
    for (int i = 0; i < 1000000; i++)
        if (allocate(16 + i % 64), i % 2)
            free(last);
}

APART void leaks_briefly()
{
    allocate(8);
    free(allocate(100));
}

APART void leaks_at_length()
{
    usleep(150000);
    allocate(7000);
}

APART void starts_short_threads()
{
    for (int i = 0; i < 6000; i++)
        std::thread(leaks_briefly).join();
    std::thread(leaks_at_length).join();
}

int main(int, char **argv)
{
    std::string what = argv[1];
    if (what == "drips") {
        drips();
        return 0;
    }
    if (what == "threads") {
        starts_short_threads();
        return 0;
    }
    if (what == "keeps")
        allocate(4 << 20);
    for (int i = 0; i < 200; i++) {
        if (what == "leaks")
            leaks();
        tidies();
        if (i == 49)
            holds_the_peak();
    }
    if (what == "leaks")
        leaks_in_every_way();
    passes_between_threads();
    is_freed_in_a_child_too();
}
