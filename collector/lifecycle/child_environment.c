#include "collector/lifecycle/child_environment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/arch.h"
#include "collector/base/private_fds.h"
#include "collector/base/raw_signals.h"
#include "collector/base/safe_read.h"
#include "collector/core/process.h"
#include "common/launch/preload_list.h"
#include "common/util/program_file.h"

struct inspection {
    int directory;
    const char *path;
    bool is_32_bit;
};

static void inspect(void *data)
{
    struct inspection *inspection = data;
    inspection->is_32_bit = program_file_is_32_bit(inspection->directory, inspection->path);
}

static bool is_exempt_at(int directory, const char *path)
{
    if (program_file_is_excluded(process.plan.exclude, path)) {
        process_note_unprofiled(path, PROGRAM_IS_EXCLUDED);
        return true;
    }
    /* A fresh child of fork or vfork has neither locks on files nor other threads. The private
     * table would not have `directory`. */
    struct inspection inspection = {directory, path, false};
    if (directory != AT_FDCWD || !process_is_ours())
        inspect(&inspection);
    else
        (process.was_forked ? private_fds_call_if_threaded : private_fds_call)(inspect,
                                                                               &inspection);
    if (inspection.is_32_bit)
        process_note_unprofiled(path, PROGRAM_IS_32_BIT);
    return inspection.is_32_bit;
}

struct decision {
    const struct child_program *program;
    bool is_exempt;
};

static void decide(void *data)
{
    struct decision *decision = data;
    const struct child_program *program = decision->program;
    char path[PATH_MAX];
    decision->is_exempt = program->is_searched ? program_file_find(program->path, path) &&
                                                     is_exempt_at(AT_FDCWD, path)
                                               : is_exempt_at(program->directory, program->path);
}

/* The caller may be a crash handler on a tiny stack, so the decision gets a stack of its own. */
bool child_is_exempt(const struct child_program *program)
{
    enum { STACK_SIZE = 64 << 10 };
    if (process.is_filtered || !process.arena.header)
        return process.is_filtered;
    int saved_errno = errno;
    struct decision decision = {program, false};
    char *stack =
        safe_read_probe_page((uint64_t)program->path)
            ? mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : MAP_FAILED;
    if (stack != MAP_FAILED) {
        signal_mask mask = signals_mask(SIG_BLOCK, ALL_SIGNALS);
        arch_call_on_stack(&decision, decide, stack + STACK_SIZE);
        signals_mask(SIG_SETMASK, mask);
        syscall(SYS_munmap, stack, STACK_SIZE);
    }
    errno = saved_errno;
    return decision.is_exempt;
}

static bool is_lost(const char *library)
{
    return preload_is_our_library(library) && syscall(SYS_faccessat, AT_FDCWD, library, F_OK) != 0;
}

/* The index of the entry with this start, or else `count`. */
static size_t find_variable(char *const *environment, size_t count, const char *start)
{
    size_t found = count;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], start, strlen(start)) == 0)
            found = i;
    return found;
}

int child_environment_use(char *const *environment, bool is_exempt,
                          int (*start)(char *const *environment, const void *data),
                          const void *data)
{
    static const char PRELOAD[] = "LD_PRELOAD=", ASAN[] = ASAN_VARIABLE "=" ASAN_OPTION;
    size_t count = 0;
    while (environment && environment[count])
        count++;
    size_t preload = find_variable(environment, count, PRELOAD);
    if (preload == count || !strstr(environment[preload], "/" COLLECTOR_LIBRARY))
        return start(environment, data);

    const char *list = environment[preload] + strlen(PRELOAD);
    char kept[sizeof PRELOAD + strlen(list) + 1];
    memcpy(kept, PRELOAD, sizeof PRELOAD);
    bool has_dropped = preload_list_append(kept + strlen(PRELOAD), list,
                                           is_exempt ? preload_is_our_library : is_lost);

    /* A script may have set ASAN_OPTIONS anew. Its own options come later, and so win. */
    size_t asan = find_variable(environment, count, ASAN_VARIABLE "=");
    const char *options = asan < count ? environment[asan] + sizeof ASAN_VARIABLE : "";
    bool needs_option = !has_dropped && !strstr(options, ASAN_OPTION);
    if (!has_dropped && !needs_option)
        return start(environment, data);

    char *mended[count + 2], all_options[sizeof ASAN + strlen(options) + 1];
    memcpy(mended, environment, count * sizeof *mended);
    mended[count] = mended[count + 1] = NULL;
    if (needs_option) {
        mended[asan] = memcpy(all_options, ASAN, sizeof ASAN);
        all_options[strlen(ASAN)] = *options ? ':' : 0;
        memcpy(all_options + sizeof ASAN, options, strlen(options) + 1);
    } else if (kept[strlen(PRELOAD)]) {
        mended[preload] = kept;
    } else {
        memmove(mended + preload, mended + preload + 1, (count - preload) * sizeof *mended);
    }
    return start(mended, data);
}
