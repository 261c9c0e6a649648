# What the collector's tests share.
# shellcheck shell=bash

# compile_cases NAME.EXT [FLAG]...: a program of tests/collector/programs, which can find the
# libraries beside it through its RUNPATH.
compile_cases() {
    # shellcheck disable=SC2016
    compile "collector/$1" -I"$PREFIX/include" -Wl,--enable-new-dtags,-rpath,'$ORIGIN' -ldl "${@:2}"
}

compile_plugins() {
    local name
    for name in a b; do
        compile collector/plugin.c -shared -fPIC -DWORK="work_$name" -o "$PROGRAMS/libplugin-$name.so"
    done
}

# profile [OPTION]... PROGRAM...: into ./result, which is replaced. A hang ends with 137.
profile() {
    rm -rf result result.zip
    timeout -s KILL 120 profile-hpc run -o result "$@"
}

# query VIEW FILTER [OPTION]...: applies a jq filter to a view of ./result.
query() {
    ask result "$2" --view "$1" "${@:3}"
}

# amount_under PATTERN [OPTION]...: the inclusive amount of the call paths that end in the pattern.
# If there is none it prints null, which no assertion takes for a number.
amount_under() {
    query top-down "[.rows[] | select((.kind == \"function\" or .kind == \"entry\") and
        (.path | test(\"(^|;)$1\$\"))) | .inclusive] | add" "${@:2}"
}

# assert_absent NAME: no call path has that frame. The caller also shows, in another result or by
# another test, that the frame has this name where it does occur.
assert_absent() {
    assert_equal "$(amount_under "$1")" null
}

# kernel_can_sample task-clock|cycles. A probe that cannot be built says yes, so that it skips nothing.
kernel_can_sample() {
    [[ -x $PROGRAMS/perf_probe ]] || compile collector/perf_probe.c
    "$PROGRAMS/perf_probe" "$1" || (($? != 1))
}

require_perf_events() {
    kernel_can_sample task-clock || skip "perf events are forbidden here"
}

# assert_amounts LINES PERCENT [OPTION]...: each line is a function and its true amount.
assert_amounts() {
    local name amount
    [[ -n $1 ]] || fail "the program printed no amounts"
    while read -r name amount; do
        assert_near "$(amount_under "$name" "${@:3}")" "$amount" "$2" || fail "in $name" || return
    done <<<"$1"
}

# assert_unharmed EVENT PROGRAM CASE: the case ends and prints as it does without the profiler.
assert_unharmed() {
    local bare profiled status=0 profiled_status=0
    bare=$("$PROGRAMS/$2" "$3") || status=$?
    ((status == 0 || status == 137)) || fail "$2 $3 fails even without the profiler" || return
    profiled=$(profile --measure-only -e "$1" "$PROGRAMS/$2" "$3") || profiled_status=$?
    assert_equal "$profiled_status $profiled" "$status $bare" || fail "in $2 $3 under $1"
}

# assert_all_unharmed EVENT PROGRAM [CHECK]: every case, each followed by the check.
assert_all_unharmed() {
    local case cases
    cases=$("$PROGRAMS/$2")
    [[ -n $cases ]] || fail "$2 has no cases"
    for case in $cases; do
        assert_unharmed "$1" "$2" "$case" || return
        "${3:-true}" || fail "in $2 $case under $1" || return
    done
}

marked_work_was_sampled() {
    assert_at_least "$(amount_under "marked_work")" 0.06
}
