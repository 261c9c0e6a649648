#!/usr/bin/env bats
# Under proctrack/cgroup, as at most sites, Slurm signals only the supervisor, and its kills miss
# nothing. tests/slow/cgroup2.bats runs this file under cgroup v2.
# shellcheck disable=SC2154
load ../helpers
load ../launch
load ../cgroup

setup_file() {
    compile launch/work.c
    compile launch/signals.c
}

teardown() {
    [[ ${own-} ]] || return 0
    touch stop
    drained=$(on_cluster sinfo -h -t drain,down -o %N)
    stop_with_cgroups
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
    eventually is_frozen
    TEST_USER=root on_cluster scontrol resume "$job"
    touch go
    eventually has_files 2 'ready.*'
    on_cluster scancel "$job.0"
    await_job
    has_files 1 r.zip
    assert_seconds r first 0.6
    nodes_are_clean
}
