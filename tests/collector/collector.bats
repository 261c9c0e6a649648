# The collector's numbers are true, and its call paths whole.
load ../helpers
load ../collector

setup_file() {
    compile_cases amounts.c
    compile_cases stacks.c
    compile_plugins
}

warnings() {
    query summary '.warnings[].text'
}

partial_samples() {
    query summary .job.partial_samples
}

# On a busy machine a kill takes a while, so that wait is compared with its thread's life.
assert_blocked_to_the_end() {
    local waited
    waited=$(amount_under 'thread;never_wakes;poll')
    assert_at_least "$waited" 0.9
    assert_near "$waited" "$(query threads '.rows[2].wall')" 15
}

@test "the test programs run on the glibc that was chosen, and on 2.28 as on TOSS 4" {
    compile_cases which_glibc.c
    read -r release library kernel < <(profile -e CPUTIME "$PROGRAMS/which_glibc")
    assert_equal "$(realpath "$library")" \
        "$(realpath "${TEST_GLIBC_LIBDIR:-$(dirname "$(cc -print-file-name=libc.so.6)")}/libc.so.6")"
    case ${TEST_GLIBC-} in
    '') assert_equal "glibc $release" "$(getconf GNU_LIBC_VERSION)" ;;
    newest) assert_at_least "${release#2.}" 41 ;;
    *) assert_equal "$release" "$TEST_GLIBC" ;;
    esac
    for program in amounts stacks; do
        assert_contains "$(LD_TRACE_LOADED_OBJECTS=1 "$PROGRAMS/$program")" "=> $library "
    done
    if [[ ${TEST_GLIBC-} == 2.28 ]]; then
        assert_equal "${kernel:0:4}" 2.6.
        assert_contains "$(profile -e CPUTIME cat /proc/self/maps)" libprofile-hpc-shield.so
    fi
}

@test "CPUTIME charges system time to the call that used it, at any rate" {
    truth=$(profile "$PROGRAMS/amounts" user_and_system_time 100)
    assert_amounts "$truth" 15
    truth=$(profile -e CPUTIME@f2000 "$PROGRAMS/amounts" user_and_system_time 1)
    # Only ticks find the kernel's part of such short turns, so on a shared core the smaller amount
    # has a standard deviation of 3%.
    assert_amounts "$truth" 20
}

@test "CPUTIME keeps its rate when processes share a core" {
    require_perf_events
    core=$(taskset -pc $$ | sed 's/.*[ ,-]//')
    # shellcheck disable=SC2016
    profile taskset -c "$core" sh -c '"$@" & "$@" & "$@"; wait' - "$PROGRAMS/amounts" three_phases
    assert_amounts $'computes 1.2\nmarked_work 0.3' 10
    assert_at_least "$(query summary '.events[0].achieved_rate')" 230
}

@test "CPUTIME is not limited to the kernel's tick" {
    require_perf_events
    profile -e CPUTIME@f2000 "$PROGRAMS/stacks" moving_frames
    assert_at_least "$(query summary '.events[0].achieved_rate')" 1500
}

@test "REALTIME divides time fairly between short sleeps and short bursts of work" {
    truth=$(profile -e REALTIME@f1000 "$PROGRAMS/amounts" work_and_short_sleeps)
    assert_amounts "$truth" 15
}

@test "REALTIME knows where each thread is blocked, even when the program is killed there" {
    run -137 --separate-stderr profile -e REALTIME "$PROGRAMS/amounts" blocked_until_killed
    assert_amounts "$output" 15
    assert_blocked_to_the_end
}

@test "a CPU profile shows the time that a thread was blocked" {
    profile "$PROGRAMS/amounts" window
    assert_at_least "$(query threads '.rows[0].blocked')" 1.25
    assert_near "$(query threads '.rows[0] | .user + .system')" 0.1 25
    assert_at_least "$(query summary .job.peak_memory)" 500000
}

@test "waiting for a core is told from sleeping" {
    require_schedstat
    truth=$(profile "$PROGRAMS/amounts" shares_its_core_and_sleeps)
    assert_near "$(query threads '.rows[0].queued')" "${truth#* }" 30
    assert_at_least "$(query threads '.rows[0] | .blocked - .queued')" 0.3
}

@test "a thread that runs too little to be sampled has its wait for a core too" {
    require_schedstat
    truth=$(profile "$PROGRAMS/amounts" yields_its_core_and_sleeps)
    assert_near "$(query threads '.rows[] | select(.thread == 0).queued')" "${truth#* }" 30
}

@test "a process with pids of its own is not taken for dead" {
    require_root
    unused=$(($(</proc/sys/kernel/pid_max) - 100))
    while [[ -e /proc/$unused ]]; do ((unused--)); done
    # shellcheck disable=SC2016
    truth=$(profile -e REALTIME unshare --pid --fork --mount-proc sh -c \
        'echo $0 >/proc/sys/kernel/ns_last_pid && "$@"; true' $((unused - 1)) "$PROGRAMS/amounts" blocked_until_killed)
    assert_amounts "$truth" 15
    assert_blocked_to_the_end
}

@test "several events are sampled in one run, each in its own unit" {
    require_perf_events
    truth=$(profile -e page_faults@10 -e CPUTIME -e REALTIME -e cpu-clock@f1000 \
        "$PROGRAMS/amounts" page_faults)
    assert_equal "$(query summary '[.events[].name] | join(" ")')" \
        "PAGE-FAULTS CPUTIME REALTIME CPU-CLOCK"
    assert_amounts "$truth" 1
    assert_amounts "computes 0.4" 15 --metric CPUTIME
    assert_at_least "$(amount_under computes --metric REALTIME)" 0.36
    assert_at_least "$(amount_under computes --metric CPU-CLOCK)" 0.36
}

@test "an event that this machine lacks is replaced or named as missing" {
    ! kernel_can_sample cycles || skip "this machine has hardware counters"
    profile -e CYCLES@f100 -e CACHE-MISSES "$PROGRAMS/stacks" moving_frames
    assert_equal "$(query summary '.events[] | "\(.name) \(.asked_for) \(.frequency)"')" \
        "CPUTIME CYCLES 100"
    assert_contains "$(warnings)" "cannot count CACHE-MISSES"
}

@test "PAPI translates a native name without entering the program" {
    [[ -x $PREFIX/libexec/profile-hpc/profile-hpc-papi ]] || skip "built without PAPI"
    require_perf_events
    truth=$(profile -e perf::PAGE-FAULTS@10 "$PROGRAMS/amounts" page_faults)
    assert_amounts "$truth" 1
    assert_equal "$(profile -e perf::PAGE-FAULTS grep -c -e papi -e pfm /proc/self/maps)" 0
}

@test "short threads cost no stream each, and their time is not lost" {
    truth=$(profile "$PROGRAMS/amounts" short_threads 5000)
    assert_near "$(amount_under 'thread;short_lived')" "${truth#* }" 25
    assert_at_least 1000 "$(query threads '.rows | length')"
}

@test "a program starts and stops sampling, from C and from Fortran" {
    assert_equal "$("$PROGRAMS/amounts" start_and_stop)" "computes 0.3"
    profile "$PROGRAMS/amounts" start_and_stop
    marked_work_was_sampled
    truth=$(profile --paused "$PROGRAMS/amounts" start_and_stop)
    assert_amounts "$truth" 10
    assert_absent marked_work

    compile collector/paused.f90 -I"$PREFIX/include"
    "$PROGRAMS/paused"
    profile --paused "$PROGRAMS/paused"
    assert_near "$(query summary '.events[0].total')" 0.3 10
}

@test "delay and duration choose a window" {
    profile "$PROGRAMS/amounts" window
    marked_work_was_sampled
    profile -e REALTIME --delay 800ms --duration 400ms "$PROGRAMS/amounts" window
    assert_near "$(query summary '.events[0].total')" 0.4 5
    assert_absent marked_work
}

@test "a library that takes a closed one's address does not take its samples" {
    truth=$(profile -e CPUTIME@f1000 "$PROGRAMS/amounts" libraries_share_an_address)
    assert_amounts "$truth" 15
}

@test "among hundreds of libraries, new and old ones are found" {
    tee ./lib{1..500}.so <"$PROGRAMS/libplugin-a.so" >/dev/null
    truth=$(profile -e CPUTIME@f1000 "$PROGRAMS/amounts" keeps_loading_libraries ./lib*.so)
    assert_amounts "$truth" 25
    assert_absent '<generated code>'
}

@test "paths lead through alloca, realigned stacks, signal handlers and coroutines" {
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" moving_frames
    assert_at_least "$(amount_under 'main thread;main;moving_frames;with_aligned_stack;with_alloca;marked_work')" 0.08
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" signal_handler
    assert_at_least "$(amount_under 'main thread;main;signal_handler;.*handler;marked_work')" 0.08
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" on_a_coroutine
    assert_at_least "$(amount_under 'coroutine;marked_work')" 0.08
}

@test "paths lead through assembly with no unwind tables or wrong ones, and generated code" {
    [[ $(uname -m) == x86_64 ]] || skip "the assembly is for x86-64"
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" assembly
    assert_at_least "$(amount_under 'main;assembly;call_kernel;without_tables')" 0.08
    assert_at_least "$(amount_under 'main;assembly;call_kernel;with_wrong_tables')" 0.08
    assert_equal "$(partial_samples)" 0
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" generated_code
    assert_at_least "$(amount_under 'main;generated_code;call_kernel;<generated code>')" 0.08
}

@test "a garbage stack pointer gives a partial path, and no fault" {
    [[ $(uname -m) == x86_64 ]] || skip "the assembly is for x86-64"
    profile -e REALTIME@f5000 "$PROGRAMS/stacks" garbage_stack
    assert_at_least "$(amount_under 'partial call path;with_garbage_stack')" 0.08
    assert_at_least "$(partial_samples)" 100
}

@test "a stack that is too deep keeps its innermost frames, and that is said" {
    profile -e CPUTIME@f1000 "$PROGRAMS/stacks" very_deep
    assert_at_least "$(query flat '.rows[] | select(.name == "marked_work") | .inclusive')" 0.08
    assert_contains "$(warnings)" "deeper than 1,000 frames"
}

@test "a full tree keeps the total, and that is said" {
    total=$(profile -e CPUTIME@f5000 --local-size 1M "$PROGRAMS/stacks" ever_new_paths)
    assert_contains "$(warnings)" "space for measurements ran out"
    assert_near "$(query summary '.events[0].total')" "$total" 10
}

@test "a full node-local file system does not harm the program" {
    require_root
    mkdir small
    # shellcheck disable=SC2016
    total=$(unshare -m sh -c 'mount -t tmpfs -o size=160k none small && exec "$@"' - profile-hpc run \
        -o result -e CPUTIME@f5000 --local-dir "$PWD/small" "$PROGRAMS/stacks" ever_new_paths)
    assert_contains "$(warnings)" "space for measurements ran out"
    assert_near "$(query summary '.events[0].total')" "$total" 10
}

@test "a static executable is profiled once it is linked with profile-hpc link" {
    for name in blocking processes; do
        profile-hpc link cc -O2 -g -static -pthread -o "$PROGRAMS/static-$name" \
            "$SOURCE/tests/collector/programs/$name.c"
    done
    assert_all_unharmed REALTIME@f2000 static-blocking
    profile -e CPUTIME@f1000 "$PROGRAMS/static-processes" forks_on_a_thread
    assert_at_least "$(amount_under 'thread;marked_work')" 0.08
    assert_equal "$(partial_samples)" 0
}

@test "a static executable without the collector runs, and the user is told, also behind a script" {
    compile collector/stacks.c -static -o "$PROGRAMS/plain-static"
    run -0 profile sh -c "$PROGRAMS/plain-static moving_frames; true"
    assert_contains "$output" "profile-hpc link"
    run -2 profile "$PROGRAMS/plain-static" no_such_case
    assert_contains "$output" "profile-hpc link"
}

@test "Python, started by a wrapper script, has whole call paths" {
    require /usr/bin/python3
    profile -e CPUTIME@f1000 sh -c '/usr/bin/python3 -c "import json, time
while time.process_time() < 0.3: json.dumps(list(range(999)))"; true'
    assert_at_least "$(amount_under 'Py_BytesMain')" 0.25
    assert_equal "$(partial_samples)" 0
}
