# Workers' time stands beneath the call path that opened the region, with GCC's and LLVM's runtime.
load ../helpers
load ../collector

setup_file() {
    CC=gcc compile_cases openmp.c -fopenmp -o "$PROGRAMS/gnu"
    CC=clang compile_cases openmp.c -fopenmp -Wno-unknown-attributes -o "$PROGRAMS/llvm"
}

setup() {
    enter_scratch
    export OMP_WAIT_POLICY=passive
}

@test "a region that is reached by two paths divides its workers' time between them" {
    for runtime in gnu llvm; do
        profile -e CPUTIME@f2000 "$PROGRAMS/$runtime" two_callers
        assert_near "$(amount_under 'main;two_callers;first_caller;.*;work')" 0.15 30
        assert_near "$(amount_under 'main;two_callers;second_caller;.*;work')" 0.45 20
    done
}

@test "idle time goes to the serial code, and barrier time to the region" {
    for runtime in gnu llvm; do
        profile -e REALTIME "$PROGRAMS/$runtime" waits
        assert_near "$(amount_under 'main;waits;serial_section;.*<omp idle>')" 1.0 25
        assert_near "$(amount_under 'main;.*unbalanced;.*<omp barrier>')" 1.0 25
    done
}

@test "nested regions and tasks stay beneath the call that opened them" {
    for runtime in gnu llvm; do
        profile "$PROGRAMS/$runtime" nested
        assert_near "$(amount_under 'main thread;main;.*nested;.*opens_a_region;.*;work')" 0.3 20
        profile "$PROGRAMS/$runtime" tasks
        assert_near "$(amount_under 'main thread;main;.*tasks.*;work')" 0.3 20
    done
}

@test "every way to open a region computes what it did before" {
    for runtime in gnu llvm; do
        assert_equal "$(profile --measure-only "$PROGRAMS/$runtime" results)" "3540 435 249999 1 3"
    done
}

@test "plugins that each bring their own runtime keep it, whatever is loaded later" {
    require /usr/bin/python3
    unset TEST_GLIBC_LIBDIR # Python has the machine's glibc
    CC=gcc compile_cases openmp.c -fopenmp -shared -fPIC -Wl,-Bsymbolic -o gnu.so
    CC=clang compile_cases openmp.c -fopenmp -shared -fPIC -Wl,-Bsymbolic -w -o llvm.so
    run -0 --separate-stderr profile --measure-only /usr/bin/python3 -c '
import ctypes
for library in [ctypes.CDLL("./gnu.so"), ctypes.CDLL("./llvm.so", ctypes.RTLD_GLOBAL)]:
    library.main(2, (ctypes.c_char_p * 3)(b"", b"results"))'
    assert_equal "$(uniq -c <<<"$output" | xargs)" "2 3540 435 249999 1 3"
    run -1 grep -E 'GOMP|kmp' <(nm -D "$PREFIX/lib/profile-hpc/libprofile-hpc.so")
}

@test "regions are followed in a program whose imports are read-only" {
    CC=gcc compile_cases openmp.c -fopenmp -fno-plt -Wl,-z,now,-z,relro -o hardened
    profile ./hardened tasks
    assert_near "$(amount_under 'main thread;main;.*tasks.*;work')" 0.3 20
}
