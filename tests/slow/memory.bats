#!/usr/bin/env bats
# Jobs with a limit on their memory.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
}

teardown() {
    [[ -z ${cgroup-} ]] || eventually rmdir "$cgroup"
    stop_cluster
}

@test "a program that runs out of memory is killed as usual, and keeps its last sample" {
    own=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
    [[ -w $own/memory.limit_in_bytes ]] || skip "needs to make a memory cgroup, of version 1"
    cgroup=$(mktemp -d -p "$own" profile-hpc-test.XXXXXX)
    echo 100M >"$cgroup/memory.limit_in_bytes"
    echo 0 >"$cgroup/memory.swappiness"
    run -137 sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" \
        profile-hpc run -o r "$PROGRAMS/work" first=0.3 fill=1000
    grep -qx 'oom_kill 1' "$cgroup/memory.oom_control"
    assert_equal "$(manifest r .exit_statuses)" '[{"signal":9,"ranks":"0"}]'
    assert_seconds r first 0.3
    has_files 1 r.zip
}

@test "the default local-size yields to --mem, where Slurm allots memory" {
    cp "$SOURCE"/scripts/{cluster,loopback} .
    sed -i 's/=CR_CPU$/=CR_CPU_Memory/' cluster
    CLUSTER_NODES=1 CLUSTER_PLUGSTACK="optional $PLUGIN" ./cluster start "$CLUSTER"
    for memory in --mem=160 --mem-per-cpu=80; do
        run --separate-stderr -0 on_cluster srun -c2 "$memory" --profile-hpc=measure-only \
            sh -c 'stat -c %s "${PROFILE_HPC_ARENA#*:}"'
        assert_equal "$output" $((10 << 20))
    done
}
