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
    tail -n 15 "$CLUSTER/log/n1.log"
    stop_with_cgroups
    rm -r "$CLUSTER"
}

@test "where /dev/shm goes with the job, a result that cannot be written is in the home directory" {
    mkdir -p "$CLUSTER/containers/n1"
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

@test "when an NFS server stops, srun returns and no node drains" {
    mkdir -m 1777 export mnt
    for module in sunrpc grace lockd auth_rpcgss nfs_acl nfsd nfs dns_resolver nfsv4; do
        /run/busybox insmod "$(find "$GUEST_FILES"/lib/modules/*/kernel/{fs,net} -name "$module.ko")"
    done
    mkdir -p /var/lib/nfs/v4recovery
    touch /var/lib/nfs/{etab,rmtab} /etc/exports
    mount -t tmpfs tmpfs export
    mount -t nfsd nfsd /proc/fs/nfsd
    tools=(env LD_LIBRARY_PATH="$GUEST_FILES/lib/x86_64-linux-gnu" PATH="$GUEST_FILES/usr/sbin")
    "${tools[@]}" exportfs -o rw,fsid=0,insecure,no_subtree_check "127.0.0.1:$PWD/export"
    "${tools[@]}" rpc.mountd -N 2 -N 3 3>&-
    "${tools[@]}" rpc.nfsd -N 3 -U -G 10 -L 10 2
    /run/busybox mount -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1,hard 127.0.0.1:/ mnt
    as_user touch mnt/first
    CLUSTER_CONF=UnkillableStepTimeout=15 start_with_cgroups

    # The server is stopped just after a checkpoint, and started again so that the mount can go.
    stop_server() {
        eventually has_files 1 'export/r/nodes/*'
        sleep 0.3
        echo 0 >/proc/fs/nfsd/threads
        touch go
    }
    stop_server &
    TIME_LIMIT=200 run on_cluster srun --profile-hpc=out=mnt/r "$PROGRAMS/work" await=go first=1
    state=$(on_cluster sinfo -h -o %T)
    "${tools[@]}" rpc.nfsd -N 3 -U 2
    umount -l mnt export
    assert_equal "$status $state" "0 idle"
    assert_contains "$output" "the result is not finished, because a file system does not answer"
    assert_seconds "$(sed -n 's/.*reads a copy of them in //p' <<<"$output")" first 1
}
