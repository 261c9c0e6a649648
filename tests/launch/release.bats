#!/usr/bin/env bats
# The profiler holds nothing that the job needs to release, and still names what the job removes.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    # Too large for the writer's memory.
    head -c 40M /dev/zero | cat "$PROGRAMS/work" - >"$PROGRAMS/large"
    chmod +x "$PROGRAMS/large"
}

# with_mount SCRIPT: runs it with a file system at mnt/ that has both programs. "$@" profiles.
with_mount() {
    mkdir mnt
    unshare --map-root-user --mount sh -ec "mount -t tmpfs -o size=64m tmpfs mnt
        cp '$PROGRAMS/work' '$PROGRAMS/large' mnt; $1" - "${profile[@]}" -o "$PWD/r"
}

@test "the file system of a program that has ended can be unmounted" {
    with_mount '"$@" sh -ec "mnt/work first=0.5; umount mnt"'
    assert_seconds r first 0.5
}

@test "the file system of a large program that has ended can be unmounted" {
    with_mount '"$@" sh -ec "mnt/large first=1.5; umount mnt"'
    assert_seconds r first 1.5
}

@test "the directory where the job started can be unmounted" {
    with_mount 'cd mnt; exec "$@" sh -ec "./work first=0.5; cd ..; umount mnt"'
    assert_seconds r first 0.5
}

@test "the result's file system can be unmounted between checkpoints" {
    with_mount '"$@" -o mnt/r sh -ec "until [ -e mnt/r/nodes/*.phpc ]; do sleep 0.1; done
        sleep 0.2; umount mnt"'
}

@test "a deleted program gives its space back, and keeps its names" {
    with_mount '"$@" sh -ec "mnt/large first=1.5; rm mnt/large; head -c 60M /dev/zero >mnt/data"'
    assert_seconds r first 1.5
}

@test "a program that is overwritten in place after it has run keeps its names" {
    cp "$PROGRAMS/work" app
    "${profile[@]}" -o r sh -ec './app first=0.5; cat /bin/true >app; ./app'
    assert_seconds r first 0.5
}

@test "the copy of a program is as private as its directory" {
    mkdir -m 700 private
    cp "$PROGRAMS/work" private
    "${measure[@]}" -o r sh -ec 'private/work first=0.5; rm -r private'
    id=$(readelf -n "$PROGRAMS/work" | awk '/Build ID/ { print $3 }')
    assert_equal "$(stat -c %a "r/binaries/$id")" 600
}
