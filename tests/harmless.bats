# Whatever a program does, it ends and prints as it would without the collector.
load helpers
load collector

EVENTS=(CPUTIME@f5000 REALTIME@f5000)

setup_file() {
    for name in locks.cc blocking.c signals.c processes.c amounts.c stacks.c; do
        compile_cases "$name"
    done
    compile_plugins
}

static_cc() {
    profile-hpc link cc "$@"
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

@test "variables named signal, accept and the like stay the program's own" {
    compile collector/namesakes.c -DSHIELDED -shared -fPIC -o "$PROGRAMS/libnamesakes.so"
    compile_cases namesakes.c -DMAIN -fPIC -L"$PROGRAMS" -lnamesakes
    profile --measure-only -e REALTIME "$PROGRAMS/namesakes"

    compile collector/namesakes.c -c -o variables.o
    CC=static_cc compile collector/namesakes.c -DMAIN variables.o -static -o static
    profile --measure-only ./static
}

@test "other allocators can be preloaded beside the collector" {
    allocators=$(PATH=$PATH:/sbin ldconfig -p | awk '/lib(jemalloc|tcmalloc_minimal)\.so\./ { print $NF }')
    [[ -n $allocators ]] || skip "neither jemalloc nor tcmalloc is installed"
    for allocator in $allocators; do
        for event in "${EVENTS[@]}"; do
            LD_PRELOAD=$allocator profile --measure-only -e "$event" "$PROGRAMS/locks" in_malloc
        done
    done
}

@test "sanitized builds start, report nothing and are sampled" {
    for sanitizer in address thread; do
        compile_cases signals.c -fsanitize="$sanitizer" -o "$PROGRAMS/$sanitizer"
        "$PROGRAMS/$sanitizer" blocks_every_signal || skip "-fsanitize=$sanitizer fails here"
        for event in "${EVENTS[@]}"; do
            run -0 profile -e "$event" "$PROGRAMS/$sanitizer" blocks_every_signal
            [[ $output != *Sanitizer* ]] || fail "$output"
            marked_work_was_sampled
        done
    done
}

@test "a library can still have all the static TLS that it could have before" {
    largest=
    for size in 1024 1536 1600 1664 1696; do
        compile collector/plugin.c -shared -fPIC -DSTATIC_TLS="$size" -o "tls-$size.so"
        ! "$PROGRAMS/amounts" loads "./tls-$size.so" 2>/dev/null || largest=$size
    done
    profile --measure-only "$PROGRAMS/amounts" loads "./tls-$largest.so"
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
