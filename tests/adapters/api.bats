#!/usr/bin/env bats
# collector/adapters/api.h, through adapters that are preloaded into real programs.
load ../helpers

ROUNDS=1000

# As the product's own are built: with the machine's glibc, and for any other.
compile_adapter() {
    cc -O2 -g -shared -fPIC -fvisibility=hidden -Wall -Wextra -Werror -D_GNU_SOURCE -I"$SOURCE" \
        -include "$SOURCE/collector/base/portable.h" "$@" -ldl
}

setup_file() {
    compile adapters/toy_runtime.c -shared -fPIC -o "$PROGRAMS/libtoy.so"
    compile adapters/toy_program.c -L"$PROGRAMS" -ltoy -Wl,-rpath,"$PROGRAMS"
    compile_adapter "$SOURCE/tests/adapters/programs/toy_adapter.c" -o "$PROGRAMS/libtoy-adapter.so"
    export TOY=$BATS_FILE_TMPDIR/result
    profile_toy -o "$TOY" --trace "$PROGRAMS/toy_program" $ROUNDS >"$TOY.seconds"
}

# This loads the adapter into profile-hpc too, where there is no collector.
profile_toy() {
    LD_PRELOAD=$PROGRAMS/libtoy-adapter.so profile-hpc run "$@"
}

# amount RESULT METRIC PATTERN: the sum over the functions whose call path matches the pattern.
amount() {
    ask "$1" "[.rows[] | select(.kind == \"function\" and (.path | test(\"$3\$\"))) | .inclusive] | add" \
        --view top-down --metric "$2" --threshold 0
}

timed_records() {
    "$BUILD/tests/adapters/programs/timed_records" "$1"
}

require_build() {
    [[ -x ${BUILD-}/tests/adapters/programs/timed_records ]] || skip "BUILD names no build directory"
}

@test "a path hook puts a named frame, with its file and line, into the paths of samples" {
    assert_near "$(amount "$TOY" CPUTIME 'main thread;solve')" "$(<"$TOY.seconds")" 10
    assert_near "$(amount "$TOY" CPUTIME 'main thread;solve;.*;spin')" "$(<"$TOY.seconds")" 10
    local view
    for view in top-down bottom-up flat; do
        assert_equal "$(ask "$TOY" '[.rows[] | select(.name == "solve") | "\(.file):\(.line)"] | first' \
            --view $view --search solve)" script.toy:3
    done
}

@test "calls with the same native stack are counted under the hook's different frames" {
    assert_equal "$(amount "$TOY" TOY-LAUNCHES ';even;.*toy_launch')" $((2 * ROUNDS))
    assert_equal "$(amount "$TOY" TOY-LAUNCHES ';odd;.*toy_launch')" $ROUNDS
    assert_equal "$(amount "$TOY" TOY-LAUNCHES 'toy_launch')" $((3 * ROUNDS + 1))
}

@test "registered metrics follow the sampled ones, and one whose name is taken is left out" {
    assert_equal "$(jq -r '[.events[] | "\(.name) \(.unit)"] | join(",")' "$TOY/manifest.json")" \
        "CPUTIME nanoseconds,TOY-LAUNCHES events,TOY-HELD bytes,TRACE events,TOY-KERNEL nanoseconds"
    assert_contains "$(profile-hpc report "$TOY" 2>&1)" "an adapter's metric was left out"
}

@test "a device's queue is a stream with values of its own, beneath the launches" {
    assert_near "$(amount "$TOY" TOY-KERNEL ';odd;.*toy_launch;axpy')" "$((ROUNDS * 1500))e-9" 0.01
    assert_near "$(amount "$TOY" TOY-KERNEL 'toy_launch')" "$((3 * ROUNDS * 1500))e-9" 0.01
}

@test "a device's time is not taken for that of the threads" {
    assert_equal "$(ask "$TOY" '[.rows[] | select(.name == "toy queue") | .blocked]' --view threads | xargs)" "[ null ]"
    divisions() { profile-hpc report "$TOY" "$@" | sed -n "/time divides/,/^$/p"; }
    assert_contains "$(divisions)" computation
    assert_equal "$(divisions --metric TOY-KERNEL)" "$(divisions)"
}

# Each kernel has the id of one launch, and they come in threes that overlap, 7 ns apart.
assert_records_whole() {
    timed_records "$1" >records
    assert_equal "$(cut -f1,2,8 records | sort | uniq -c | xargs)" \
        "$((3 * $2 + 1)) thread 2 toy_launch $((3 * $2)) toy queue 3 axpy"
    assert_equal "$(awk -F'\t' '$1 == "thread" { launched[$5] = $3; next }
        { start[$5] = $3; order[++n] = $5; odd += $4 != 1500 || $6 != 100 || $7 "" != "18446744073709551615" }
        END {
            for (i = 1; i <= n; i++)
                odd += order[i] != i || start[i] != launched[i - (i - 1) % 3] + (i - 1) % 3 * 7
            print odd
        }' records)" 0
}

@test "timed records that overlap and arrive late come back in order, to the nanosecond" {
    require_build
    assert_records_whole "$TOY" $ROUNDS
}

@test "timed records and a gauge's fall to 0 are kept across checkpoints" {
    require_build
    profile_toy -o result --trace "$PROGRAMS/toy_program" 120 50
    assert_records_whole result 120
    assert_equal "$(amount result TOY-HELD toy_launch)" $((120 * 100))
}

@test "without trace there are no timed records, but the same counts" {
    require_build
    profile_toy -o result "$PROGRAMS/toy_program" 5
    timed_records result >records
    assert_equal "$(wc -l <records) $(amount result TOY-LAUNCHES toy_launch)" "0 16"
}

@test "the adapter of docs/internals.md counts what the page says" {
    # shellcheck disable=SC2016
    awk '/^```/ { inside = $0 == "```c" && !seen; seen += inside; next } inside' "$SOURCE/docs/internals.md" >yield.c
    compile_adapter yield.c "$SOURCE"/collector/interpose/*.c \
        -Wl,--version-script="$SOURCE/collector/base/versions.map" -o libyield.so
    compile adapters/yields.c
    LD_PRELOAD=$PWD/libyield.so profile-hpc run -o result "$PROGRAMS/yields"
    assert_equal "$(amount result YIELDS 'main;be_polite;(__)?sched_yield')" 1000
}
