# Programs under limits, filters and checkers, and those that the collector must stay out of.
load ../helpers
load ../collector

setup_file() {
    compile_cases limits.c -Wl,--no-as-needed -ldl
}

warnings() {
    query summary '.warnings[].text'
}

@test "mlockall locks the program's memory and none of ours" {
    require_root
    bare=$("$PROGRAMS/limits" locks_its_memory VmRSS: 128)
    assert_near "$(profile "$PROGRAMS/limits" locks_its_memory VmRSS: 128)" "$bare" 25
    locked=$(profile "$PROGRAMS/limits" locks_its_memory VmLck: 128)
    assert_at_least "$locked" $((bare - 500))
    assert_at_least $(($("$PROGRAMS/limits" locks_its_memory VmLck: 128) + 256)) "$locked"
    marked_work_was_sampled
}

@test "a program that just fits its limit on locked memory still fits it, and one that does not still fails" {
    needed=$("$PROGRAMS/limits" locks_its_memory VmLck: 4)
    ((needed < 7900)) || needed=7900 # the usual hard limit, which an older glibc's gaps pass
    as_user prlimit --memlock=$(((needed + 256) << 10)) profile-hpc run -o result "$PROGRAMS/limits" locks_its_memory VmLck: 4
    marked_work_was_sampled
    run -1 as_user prlimit --memlock=1048576 profile-hpc run -o other "$PROGRAMS/limits" locks_its_memory VmLck: 4
    assert_contains "$output" "errno 12"
}

@test "under a limit on address space we keep to a sixty-fourth of it, and say what that left out" {
    bare=$("$PROGRAMS/limits" has_threads 400)
    profiled=$(profile prlimit --as=$((1 << 30)) "$PROGRAMS/limits" has_threads 400)
    assert_at_least $((bare + 17500)) "$profiled"
    marked_work_was_sampled
    assert_contains "$(warnings)" "ulimit -v"

    profile prlimit --as=$(((bare + 1200) << 10)) "$PROGRAMS/limits" has_threads 400
    assert_contains "$(warnings)" "limits was not profiled: its limit on memory"
}

@test "a tiny limit on processes is left to the program" {
    run -0 prlimit --nproc=20 profile-hpc run -o result true
    assert_contains "$output" "ulimit -u"
}

@test "a thread that blocks our signal leaves room in the queue for the program's own" {
    require_perf_events
    profile -e TASK-CLOCK@f10000 "$PROGRAMS/limits" queues_a_signal_while_ours_are_blocked
    marked_work_was_sampled
}

@test "a thread that counts on the lowest descriptor gets it while another's library is looked up" {
    compile collector/plugin.c -shared -fPIC -DWORK=work -o libplugin.so
    tee ./lib{1..20}.so <libplugin.so >/dev/null
    profile "$PROGRAMS/limits" counts_on_the_lowest_descriptor ./lib{1..20}.so
    assert_at_least "$(amount_under work)" 0.3
}

@test "sampling ends before a filter that would kill the program for it, and that is said" {
    for case in allows_only_its_own_calls is_strict filters_all_its_threads starts_programs_under_a_filter; do
        for event in CPUTIME@f5000 REALTIME@f5000; do
            assert_unharmed "$event" limits "$case"
        done
        profile-hpc finish result
        marked_work_was_sampled
        assert_contains "$(warnings)" "seccomp filter"
    done
}

@test "sampling goes on under a filter that allows our calls" {
    for case in forbids_a_few_calls allows_the_collectors_calls; do
        for event in CPUTIME CPUTIME@f5000 REALTIME; do
            profile -e "$event" "$PROGRAMS/limits" "$case"
            assert_at_least "$(amount_under 'thread;marked_work')" 0.06
            assert_equal "$(warnings | grep seccomp)" ""
        done
    done
}

@test "AddressSanitizer starts with the program's own options, however they are given" {
    echo 'const char *__asan_default_options(void) { return "detect_leaks=0"; }' >options.c
    compile_cases limits.c -fsanitize=address options.c -o checked
    profile ./checked forbids_a_few_calls
    marked_work_was_sampled
    profile sh -c 'ASAN_OPTIONS=verbosity=1 ./checked has_threads 1 2>log'
    assert_contains "$(<log)" "AddressSanitizer Init done"
    profile env -u ASAN_OPTIONS "$PROGRAMS/limits" spawns ./checked has_threads 1
    marked_work_was_sampled
}

@test "Valgrind finds nothing of ours, and the result says why it has no profile" {
    require valgrind
    TEST_GLIBC_LIBDIR='' compile_cases limits.c -o checked
    profile -e REALTIME --io --memleak valgrind -q --error-exitcode=9 --leak-check=full \
        --errors-for-leak-kinds=all ./checked has_threads 1
    assert_contains "$(warnings)" "was not profiled: it runs under Valgrind"
}

@test "a 32-bit program runs without a word from its loader, whoever starts it" {
    [[ $(uname -m) == x86_64 ]] || skip "the assembly is for x86-64"
    # shellcheck disable=SC2016
    echo '.globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80' >old.s
    cc -m32 -pie -nostdlib old.s -o old
    ./old || skip "this kernel runs no 32-bit programs"
    printf '#!%s\n' "$PWD/old" >script
    chmod +x script
    for command in ./old "sh -c ./old" "env old" "$PROGRAMS/limits spawns old" "sh -c ./script"; do
        # shellcheck disable=SC2086
        PATH=$PWD:$PATH run -0 profile $command
        assert_equal "$(grep -v '^profile-hpc: ' <<<"$output")" ""
        assert_contains "$output" "32-bit"
    done
}

@test "an excluded program and its children get no collector, whoever starts it" {
    cp "$PROGRAMS/limits" licensed
    ln -s licensed link
    for command in "sh -c './licensed has_threads 1; true'" "env ./link has_threads 1" \
        "$PROGRAMS/limits spawns ./licensed spawns $PROGRAMS/limits has_threads 1"; do
        eval "profile --exclude 'licen*' $command"
        assert_absent marked_work
        assert_contains "$(warnings)" "was not profiled: the setting 'exclude'"
    done
    printf '#!/bin/sh\n%s has_threads 1\n' "$PROGRAMS/limits" >script.sh
    chmod +x script.sh
    profile --exclude "$PWD/*.sh" sh -c './script.sh; true'
    assert_absent marked_work
    run -1 profile --exclude '/*/printenv' sh -c 'printenv LD_PRELOAD || exit'
    profile --exclude 'licen*' sh -c "./licensed has_threads 1; $PROGRAMS/limits has_threads 1"
    assert_near "$(amount_under marked_work)" 0.1 30
}

@test "any number of short processes fit in local-size, and their time and counts are kept" {
    utility="$PROGRAMS/limits is_a_utility"
    profile --local-size 1M --io sh -c "$PROGRAMS/limits repeats 700 $utility 0.002; $utility 1" >bytes
    assert_equal "$(warnings | grep -e 'ran out' -e 'not profiled')" ""
    assert_at_least "$(query summary '.events[0].total')" 2.4
    assert_equal "$(query io '.files[] | select(.file | endswith("/bytes")) | .bytes_written')" 701
    # The long run has left the pool, and so has a time line.
    assert_at_least "$(amount_under is_a_utility --from 0.001)" 0.6
}

@test "so do the names of any number of files" {
    # shellcheck disable=SC2016
    profile --local-size 1M --io bash -c 'for i in {1..3000}; do echo >$i; done; "$0" has_threads 1' "$PROGRAMS/limits"
    marked_work_was_sampled
    assert_near "$(query io '[.files[] | select(.file | test("/[0-9]+$|^<other")) | .bytes_written] | add' --limit 5000)" 3000 0.5
}
