# A cluster of one node under proctrack/cgroup.
# shellcheck shell=bash disable=SC2154

FREEZER=/sys/fs/cgroup/freezer

# start_with_cgroups [LINE OF cgroup.conf]...: in the mount namespace that the words in `inside`
# enter, or else in a new one. Sets `own` to a directory that holds all of the cluster's cgroups.
# Under cgroup v1 the cluster takes that for the whole hierarchy. Under v2, Slurm wants the real
# one, so that is used only in the guest of tests/slow/cgroup2.bats.
start_with_cgroups() {
    require_root
    mkdir -p "$CLUSTER/cgroup/freezer"
    local -x CLUSTER_NODES=1 CLUSTER_PROCTRACK=cgroup CLUSTER_PLUGSTACK="optional $PLUGIN"
    if [[ ${IN_CGROUP2_GUEST-} ]]; then
        own=/sys/fs/cgroup/system.slice
        mkdir "$own"
        echo +cpu +cpuset +memory +pids | tee "$own"/{..,.}/cgroup.subtree_control >/dev/null
        printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes CgroupAutomount=yes "$@" >"$CLUSTER/cgroup.conf"
        "${inside[@]}" "$SOURCE/scripts/cluster" start "$CLUSTER"
        return
    fi
    [[ -w $FREEZER ]] || skip "needs the freezer of cgroup v1"
    own=$(mktemp -d -p "$FREEZER" profile-hpc-test.XXXXXX)
    printf '%s\n' CgroupPlugin=cgroup/v1 "CgroupMountpoint=$CLUSTER/cgroup" "$@" >"$CLUSTER/cgroup.conf"
    local enter=("${inside[@]}")
    ((${#enter[@]})) || enter=(unshare --mount)
    # shellcheck disable=SC2016
    "${enter[@]}" sh -c 'mount --bind "$0" "$2/cgroup/freezer" && "$1" start "$2"' \
        "$own" "$SOURCE/scripts/cluster" "$CLUSTER"
}

stop_with_cgroups() {
    stop_cluster
    [[ ! ${own-} ]] || eventually find "$own" -depth -type d -delete
}

is_frozen() {
    grep -rqx -e FROZEN -e 'frozen 1' --include=freezer.state --include=cgroup.events "$own"
}
