#!/usr/bin/env bats
# What binary analysis gives to a run's result.
load ../helpers

BUSY=$SOURCE/tests/struct/programs/busy.c

# The hottest loop's function, line and width, and whether it took most of the time.
hottest_loop() {
    profile-hpc report "$1" --view loops --format json |
        jq -r '.rows | max_by(.exclusive) | "\(.function) \(.line) \(.vector_bits) \(.exclusive_percent > 50)"'
}

check_result() {
    assert_equal "$(hottest_loop result)" "scale $(grep -n @hot "$BUSY" | cut -d: -f1) 128 true"
}

@test "the hot loop is reported with its inlined function, line and width" {
    compile struct/busy.c -O3 -o busy
    profile-hpc run -o result ./busy true
    check_result
    run -0 profile-hpc struct result
    [[ ${lines[-1]} =~ ^[1-9][0-9]*\ functions,\ [1-9][0-9]*\ loops$ ]]
}

@test "a binary that is deleted or rebuilt as it runs is analysed as it ran, with a build id or none" {
    for build_id in sha1 none; do
        for change in "rm busy" "mv other busy"; do
            compile struct/busy.c -O3 -o busy "-Wl,--build-id=$build_id"
            compile struct/busy.c -O0 -Dscale=wrong -o other "-Wl,--build-id=$build_id"
            profile-hpc run -o result ./busy "$change"
            check_result
            rm -r result result.zip
        done
    done
}

@test "a binary that is rebuilt after the run lends no names" {
    compile struct/busy.c -O3 -o busy
    profile-hpc run --measure-only -o result ./busy true
    compile struct/busy.c -O3 -Dscale=wrong -o busy
    rm -rf result/binaries
    run -0 profile-hpc finish result
    assert_contains "$output" "it has changed since the run"
    run -0 profile-hpc report result --view flat --format csv
    assert_contains "$output" busy+0x
    [[ $output != *wrong* ]]
}

# The number of source files that a run of ./build/busy with these options copies.
sources_copied() {
    profile-hpc run "$@" build/busy true 2>&1 | sed -n 's/.*, \([0-9]*\) source file.*/\1/p'
}

@test "sources are found by a relative path, and by a mapping once they have moved" {
    mkdir src build
    cp "$BUSY" src
    (cd build && cc -O2 -g "-fdebug-prefix-map=$PWD=." -o busy ../src/busy.c)
    assert_equal "$(sources_copied)" 1
    (cd build && cc -O2 -g -o busy ../src/busy.c)
    mv src moved
    assert_equal "$(sources_copied)" 0
    assert_equal "$(sources_copied "--source-map=$PWD/src=$PWD/moved")" 1
}
