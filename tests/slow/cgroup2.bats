#!/usr/bin/env bats
# downloads
# Slurm under cgroup v2, in a guest.
load ../helpers

# in_guest BATS_ARGUMENT...
in_guest() {
    require_root
    require qemu-system-x86_64 cpio
    [[ $(uname -m) == x86_64 ]] || skip "the guest is an x86-64 machine"
    run -0 env PATH="${PATH#"$BATS_LIBEXEC":}" "$SOURCE/tests/launch/programs/cgroup2_guest" \
        "$BATS_FILE_TMPDIR/guest" bats --tap "$@"
    assert_contains "$output" "ok 1 "
    [[ $output != *"# skip needs"* ]]
}

@test "signals, suspension and the fetch after a kill" {
    in_guest "$SOURCE/tests/launch/cgroup.bats"
}

@test "job_container/tmpfs, a step that is killed as a whole for lack of memory, and NFS that hangs" {
    in_guest "$SOURCE/tests/launch/programs/cgroup2.bats"
}

@test "a file system that hangs drains no node" {
    in_guest --filter 'a batch job ends' "$SOURCE/tests/slow/hung.bats"
}
