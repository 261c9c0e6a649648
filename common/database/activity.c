#include "common/database/activity.h"

#include <string.h>

const char *const activity_names[ACTIVITY_COUNT] = {"computation", "MPI", "OpenMP", "I/O",
                                                    "blocked"};

/* A frame's role is an enum activity, or SYSTEM_CODE, which inherits the activity of its caller. */
enum { SYSTEM_CODE = ACTIVITY_COUNT };

static const struct {
    uint8_t role;
    const char *prefixes;
} libraries[] = {
    {ACTIVITY_MPI, "libmpi. libmpi_ libmpich libmpifort libmpicxx libopen-pal libopen-rte libpmix "
                   "mca_"},
    {ACTIVITY_OPENMP, "libgomp libomp. libiomp libnvomp libcraymp libxlsmp"},
    {ACTIVITY_IO, "libhdf5 libnetcdf libpnetcdf libadios libsilo"},
    {SYSTEM_CODE, "libc. libc- libm. libm- libmvec libpthread librt. librt- libgcc_s libgfortran "
                  "libstdc++ ld-linux ld-2. "
                  "linux-vdso [vdso] libprofile-hpc"},
};

static const char io_calls[] =
    " read write pread pwrite readv writev preadv pwritev open openat creat close lseek fsync "
    "fdatasync stat fstat lstat fstatat unlink rename mkdir sendfile fopen fclose fread fwrite "
    "fflush fseek fgets fputs fputc puts getline getdelim printf fprintf fscanf "
    "gfortran_st_read gfortran_st_write gfortran_st_read_done gfortran_st_write_done "
    "gfortran_st_open gfortran_st_close gfortran_transfer_array gfortran_transfer_array_write ";

static const char blocking_calls[] =
    " sleep usleep nanosleep clock_nanosleep pause poll ppoll select pselect epoll_wait "
    "epoll_pwait wait wait4 waitpid waitid sigwait sigsuspend sigtimedwait sem_wait sem_timedwait "
    "pthread_join pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait "
    "pthread_barrier_wait lll_lock_wait futex_abstimed_wait_common accept recv recvfrom recvmsg ";

static uint8_t library_role(const char *path)
{
    const char *name = basename(path);
    if (!strstr(name, ".so") && *name != '[')
        return ACTIVITY_COMPUTATION;
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        for (const char *at = libraries[i].prefixes; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");
            if (strncmp(name, at, length) == 0)
                return libraries[i].role;
            at += length;
        }
    return ACTIVITY_COMPUTATION;
}

bool activity_is_system_library(const char *path)
{
    return library_role(path) == SYSTEM_CODE;
}

/* glibc's own name for `write` is __GI___libc_write. */
static uint8_t system_call_role(const char *name)
{
    static const char *const prefixes[] = {"_", "GI_", "libc_", "IO_", "new_", "isoc99_"};
    static const char *const suffixes[] = {"_nocancel", "_chk", "64"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes);) {
        bool found = g_str_has_prefix(name, prefixes[i]);
        name += found ? strlen(prefixes[i]) : 0;
        i = found ? 0 : i + 1;
    }
    g_autofree char *bare = g_strndup(name, strcspn(name, "@. "));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(bare, suffixes[i]))
            bare[strlen(bare) - strlen(suffixes[i])] = 0;
    g_autofree char *word = g_strconcat(" ", bare, " ", NULL);
    if (strstr(io_calls, word))
        return ACTIVITY_IO;
    return strstr(blocking_calls, word) ? ACTIVITY_BLOCKED : SYSTEM_CODE;
}

static uint8_t frame_role(const struct scope *function, uint8_t of_library)
{
    const char *name = function->name;
    if (g_str_has_prefix(name, "MPI_") || g_str_has_prefix(name, "PMPI_"))
        return ACTIVITY_MPI;
    if (function->flags & SCOPE_FLAG_OMP_STATE)
        return ACTIVITY_OPENMP;
    if (function->flags & SCOPE_FLAG_PSEUDO)
        return SYSTEM_CODE;
    return of_library == SYSTEM_CODE ? system_call_role(name) : of_library;
}

static uint8_t activity_of_callee(uint8_t caller, uint8_t role)
{
    if (caller == ACTIVITY_MPI || caller == ACTIVITY_IO || role == SYSTEM_CODE)
        return caller;
    /* The OpenMP runtime calls the program's own code too, and that is computation again. */
    return caller == ACTIVITY_OPENMP && role == ACTIVITY_BLOCKED ? caller : role;
}

static uint8_t *classify_tree(const struct activity_tree *tree)
{
    g_autofree uint8_t *module_roles = g_malloc(tree->module_count);
    for (uint32_t module = 0; module < tree->module_count; module++)
        module_roles[module] = library_role(tree->modules[module].path);

    g_autofree uint8_t *roles = g_malloc(tree->scope_count);
    for (uint32_t i = 0; i < tree->scope_count; i++) {
        const struct db_scope *scope = &tree->scopes[i];
        bool is_call = scope->scope.kind == SCOPE_FUNCTION;
        roles[i] = is_call ? frame_role(&scope->scope, module_roles[scope->module]) : SYSTEM_CODE;
    }

    uint8_t *activity = g_malloc0(tree->context_count);
    for (uint32_t context = 1; context < tree->context_count; context++)
        activity[context] =
            activity_of_callee(activity[tree->parent[context]], roles[tree->scope_of[context]]);
    return activity;
}

uint8_t *activity_classify(const struct database *db)
{
    return classify_tree(&(struct activity_tree){db->modules, db->scopes, db->parent, db->scope_of,
                                                 db->module_count, db->scope_count,
                                                 db->context_count});
}

char *mpi_call_name(const char *symbol)
{
    static const char *const suffixes[] = {"_", "_f08", "_f08ts", "_f"};
    bool is_fortran_binding = g_str_has_prefix(symbol, "ompi_") && g_str_has_suffix(symbol, "_f");
    /* Open MPI's MPI_Finalize leaves no frame of its own. */
    symbol += g_str_has_prefix(symbol, "ompi_mpi_") ? strlen("ompi_") : 0;
    symbol += is_fortran_binding || g_ascii_tolower(*symbol) == 'p';
    if (g_ascii_strncasecmp(symbol, "mpi_", 4) != 0 || !g_ascii_isalpha(symbol[4]))
        return NULL;
    g_autofree char *name = g_ascii_strdown(symbol + 4, (gssize)strcspn(symbol + 4, "@.( "));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        while (g_str_has_suffix(name, suffixes[i]))
            name[strlen(name) - strlen(suffixes[i])] = 0;
    name[0] = g_ascii_toupper(name[0]);
    return g_strconcat("MPI_", name, NULL);
}

bool mpi_call_is_setup(const char *call)
{
    return g_str_has_prefix(call, "MPI_Init") || g_str_has_prefix(call, "MPI_Finalize");
}

uint8_t *activity_mpi_parts(const struct activity_tree *tree)
{
    uint8_t *parts = classify_tree(tree);
    for (uint32_t context = 0; context < tree->context_count; context++) {
        if (parts[context] != ACTIVITY_MPI) {
            parts[context] = OUTSIDE_MPI;
        } else if (parts[tree->parent[context]] != OUTSIDE_MPI) {
            parts[context] = parts[tree->parent[context]];
        } else {
            g_autofree char *call = mpi_call_name(tree->scopes[tree->scope_of[context]].scope.name);
            parts[context] = call && mpi_call_is_setup(call) ? IN_MPI_SETUP : IN_MPI_COMMUNICATION;
        }
    }
    return parts;
}
