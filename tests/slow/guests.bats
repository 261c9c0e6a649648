# The collector on AArch64 and POWER, and on real counter overflow, under QEMU.
# GUESTS may name a folder that keeps the downloads and builds from one run to the next.
# downloads
load ../helpers
load ../collector

# in_guest ARCHITECTURE: runs the script on stdin, in which `measure RESULT ...` profiles.
in_guest() {
    local directory=${GUESTS:-$BATS_FILE_TMPDIR}/$1
    case $1 in
    arm64) require qemu-system-aarch64 aarch64-linux-gnu-g++ cpio ;;
    ppc64el) require qemu-system-ppc64 powerpc64le-linux-gnu-g++ cpio ;;
    esac
    "$SOURCE/scripts/guest" build "$1" "$directory" </dev/null
    {
        # shellcheck disable=SC2016
        echo 'measure() { timeout -s KILL 120 profile-hpc run --measure-only -o "$@" >"$1.out"; }'
        cat
    } | "$SOURCE/scripts/guest" run "$1" "$directory"
}

# Makes one of the guest's results the one that is queried.
use() {
    ln -sfn "$1" result
    profile-hpc finish "$1" 2>/dev/null
}

check_core() {
    in_guest "$1" <<'END'
for event in CPUTIME@f500 REALTIME@f500; do
    for program in locks blocking signals processes; do
        for case in $($PROGRAMS/$program); do
            measure scratch -e $event $PROGRAMS/$program $case 2>/dev/null
            echo "$? $event $program $case" >>statuses
            rm -rf scratch
        done
    done
done
for case in moving_frames signal_handler very_deep; do measure $case $PROGRAMS/stacks $case; done
measure blocked -e REALTIME $PROGRAMS/amounts blocked_until_killed
measure throws $PROGRAMS/locks in_a_throw
OMP_WAIT_POLICY=passive measure nested $PROGRAMS/openmp nested
END
    assert_at_least "$(wc -l <statuses)" 60
    assert_equal "$(grep -v -e '^0 ' -e '^137 .* is_killed$' statuses)" ""
    use moving_frames
    assert_at_least "$(amount_under 'main thread;main;moving_frames;with_aligned_stack;with_alloca;marked_work')" 0.07
    use signal_handler
    assert_at_least "$(amount_under 'main thread;main;signal_handler;.*handler;marked_work')" 0.07
    use very_deep
    assert_at_least "$(amount_under 'deep call path')" 0.07
    use blocked
    assert_at_least "$(amount_under 'thread;never_wakes')" 0.9
    assert_at_least "$(amount_under 'thread;waits_for_a_lock')" 0.9
    use throws
    assert_at_least 2 "$(query summary .job.partial_samples)"
    use nested
    assert_near "$(amount_under 'main thread;main;.*nested;.*opens_a_region;.*;work')" 0.3 25
}

@test "AArch64: programs are unharmed and their call paths are whole" {
    check_core arm64
}

@test "AArch64: call paths are whole through signed return addresses and frames with SVE vectors" {
    QEMU_OPTIONS='-cpu max,pauth-impdef=on' in_guest arm64 <<'END'
grep -m1 Features /proc/cpuinfo >features
for case in moving_frames signal_handler; do measure $case -e CPUTIME@f500 $PROGRAMS/stacks $case; done
measure vector_frames -e CPUTIME@f500 $PROGRAMS/vector_frames vector_frames
measure threads -e CPUTIME@f500 $PROGRAMS/signals blocks_every_signal
END
    assert_contains "$(<features)" " paca "
    assert_contains "$(<features)" " sve "
    assert_contains "$(aarch64-linux-gnu-objdump --disassemble=with_alloca \
        "${GUESTS:-$BATS_FILE_TMPDIR}/arm64/programs/stacks")" paciasp
    for path in 'moving_frames:main;moving_frames;with_aligned_stack;with_alloca;marked_work' \
        'signal_handler:main;signal_handler;.*handler;marked_work' \
        'vector_frames:main;vector_frames;with_vectors' 'threads:thread;marked_work'; do
        use "${path%%:*}"
        assert_at_least "$(amount_under "${path#*:}")" 0.07 "under $path"
        assert_equal "$(query summary .job.partial_samples)" 0
    done
}

@test "ppc64le: programs are unharmed and their call paths are whole" {
    check_core ppc64el
}

@test "CYCLES@f100 and PAPI_TOT_CYC sample on real counter overflow" {
    in_guest arm64 <<'END'
measure cycles -e CYCLES@f100 $PROGRAMS/amounts three_to_one
# With few signals allowed, the event is opened again before the kernel has found its period.
ulimit -i 100
measure reopened -e CYCLES@f100 $PROGRAMS/amounts three_to_one
END
    # Debian's PAPI does not know the A72.
    QEMU_OPTIONS='-cpu cortex-a57' in_guest arm64 <<'END'
measure papi -e PAPI_TOT_CYC@5000000 $PROGRAMS/amounts three_to_one
END
    for result in cycles:CYCLES papi:PAPI_TOT_CYC; do
        use "${result%:*}"
        assert_equal "$(query summary '.events[0].name')" "${result#*:}"
        assert_near "$(amount_under three_parts)" "$((3 * $(amount_under one_part)))" 20
    done
    for result in cycles reopened; do
        use $result
        assert_near "$(query summary '.events[0].achieved_rate')" 100 30
    done
}

@test "INSTRUCTIONS gives the true count" {
    QEMU_OPTIONS='-icount shift=0' in_guest arm64 <<'END'
measure instructions -e INSTRUCTIONS@1000000 $PROGRAMS/amounts three_to_one
END
    use instructions
    assert_amounts "$(<instructions.out)" 2
}
