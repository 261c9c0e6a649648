/* Samples land while the program holds the locks that an unwinder might want. */
#include "cases.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdexcept>
#include <string>

static void on_three_threads(void *(*routine)(void *))
{
    pthread_t first = start_thread(routine, nullptr), second = start_thread(routine, nullptr);
    routine(nullptr);
    join(first);
    join(second);
}

static void *allocate(void *)
{
    void *volatile blocks[64] = {};
    size_t size = 1;
    FOR_SECONDS(0.03)
    for (auto &block : blocks) {
        free(block);
        block = malloc(size = size * 31 % 300007);
    }
    return nullptr;
}

static void *load(void *)
{
    FOR_SECONDS(0.03)
    {
        void *library = dlopen("libplugin-a.so", RTLD_NOW);
        CHECK(library);
        auto touch_tls = reinterpret_cast<int (*)()>(dlsym(library, "touch_tls"));
        CHECK(touch_tls() > 0);
        dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
        dlclose(library);
    }
    return nullptr;
}

FRAME void throw_from(int depth)
{
    std::string destroyed_on_the_way(100, 'x');
    if (depth == 0)
        throw std::runtime_error("thrown");
    throw_from(depth - 1);
}

static void *throw_and_catch(void *)
{
    FOR_SECONDS(0.03)
    {
        void *frames[8];
        CHECK(backtrace(frames, 8) > 1);
        try {
            throw_from(5);
        } catch (const std::runtime_error &error) {
            CHECK(strcmp(error.what(), "thrown") == 0);
        }
    }
    return nullptr;
}

static void *fork_often(void *)
{
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            spin(0.001);
            _exit(7);
        }
        CHECK(status_of(child) == 7 << 8);
    }
    return nullptr;
}

CASE(in_malloc)
{
    on_three_threads(allocate);
}

CASE(in_the_loader)
{
    on_three_threads(load);
}

CASE(in_a_throw)
{
    on_three_threads(throw_and_catch);
}

CASE(in_fork_beside_malloc_and_throws)
{
    pthread_t others[] = {start_thread(allocate, nullptr), start_thread(throw_and_catch, nullptr),
                          start_thread(fork_often, nullptr)};
    fork_often(nullptr);
    for (pthread_t other : others)
        join(other);
}

CASE(in_thread_creation)
{
    on_three_threads([](void *) -> void * {
        for (int i = 0; i < 100; i++)
            join(start_thread([](void *) -> void * { return malloc(100); }, nullptr));
        return nullptr;
    });
}

CASE(in_exit_while_others_run)
{
    start_thread(allocate, nullptr);
    start_thread(load, nullptr);
    spin(0.01);
    exit(0);
}

CASE(exceptions_are_still_libgccs)
{
    Dl_info owner;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &owner));
    CHECK(strstr(owner.dli_fname, "libgcc_s"));
    CHECK(!dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD));
    CHECK(!dlopen("liblzma.so.5", RTLD_NOW | RTLD_NOLOAD));
}
