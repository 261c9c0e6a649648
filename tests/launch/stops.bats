#!/usr/bin/env bats
# Stops and continues reach the program and its parent as they do without the supervisor.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch
load ../cgroup

setup_file() {
    compile launch/continues.c
}

teardown() {
    stop_with_cgroups
    rm -rf "$CLUSTER"
}

# assert_as_bare STEPS: see stops.py.
assert_as_bare() {
    local bare stops=(python3 "$SOURCE/tests/launch/programs/stops.py" "$1")
    bare=$("${stops[@]}")
    assert_contains "$bare" "ended with"
    assert_equal "$("${stops[@]}" "${measure[@]}")" "$bare"
}

@test "a program that stops itself is seen to stop, and is continued through any pid" {
    assert_as_bare "self CONT:group self CONT:child self CONT:program"
}

@test "SIGSTOP to the child, the program or the group, and SIGCONT to any of them" {
    for stopped in child program group; do
        assert_as_bare "$(printf "STOP:$stopped CONT:%s " group child program)"
    done
}

@test "SIGTSTP to the child, the program or the group, and SIGCONT to any of them" {
    for stopped in child program group; do
        assert_as_bare "$(printf "TSTP:$stopped CONT:%s " group child program)"
    done
}

@test "a stopped program that is killed ends its parent's wait" {
    for steps in {self,STOP:group,STOP:child}" KILL:program" "self KILL:child"; do
        assert_as_bare "$steps"
    done
}

@test "a program that stops to wait for a debugger runs under it, and ends" {
    [[ $EUID == 0 ]] || ! grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope ||
        skip "Yama forbids attaching to a process"
    run -0 python3 "$SOURCE/tests/launch/programs/stops.py" "self debug" "${measure[@]}"
    assert_equal "$output" $'self stopped by 19\nended with 7 '
}

all_are_stopped() {
    local file
    for file in ready.*; do
        grep -q '^State:.T' "/proc/$(pid_in "$file")/status" || return
    done
}

# assert_resumed_once COMMAND: which tells that the job is suspended.
assert_resumed_once() {
    submit --profile-hpc=measure-only -n3 --wrap "srun $PROGRAMS/continues"
    eventually has_files 3 'ready.*'
    "$SOURCE/scripts/cluster" run "$CLUSTER" scontrol suspend "$job"
    eventually "$1"
    "$SOURCE/scripts/cluster" run "$CLUSTER" scontrol resume "$job"
    assert_equal "$(await_job)" 0:0
    assert_equal "$(grep 'SIGCONT came' log | uniq -c | xargs)" "3 SIGCONT came 1 times"
    assert_no_node_drained
}

@test "scontrol suspend and resume give one SIGCONT under proctrack/pgid" {
    CLUSTER_NODES=1 CLUSTER_PROCTRACK=pgid start_cluster
    assert_resumed_once all_are_stopped
}

@test "scontrol suspend and resume give one SIGCONT under proctrack/linuxproc" {
    CLUSTER_NODES=1 CLUSTER_PROCTRACK=linuxproc start_cluster
    assert_resumed_once all_are_stopped
}

@test "scontrol suspend and resume give one SIGCONT under proctrack/cgroup" {
    start_with_cgroups
    assert_resumed_once is_frozen
}
