# Workers' time stands beneath the call path that opened the region, with GCC's and LLVM's runtime.
load helpers
load collector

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

@test "nested regions and tasks stay beneath their opener" {
    for runtime in gnu llvm; do
        profile "$PROGRAMS/$runtime" nested
        assert_near "$(amount_under 'main thread;main;.*nested;.*opens_a_region;.*;work')" 0.3 20
        profile "$PROGRAMS/$runtime" tasks
        assert_near "$(amount_under 'main thread;main;.*tasks;.*;work')" 0.3 20
    done
}

@test "every way to open a region computes what it did before" {
    for runtime in gnu llvm; do
        assert_equal "$(profile --measure-only "$PROGRAMS/$runtime" results)" "3540 435 249999 1 3"
    done
}

@test "Python modules that each bring their own runtime keep it" {
    require /usr/bin/python3
    CC=gcc compile_cases openmp.c -fopenmp -shared -fPIC -Wl,-Bsymbolic -o gnu.so
    CC=clang compile_cases openmp.c -fopenmp -shared -fPIC -Wl,-Bsymbolic -w -o llvm.so
    run -0 --separate-stderr profile /usr/bin/python3 -c '
import ctypes
for library in [ctypes.CDLL("./llvm.so"), ctypes.CDLL("./gnu.so")]:
    for case in b"results", b"nested":
        library.main(2, (ctypes.c_char_p * 3)(b"", case))'
    assert_equal "$(uniq -c <<<"$output" | xargs)" "2 3540 435 249999 1 3"
    assert_near "$(amount_under 'Py_BytesMain;.*nested;.*;work')" 0.6 20
}
