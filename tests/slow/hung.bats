#!/usr/bin/env bats
# The result's file system stops answering, in the worst way: what waits for it cannot be killed.
# Each test has a mount namespace, and a cluster under proctrack/cgroup that drains a node 10 s after
# a kill has failed.
# shellcheck disable=SC2016,SC2034,SC2154
load ../helpers
load ../launch
load ../cgroup

export CLUSTER_CONF=UnkillableStepTimeout=10

setup_file() {
    require_root
    [[ -w /dev/fuse ]] || skip "needs FUSE"
    compile launch/work.c
    # shellcheck disable=SC2046
    compile launch/stalling_fs.c $(pkg-config --cflags --libs fuse3)
}

# In the namespace, mnt/ shows disk/, and stalls while the file `stall` exists.
setup() {
    enter_scratch
    CLUSTER=$BATS_TEST_TMPDIR/cluster
    mkdir -m 1777 disk mnt home local
    unshare --mount "$PROGRAMS/stalling_fs" "$PWD/disk" "$PWD/stall" "$PWD/mnt" 3>&- &
    server=$!
    eventually grep -q " $PWD/mnt " "/proc/$server/mounts"
    inside=(nsenter --target "$server" --mount env -C "$PWD")
    work=("$PROGRAMS/work" first=0.3 "touch=$PWD/ready" "await=$PWD/go" second=0.3)
}

# from_mount COMMAND...: on the login node, with the mount for its working directory.
from_mount() {
    become_user
    "${inside[@]}" "$SOURCE/scripts/cluster" run "$CLUSTER" timeout -k 10 200 "${become[@]}" \
        env -C mnt HOME="${home:-$PWD/home}" "$@"
}

teardown() {
    [[ ${server-} ]] || return 0
    rm -f stall
    touch go
    stop_with_cgroups
    kill "$server"
}

# Stalls the file system between two checkpoints, and lets the program go on.
stall_after_a_checkpoint() {
    eventually has_files 1 'ready.*'
    eventually has_files 1 'disk/r/nodes/*'
    size=$(stat -c %s disk/r/nodes/*)
    eventually eval '(($(stat -c %s disk/r/nodes/*) != size))'
    sleep 0.4
    touch stall
    sleep "${1:-0}"
    touch go
}

assert_node_is_free() {
    eventually eval '[[ $(on_cluster sinfo -h -o %T) == @(idle|drain*) ]]'
    assert_equal "$(on_cluster sinfo -h -o %T)" idle
}

@test "srun returns from a hang in the middle, no node drains, and nothing is lost" {
    start_with_cgroups
    stall_after_a_checkpoint 3 &
    run -0 from_mount srun --profile-hpc=out=r,trace "${work[@]}"
    assert_contains "$output" "not in $PWD/mnt/r yet, because a file system does not answer"
    assert_contains "$output" "run \`profile-hpc finish $PWD/mnt/r\`"
    assert_node_is_free
    assert_seconds home/profile-hpc-work-*.0 second 0.3

    # Another job of the user's must not get stuck on what this one has left.
    on_cluster srun --profile-hpc=out=elsewhere "$PROGRAMS/work" first=0.1
    assert_node_is_free
    rm stall
    on_cluster srun profile-hpc collect
    assert_seconds disk/r second 0.3
    profile-hpc export disk/r --format perfetto -o trace.json
    grep -q '"second"' trace.json
    nodes_are_clean
}

@test "a batch job ends, also with its home on the file system that hangs" {
    start_with_cgroups
    home=$PWD/mnt
    job=$(from_mount sbatch --parsable -o "$PWD/log" --profile-hpc=out=r \
        --wrap "${work[*]} exit=3")
    stall_after_a_checkpoint
    assert_equal "$(await_job)" 3:0
    assert_node_is_free
    assert_contains "$(<log)" "unless your site clears that directory"
}

@test "a step in a batch job ends, and its epilog leaves the file system alone" {
    start_with_cgroups
    job=$(from_mount sbatch --parsable -o "$PWD/log" \
        --wrap "srun --profile-hpc=out=r ${work[*]} exit=3")
    stall_after_a_checkpoint
    assert_equal "$(await_job)" 3:0
    assert_node_is_free
    assert_contains "$(<log)" "a file system does not answer"
}

@test "a script that needs no result, or has none yet, ends after a hang" {
    start_with_cgroups
    for program in true "$PROGRAMS/work first=0.3"; do
        rm -f stall
        job=$(from_mount sbatch --parsable -o "$PWD/log" --profile-hpc \
            --wrap "sleep 2; touch $PWD/stall; $program; exit 3")
        assert_equal "$(await_job)" 3:0
        assert_node_is_free
        assert_equal "$(grep -c profile-hpc: log)" 1
    done
    assert_seconds home/profile-hpc-work-*.batch first 0.3
}

@test "no message is written to an output file that hangs" {
    start_with_cgroups
    # Otherwise the job itself would get stuck, when it closes its output.
    touch disk/.no-flush
    job=$(from_mount sbatch --parsable --profile-hpc --wrap "sleep 2; touch $PWD/stall; exit 3")
    assert_equal "$(await_job)" 3:0
    assert_node_is_free
    rm stall
    job=$(from_mount sbatch --parsable --wrap "srun -Q --profile-hpc=out=r ${work[*]}; exit 3")
    stall_after_a_checkpoint
    sleep 55
    assert_equal "$(await_job)" 3:0
    assert_node_is_free
}

@test "a step whose out-dir hangs from the start runs without a profile" {
    start_with_cgroups
    touch stall
    run -3 "${inside[@]}" "$SOURCE/scripts/cluster" run "$CLUSTER" \
        srun -Q --profile-hpc=out-dir=mnt "$PROGRAMS/work" first=0.1 exit=3
    assert_equal "$(grep profile-hpc: <<<"$output")" \
        "profile-hpc: the file system of $PWD/mnt/ does not answer; running without a profile"
    assert_node_is_free
}

@test "run returns from a hang at the start, and the result comes when the file system does" {
    touch stall
    run -3 "${inside[@]}" profile-hpc run --local-dir local -o mnt/r "$PROGRAMS/work" first=0.3 exit=3
    assert_contains "$output" "a file system does not answer; the measurements of"
    rm stall
    eventually is_empty local
    assert_seconds disk/r first 0.3
}

@test "run returns when its finish hangs" {
    { until [[ -e disk/r/structure.phpc ]]; do sleep 0.01; done && touch stall.new && mv stall.new stall; } &
    echo 30 >stall
    run -0 "${inside[@]}" profile-hpc run --local-dir local -o mnt/r "$PROGRAMS/work" first=0.3
    assert_contains "$output" "a file system does not answer; when it does, run \`profile-hpc finish"
    rm stall
    "${inside[@]}" profile-hpc finish mnt/r
    assert_seconds disk/r.zip first 0.3
}

@test "a finish that is slow is not cut off" {
    { eventually has_files 1 'ready.*' && echo 500 >stall && touch go && eventually is_empty local &&
        sleep 40 && [[ ! -e disk/r.zip ]] && touch was-slow && rm stall; } &
    run -0 "${inside[@]}" profile-hpc run --local-dir local -o mnt/r "${work[@]}"
    [[ -e was-slow ]]
    assert_seconds disk/r.zip second 0.3
}

@test "a finish that waits long for its workers is not cut off" {
    start_with_cgroups
    mkdir bin
    printf '#!/bin/sh\nsleep 40\nexec %s "$@"\n' "$(command -v srun)" >bin/srun
    chmod +x bin/srun
    from_mount salloc -Q env PATH="$PWD/bin:$PATH" "$(command -v srun)" \
        --profile-hpc=out=r,reduce=step "$PROGRAMS/work" first=0.3
    assert_at_least "$SECONDS" 40
    assert_seconds disk/r.zip first 0.3
}
