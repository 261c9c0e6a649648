#!/usr/bin/env bats
# What needs a machine of its own with cgroup v2. tests/slow/cgroup2.bats runs this in a guest.
# shellcheck disable=SC2016,SC2154
load ../../helpers
load ../../launch
load ../../cgroup

setup_file() {
    [[ ${IN_CGROUP2_GUEST-} ]] || fail "this takes over the machine's cgroups"
    compile launch/work.c
}

teardown() {
    stop_with_cgroups
    rm -r "$CLUSTER"
}

@test "where /dev/shm goes with the job, a result that cannot be written is in the home directory" {
    mkdir -p "$CLUSTER/containers"
    echo "BasePath=$CLUSTER/containers" >"$CLUSTER/job_container.conf"
    CLUSTER_CONF=$'JobContainerType=job_container/tmpfs\nPrologFlags=Contain' start_with_cgroups
    run -0 on_cluster srun --profile-hpc=out=r sh -c \
        'until [ -d r/nodes ]; do sleep 0.1; done; chmod a-w r/nodes; exec "$0" first=1' "$PROGRAMS/work"
    assert_contains "$output" "unless your site clears that directory"
    assert_equal "$(on_cluster srun ls /dev/shm)" ""
    assert_seconds "$(sed -n 's/.*reads a copy of them in //p' <<<"$output")" first 1
}

@test "a step that is killed as a whole for lack of memory keeps its work" {
    start_with_cgroups
    on_cluster salloc -Q srun --profile-hpc=out=r "$PROGRAMS/work" touch=ready await=go first=1 fill=900 &
    eventually has_files 1 'ready.*'
    eventually has_files 1 'r/nodes/*'
    # What OOMKillStep does in a newer Slurm.
    step=/sys/fs/cgroup$(sed 's/^0:://; s|/user/.*|/user|' "/proc/$(pid_in ready.*)/cgroup")
    echo 1 >"$step/memory.oom.group"
    echo 200M >"$step/memory.max"
    touch go
    wait $! || true
    assert_contains "$(manifest r .exit_statuses)" unknown
    assert_seconds r first 1
    nodes_are_clean
}
