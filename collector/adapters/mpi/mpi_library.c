#include "collector/adapters/mpi/mpi_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/adapters/api.h"
#include "collector/base/portable.h"

USE_VERSION(dladdr, OLDEST_GLIBC);

struct mpi mpi;

enum { THREAD_MULTIPLE = 3 };

/* Also Spectrum MPI and HPC-X. Its predefined handles are the addresses of variables. */
static const struct abi OPEN_MPI = {.symbol = "ompi_mpi_comm_world",
                                    .handle_size = sizeof(void *),
                                    .status_size = 24,
                                    .in_place = 1,
                                    .status_ignore = 0,
                                    .no_process = -2,
                                    .root = -4,
                                    .cartesian = 1};

/* Also MVAPICH, Intel MPI and Cray MPICH, which have agreed on one interface. */
static const struct abi MPICH = {.symbol = "MPIR_Dup_fn",
                                 .handle_size = sizeof(int),
                                 .status_size = 20,
                                 .world = 0x44000000,
                                 .no_communicator = 0x04000000,
                                 .byte = 0x4c00010d,
                                 .no_op = 0x5800000e,
                                 .in_place = -1,
                                 .status_ignore = 1,
                                 .no_process = -1,
                                 .root = -3,
                                 .cartesian = 2};

static Dl_info library_at(const void *address)
{
    Dl_info library = {.dli_fname = ""};
    if (address)
        dladdr(address, &library);
    return library;
}

/* Python and other hosts load MPI where only the module that needs it can see it. */
static void *find_in_library_of(const char *name, const void *code)
{
    void *module = dlopen(library_at(code).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *found = module ? dlsym(module, name) : NULL;
    dlerror();
    return library_at(found).dli_fbase == library_at(&mpi).dli_fbase ? NULL : found;
}

void *mpi_find(const char *name, const void *caller)
{
    static const void *_Atomic found_before;
    void *found = dlsym(RTLD_NEXT, name) ?: find_in_library_of(name, caller);
    /* After a tail call, the caller is not the module that needs MPI. */
    found = found ?: find_in_library_of(name, found_before);
    if (found)
        found_before = found;
    return found;
}

/* A library that only translates for one of these families does not define the symbol itself. */
static bool is_of_family(const void *init, const struct abi *abi)
{
    void *library = dlopen(library_at(init).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = library ? dlsym(library, abi->symbol) : NULL;
    dlerror();
    return symbol && library_at(symbol).dli_fbase == library_at(init).dli_fbase;
}

/* The executable may hold the copy of the variable that everyone uses. */
static handle variable(const char *name, const void *init)
{
    return (handle)(dlsym(RTLD_DEFAULT, name) ?: find_in_library_of(name, init));
}

/* The two families fix where the hidden fields of a status lie, but not what they mean. */
static bool has_expected_status(void)
{
    const int64_t bytes = 0x312345678;
    struct status status = {0};
    mpi.Status_set_elements_x((long)&status, mpi.abi.byte, bytes);
    bool is_plain = !arrival_in(&status).was_cancelled;
    mpi.Status_set_cancelled((long)&status, 1);
    return is_plain && arrival_in(&status).was_cancelled &&
           arrival_in(&status).bytes == (uint64_t)bytes;
}

static bool choose_abi(const void *init)
{
    if (is_of_family(init, &MPICH)) {
        mpi.abi = MPICH;
    } else if (is_of_family(init, &OPEN_MPI)) {
        mpi.abi = OPEN_MPI;
        mpi.abi.world = variable("ompi_mpi_comm_world", init);
        mpi.abi.no_communicator = variable("ompi_mpi_comm_null", init);
        mpi.abi.byte = variable("ompi_mpi_byte", init);
        mpi.abi.no_op = variable("ompi_mpi_op_no_op", init);
    } else {
        return false;
    }
    bool has_all = true;
#define FIND(name) has_all &= (mpi.name = find_in_library_of("PMPI_" #name, init)) != NULL;
    MPI_QUERIES(FIND)
    return has_all && has_expected_status();
}

void mpi_recognise(const void *caller)
{
    const struct process *process = adapter_process();
    if (!process)
        return;
    const void *init = mpi_find("PMPI_Init", caller) ?: mpi_find("MPI_Init", caller);
    if (!init || !choose_abi(init)) {
        char text[512];
        snprintf(text, sizeof text,
                 "MPI calls were not counted: %s is neither Open MPI nor of the MPICH family, with "
                 "MPI 3 or later",
                 library_at(init).dli_fname);
        profile_hpc_note(text);
        return;
    }
    int level = THREAD_MULTIPLE;
    mpi.Query_thread((long)&level);
    mpi.Comm_group(mpi.abi.world, &mpi.world_group);
    mpi.is_threaded = level == THREAD_MULTIPLE;
    mpi.is_traced = process->plan.trace;
    mpi.is_known = true;
}

uint64_t mpi_bytes_of(int64_t count, long datatype)
{
    int64_t size = 0;
    if (count > 0)
        mpi.Type_size_x(datatype, &size);
    return size > 0 ? count * size : 0;
}

handle mpi_peer_group(handle communicator)
{
    int is_inter = 0;
    handle group = 0;
    mpi.Comm_test_inter(communicator, &is_inter);
    (is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(communicator, &group);
    return group;
}

void mpi_group_free(handle group)
{
    mpi.Group_free((long)&group);
}

int mpi_group_world_rank(handle group, int rank)
{
    int in_world = -1;
    mpi.Group_translate_ranks(group, 1, &rank, mpi.world_group, &in_world);
    return in_world;
}
