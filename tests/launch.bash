# What the tests of `run`, the plugin and killed jobs share.
# shellcheck shell=bash

# `profile` and `measure` run a program with a node-local directory that only this test has.
# shellcheck disable=SC2034
setup() {
    enter_scratch
    LOCAL=$BATS_TEST_TMPDIR/local
    mkdir -m 1777 "$LOCAL"
    profile=(profile-hpc run --local-dir "$LOCAL")
    measure=("${profile[@]}" --measure-only)
}

teardown() {
    touch stop
    [[ ! -e $CLUSTER ]] || assert_no_node_drained
}

# has_files COUNT PATTERN
has_files() {
    (($(compgen -G "$2" | wc -l) == $1))
}

is_empty() {
    [[ -z $(ls -A "$1") ]]
}

is_gone() {
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

# pid_in FILE.PID
pid_in() {
    echo "${1##*.}"
}

parent_of() {
    awk '$1 == "PPid:" { print $2 }' "/proc/$1/status"
}

sentinel_of() {
    pgrep -P "$1" -x phpc-witness
}

# writer_in LOCAL_DIR: the process that holds the lock on the one arena there.
writer_in() {
    local pid arena
    arena=$(echo "$1"/profile-hpc-*/1)
    for pid in $(pgrep -x phpc-writer); do
        if [[ -n $(find -L "/proc/$pid/fd" -maxdepth 1 -samefile "$arena" 2>/dev/null) ]]; then
            echo "$pid"
            return
        fi
    done
    return 1
}

# manifest RESULT FILTER
manifest() {
    jq -cr "$2" "$1/manifest.json"
}

# seconds_in RESULT FUNCTION: its inclusive time over all ranks.
seconds_in() {
    profile-hpc report "$1" --view flat --format json |
        jq --arg name "$2" '[.rows[] | select(.name == $name) | .inclusive] | add // 0'
}

has_sampled() {
    [[ $(seconds_in "$@" 2>/dev/null) == *[1-9]* ]]
}

nodes_are_clean() {
    has_files 0 "$CLUSTER/n?/shm/profile-hpc-*"
}

# submit OPTION... <SCRIPT: sets `job`. Its output goes to the file `log`.
submit() {
    job=$(on_cluster sbatch --parsable -o log "$@")
}

job_has_ended() {
    [[ -z $(on_cluster squeue -h -j "$job") ]]
}

# Prints the job's STATUS:SIGNAL.
await_job() {
    eventually job_has_ended
    on_cluster scontrol show job "$job" | sed -n 's/.* ExitCode=//p'
}

# assert_seconds RESULT FUNCTION SECONDS
assert_seconds() {
    assert_near "$(seconds_in "$1" "$2")" "$3" 15
}

# lose_task LOCAL_DIR PID: kills the only task on a node, and all that could write for it.
lose_task() {
    local writer supervisor
    writer=$(writer_in "$1")
    supervisor=$(parent_of "$2")
    kill -STOP "$supervisor"
    kill -KILL "$(sentinel_of "$supervisor")" "$writer" "$supervisor"
}

# assert_signal_comes_once OPTION...: to each of the three tasks that these options of srun start.
assert_signal_comes_once() {
    on_cluster srun "$@" -J signals --profile-hpc=measure-only "$PROGRAMS/signals" ready >counts &
    eventually has_files 3 'ready.*'
    on_cluster scancel -s USR1 -n signals
    wait $!
    assert_equal "$(uniq -c counts | xargs)" "3 signal 10: 1"
}

# The result r has only the work `first`, and r-2 only `second`.
assert_apart() {
    has_sampled r first
    has_sampled r-2 second
    assert_equal "$(seconds_in r second) $(seconds_in r-2 first)" "0 0"
    [[ ! -e r-3 ]]
}

# assert_two_runs RANKS: they are also whole and finished.
assert_two_runs() {
    local result
    for result in r r-2; do
        assert_equal "$(manifest "$result" '[.ranks, .missing_ranks]')" "[$1,\"\"]"
        [[ -e $result.zip ]]
    done
    assert_apart
}

# hydra MPIEXEC HOST,HOST WORK...: two proxies, each of whose one rank has one of these host names.
hydra() {
    # shellcheck disable=SC2016
    HOSTS=$2 on_loopback timeout 60 "$1" -launcher fork -hosts 127.0.0.1,127.0.0.2 -ppn 1 -n 2 \
        sh -c 'exec "$0" "$(echo "$HOSTS" | cut -d, -f$((PMI_RANK + 1)))" "$@"' \
        "$SOURCE/tests/launch/programs/on-host.sh" "${profile[@]}" -o r "$PROGRAMS/work" "${@:3}"
}

# assert_concurrent_runs_apart MPIEXEC
assert_concurrent_runs_apart() {
    hydra "$1" a,b first=0.1 touch=ready await=stop &
    eventually has_files 2 'r/nodes/*'
    hydra "$1" b,a second=0.1
    touch stop
    wait $!
    assert_two_runs 2
}
