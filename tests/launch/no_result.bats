#!/usr/bin/env bats
# A job that ends without a result says why, in one line.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    compile launch/work.c -static -o "$PROGRAMS/static"
    CLUSTER_NODES=2 start_cluster
}

# assert_one_line TEXT PART: of the lines of profile-hpc.
assert_one_line() {
    assert_equal "$(grep -c profile-hpc: <<<"$1")" 1 || fail "$1"
    assert_contains "$1" "$2"
}

batch() {
    submit "$@"
    assert_equal "$(await_job)" 0:0
}

@test "one line explains a script of utilities" {
    batch --profile-hpc --wrap 'date; sleep 0.2'
    assert_one_line "$(<log)" "the batch script itself has no result: it ran nothing but"
}

@test "a script whose steps have results needs no such line" {
    batch --profile-hpc --wrap "srun $PROGRAMS/work first=0.2"
    [[ $(<log) == *database* && $(<log) != *"no result"* ]] || fail "$(<log)"
}

@test "one line explains a script whose program is linked statically" {
    cp "$PROGRAMS/static" .
    batch --profile-hpc --wrap './static first=0.2; true'
    assert_one_line "$(<log)" "static was not profiled: it is linked statically"
}

@test "one line explains a script that finds local-dir full" {
    require_root
    mkdir small
    on_n1=(nsenter --target "$(<"$CLUSTER/n1.pid")" --mount)
    "${on_n1[@]}" mount -t tmpfs -o size=256k tmpfs "$PWD/small"
    batch -w n1 --profile-hpc="local-dir=$PWD/small" --wrap "cat /dev/zero >small/filler; true"
    "${on_n1[@]}" umount "$PWD/small"
    assert_one_line "$(<log)" "the space for measurements on n1 ran out"
}

@test "one line explains a step whose directory the login node does not share" {
    run -0 on_cluster srun --profile-hpc=out=/dev/shm/unshared-$$ "$PROGRAMS/work" first=0.1
    assert_one_line "$output" "there is no result in /dev/shm/unshared-$$"
}

@test "one line explains a run whose measurements are cut short" {
    run -3 "${profile[@]}" sh -c 'exec env -u LD_PRELOAD sh -c "sleep 0.2; : >${PROFILE_HPC_ARENA#*:}; exit 3"'
    assert_one_line "$output" "were damaged"
}

@test "one line explains a finish that is killed" {
    cp -a "$PREFIX" prefix
    printf '#!/bin/sh\nkill -KILL $$\n' >prefix/libexec/profile-hpc/profile-hpc-tools
    run -3 prefix/bin/profile-hpc run --local-dir "$LOCAL" -o r "$PROGRAMS/work" first=0.1 exit=3
    assert_one_line "$output" "\`finish\` died (Killed); run \`profile-hpc finish $PWD/r\`"
}
