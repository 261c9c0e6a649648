# Long runs of the collector: the deadlock cases over and over, and another project's tests.
load ../helpers
load ../collector

setup_file() {
    compile_cases locks.cc
    compile_cases amounts.c
    compile_plugins
}

@test "no deadlock case hangs or fails in 200 runs at 5 kHz, on either clock" {
    for case in $("$PROGRAMS/locks"); do
        for event in CPUTIME REALTIME; do
            # shellcheck disable=SC2016
            profile --measure-only -e "$event@f5000" sh -c \
                'for run in $(seq 200); do "$@" || exit; done' - "$PROGRAMS/locks" "$case" ||
                fail "$case under $event"
        done
    done
}

@test "100,000 short threads cost what their samples cost" {
    truth=$(profile "$PROGRAMS/amounts" short_threads 100000)
    assert_near "$(amount_under 'thread;short_lived')" "${truth#* }" 25
    assert_at_least "$(query summary .job.samples)" "$(query threads '.rows | length - 2')"
    assert_at_least 10000000 "$(query summary .job.peak_memory)"
}

@test "a perf event paces a thread only while it shares its core" {
    require_root
    require_perf_events
    # Turns of a few milliseconds often fall between two ticks. Real-time priority ends the sharing.
    run -0 profile --measure-only taskset -c 0 /usr/bin/python3 -c 'import os, random, subprocess, time
def paced_within(wanted, seconds):
    end = time.process_time() + seconds
    while ("perf_event" in open("/proc/self/maps").read()) != wanted and time.process_time() < end:
        sum(range(random.randrange(500000)))
        os.sched_yield()
    print("perf_event" in open("/proc/self/maps").read())
for _ in range(2):
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    rival = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    paced_within(True, 5)
    rival.kill()
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    paced_within(False, 4)'
    assert_equal "${lines[*]:0:4}" "True False True False"
}

# Prints each test's name and outcome.
cpython_outcomes() {
    "$@" /usr/bin/python3 -m test -j6 --junit-xml outcomes.xml test_signal test_threading \
        test_subprocess test_select test_time test_os >log 2>&1 </dev/null || true
    /usr/bin/python3 -c '
from xml.etree import ElementTree
for case in ElementTree.parse("outcomes.xml").iter("testcase"):
    print(case.get("name"), *sorted(part.tag for part in case if "system" not in part.tag))' | sort
}

@test "CPython's tests of signals, threads, processes and time end as without the collector" {
    /usr/bin/python3 -c 'import test.test_signal' || skip "libpython3-testsuite is not installed"
    cpython_outcomes env >bare
    assert_at_least "$(wc -l <bare)" 800
    for event in CPUTIME REALTIME; do
        cpython_outcomes profile-hpc run --measure-only -o "$event" -e "$event@f1000" >profiled
        diff bare profiled || fail "under $event" "$(grep -A25 -E '^(FAIL|ERROR):' log)"
    done
}
