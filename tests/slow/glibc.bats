# The collector's suites on the releases of glibc that .ci/run leaves out: that of RHEL 9, and the
# newest. From 2.41 on, cancellable system calls are made in another way.
# downloads
load ../helpers

# suites_pass_on VERSION: and none of their tests is skipped for a reason that is not allowed.
suites_pass_on() {
    local suites log=$PWD/log
    mapfile -t suites < <(bash -c 'source "$1" && glibc_suites' - "$SOURCE/scripts/setup.bash")
    env -C "$SOURCE" scripts/glibc "$1" "$PWD/glibc" scripts/loopback \
        "$BATS_ROOT/bin/bats" --tap --print-output-on-failure "${suites[@]}" >"$log" 3>&- ||
        fail "$(grep -v '^ok ' "$log")"
    assert_at_least "$(grep -c '^ok ' "$log")" 60
    "$SOURCE/scripts/skips" "$SOURCE/tests/allowed-skips" "$log"
}

@test "glibc 2.34" {
    require micromamba
    suites_pass_on 2.34
}

@test "the newest glibc" {
    require apt-get
    suites_pass_on newest
}
