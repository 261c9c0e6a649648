# Whatever a program does, it ends and prints as it would without the collector.
load ../helpers
load ../collector

EVENTS=(CPUTIME@f5000 REALTIME@f5000)

setup_file() {
    for name in locks.cc blocking.c signals.c processes.c amounts.c stacks.c; do
        compile_cases "$name"
    done
    compile_plugins
}

finish_and_find_marked_work() {
    profile-hpc finish result 2>/dev/null
    marked_work_was_sampled
}

@test "samples inside malloc, the loader, a throw or a fork do not deadlock" {
    for event in "${EVENTS[@]}"; do
        assert_all_unharmed "$event" locks
    done
}

@test "no blocking call is cut short" {
    for event in "${EVENTS[@]}"; do
        assert_all_unharmed "$event" blocking
    done
}

@test "signals, stacks and descriptors stay the program's own, and it is still sampled" {
    for event in "${EVENTS[@]}"; do
        assert_all_unharmed "$event" signals finish_and_find_marked_work
    done
}

@test "fork, vfork, exec and spawn work, and what follows them is sampled" {
    for event in "${EVENTS[@]}"; do
        assert_all_unharmed "$event" processes finish_and_find_marked_work
    done
}

@test "calls by the program's own instructions are made again, however they were compiled" {
    [[ $(uname -m) == x86_64 ]] || skip "the assembly is for x86-64"
    for build in "cc -O0" "cc -O1" "cc -Os" "clang -O0" "clang -O2"; do
        CC=${build% *} compile_cases blocking.c "${build#* }" -o "$PROGRAMS/raw"
        for case in waits_by_its_own_instructions transfers_by_its_own_instructions; do
            assert_unharmed REALTIME@f1000 raw "$case" || fail "built by $build"
        done
    done
    profile -e REALTIME@f1000 "$PROGRAMS/blocking" waits_by_its_own_instructions
    assert_at_least "$(amount_under 'main;waits_by_its_own_instructions;by_stub')" 0.055
}

@test "other allocators can be preloaded beside the collector" {
    allocators=$(PATH=$PATH:/sbin ldconfig -p | awk '/lib(jemalloc|tcmalloc_minimal)\.so\./ { print $NF }')
    [[ -n $allocators ]] || skip "neither jemalloc nor tcmalloc is installed"
    TEST_GLIBC_LIBDIR='' compile_cases locks.cc -o locks
    for allocator in $allocators; do
        for event in "${EVENTS[@]}"; do
            LD_PRELOAD=$allocator profile --measure-only -e "$event" ./locks in_malloc
        done
    done
}

@test "sanitized builds start, report nothing and are sampled" {
    for sanitizer in address thread; do
        compile_cases signals.c -fsanitize="$sanitizer" -o "$PROGRAMS/$sanitizer"
        "$PROGRAMS/$sanitizer" blocks_every_signal
        for event in "${EVENTS[@]}"; do
            run -0 profile -e "$event" "$PROGRAMS/$sanitizer" blocks_every_signal
            [[ $output != *Sanitizer* ]] || fail "$output"
            marked_work_was_sampled
        done
        run -0 profile --memleak --io "$PROGRAMS/$sanitizer" uses_posix_timers
        [[ $output != *"ERROR: "*Sanitizer* ]] || fail "$output"
    done
}

@test "a library can still have all the static TLS that it could have before" {
    largest=
    for size in 1024 $(seq 1600 16 1760); do
        compile collector/plugin.c -shared -fPIC -DSTATIC_TLS="$size" -o "tls-$size.so"
        ! "$PROGRAMS/amounts" loads "./tls-$size.so" 2>/dev/null || largest=$size
    done
    profile --measure-only --mpi --memleak "$PROGRAMS/amounts" loads "./tls-$largest.so"
}

@test "without an event that needs it, no I/O or allocation call is wrapped" {
    run -0 nm -D --defined-only "$PREFIX/lib/profile-hpc/libprofile-hpc.so"
    assert_contains "$output" pthread_create
    run -1 grep -wE 'read|write|open|malloc|free|dlopen' <<<"$output"
}

@test "a program in a container is profiled if the collector can be reached, and runs anyway" {
    require_root
    profile -e CPUTIME@f1000 unshare -m sh -c "mount -t tmpfs none /mnt && cp $PROGRAMS/stacks /mnt/inside &&
        exec /mnt/inside moving_frames"
    marked_work_was_sampled

    for hidden in "$PREFIX/lib/profile-hpc" /dev/shm; do
        run -3 --separate-stderr profile unshare -m sh -c \
            "mount -t tmpfs none $hidden && exec sh -c 'echo inside >&2; exit 3'"
        # shellcheck disable=SC2154
        assert_equal "$(grep -v '^profile-hpc: ' <<<"$stderr")" inside
        assert_contains "$stderr" "container"
    done
}

@test "a program on an older glibc, or on musl, is not stopped by what the collector needs" {
    newest=$(nm -D --undefined-only "$PREFIX"/lib/profile-hpc/libprofile-hpc{,-shield}.so |
        sed -n 's/.*@GLIBC_//p' | sort -V | tail -n 1)
    assert_equal "$(printf '%s\n' "$newest" 2.17 | sort -V | tail -n 1)" 2.17

    require musl-gcc
    CC=musl-gcc compile collector/processes.c -idirafter /usr/include -o musl
    run -0 profile -e REALTIME ./musl fails_to_exec
    assert_contains "$output" "musl was not profiled"
}

@test "a setuid program runs, and the user is told why it has no profile" {
    require_root
    install -m 4755 -o daemon "$PROGRAMS/stacks" setuid
    run -0 as_user profile-hpc run -o result ./setuid moving_frames
    assert_contains "$output" setuid
}

@test "threads run on when they can get no timer or no perf event" {
    (ulimit -i 0 && profile --measure-only "$PROGRAMS/signals" uses_c11_threads) 2>/dev/null
    run -0 profile-hpc finish result
    assert_contains "$output" "could get no timer"
}
