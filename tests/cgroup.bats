#!/usr/bin/env bats
# Under proctrack/cgroup, as at most sites, Slurm signals only the supervisor, and its kills miss
# nothing. The cluster sees a freezer cgroup of its own as the whole hierarchy.
# shellcheck disable=SC2154
load helpers
load launch

FREEZER=/sys/fs/cgroup/freezer

setup_file() {
    compile launch/work.c
    compile launch/signals.c
}

# start_with_cgroups [LINE OF cgroup.conf]
start_with_cgroups() {
    require_root
    [[ -w $FREEZER ]] || skip "needs the freezer of cgroup v1"
    own=$(mktemp -d -p "$FREEZER" profile-hpc-test.XXXXXX)
    mkdir -p "$CLUSTER/cgroup/freezer"
    printf '%s\n' CgroupPlugin=cgroup/v1 "CgroupMountpoint=$CLUSTER/cgroup" "$@" >"$CLUSTER/cgroup.conf"
    # shellcheck disable=SC2016
    CLUSTER_NODES=1 CLUSTER_PROCTRACK=cgroup CLUSTER_PLUGSTACK="optional $PLUGIN" unshare --mount \
        sh -c 'mount --bind "$0" "$2/cgroup/freezer" && "$1" start "$2"' "$own" "$SOURCE/scripts/cluster" "$CLUSTER"
}

teardown() {
    [[ ${own-} ]] || return 0
    touch stop
    drained=$(on_cluster sinfo -h -t drain,down -o %N)
    stop_cluster
    eventually find "$own" -depth -type d -delete
    rm -r "$CLUSTER"
    assert_equal "$drained" ""
}

@test "each task gets a signal once" {
    start_with_cgroups
    assert_signal_comes_once -n3
}

@test "each task gets a signal once with SignalChildrenProcesses" {
    srun=$(realpath "$(command -v srun)")
    version=$("${srun%/bin/srun}/sbin/slurmd" -V)
    [[ $(printf '%s\n' 23.11 "${version##* }" | sort -V | head -n 1) == 23.11 ]] ||
        skip "Slurm has this from 23.11"
    start_with_cgroups SignalChildrenProcesses=yes
    assert_signal_comes_once -n3
}

@test "a job is suspended and resumed, and what a cancelled step left is fetched" {
    start_with_cgroups
    submit -n2 <<<"#!/bin/sh
srun --profile-hpc=out=r $PROGRAMS/work touch=started await=go first=0.3 touch=ready await=stop"
    eventually has_files 2 'started.*'
    TEST_USER=root on_cluster scontrol suspend "$job"
    eventually grep -rqx FROZEN --include=freezer.state "$own"
    TEST_USER=root on_cluster scontrol resume "$job"
    touch go
    eventually has_files 2 'ready.*'
    on_cluster scancel "$job.0"
    await_job
    has_files 1 r.zip
    assert_seconds r first 0.6
    nodes_are_clean
}
