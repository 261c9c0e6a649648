#!/usr/bin/env bats
# Ranks of one run share a result, and ranks of two runs never do.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
}

# rank_on HOST VARIABLE=VALUE... -- WORK...: a rank of a launcher that sets these variables.
rank_on() {
    local variables=()
    while [[ $2 != -- ]]; do
        variables+=("$2")
        set -- "$1" "${@:3}"
    done
    "$SOURCE/tests/launch/programs/on-host.sh" "$1" env "${variables[@]}" "${profile[@]}" -o r \
        "$PROGRAMS/work" "${@:3}"
}

# flux_rank HOST RANK PATH WORK...: of a job with one task on each of two nodes.
flux_rank() {
    rank_on "$1" FLUX_JOB_ID=ƒ2xK FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=2 FLUX_TASK_RANK="$2" \
        FLUX_JOB_ID_PATH="$3" -- "${@:4}"
}

@test "Flux's jobs with one id are told apart by their paths, however long" {
    deep=$(printf '/ƒabcdefgh%.0s' {1..20})
    flux_rank a 0 "$deep/ƒA/ƒ2xK" first=0.1
    flux_rank d 1 "$deep/ƒB/ƒ2xK" second=0.1
    flux_rank c 0 "$deep/ƒB/ƒ2xK" second=0.1
    flux_rank b 1 "${deep//ƒ/f}/fA/f2xK" first=0.1
    assert_two_runs 2
    # The clocks of two nodes are never known to agree exactly.
    [[ $(manifest r .clock_error) != 0 ]]
    eventually is_empty "$LOCAL"
}

@test "two of Flux's jobs with one id do not mix on one node" {
    for task in A:0:first B:1:second B:0:second A:1:first; do
        IFS=: read -r batch rank work <<<"$task"
        rank_on a FLUX_JOB_{ID=f2xK,SIZE=2,NNODES=1} FLUX_JOB_ID_PATH="/f$batch/f2xK" \
            FLUX_TASK_RANK="$rank" -- "$work=0.1"
    done
    assert_two_runs 2
}

@test "a run that the launcher does not identify has a result on each node, and says so" {
    run -0 flux_rank a 0 "" first=0.1
    assert_contains "$output" "flux does not identify this run beyond one node"
    flux_rank b 1 "" second=0.1
    assert_apart
    has_files 2 'r*.zip'
    assert_equal "$(manifest r .missing_ranks) $(manifest r-2 .missing_ranks)" "1 0"
}

@test "on one node, such a run's ranks are those that one process has started" {
    launch='for rank in $0; do
        until [ -e "go$rank" ]; do sleep 0.05; done
        FLUX_TASK_RANK=$rank sh -c "\"\$@\"; true" - "$@"
        touch "done$rank"
    done'
    export FLUX_JOB_{ID=f2xK,SIZE=2,NNODES=1}
    sh -c "$launch" "0 1" "${profile[@]}" -o r "$PROGRAMS/work" first=0.1 &
    touch go0
    eventually test -e done0
    mkdir other
    touch other/go{0,1}
    env -C other sh -c "$launch" "1 0" "${profile[@]}" -o ../r "$PROGRAMS/work" second=0.1
    touch go1
    wait $!
    assert_two_runs 2
}

@test "a run whose ids are reused joins neither a finished result nor a killed one" {
    flux_rank a 0 /f2xK first=0.1
    flux_rank b 1 /f2xK first=0.1
    cp r.zip before
    flux_rank c 0 /f2xK second=0.1
    flux_rank d 1 /f2xK second=0.1
    assert_two_runs 2
    cmp r.zip before

    rm -r r r-2 ./*.zip
    flux_rank a 0 /f2xK first=0.1
    flux_rank b 1 /f2xK first=0.1 touch=ready await=stop &
    eventually has_files 1 'ready.*'
    eventually has_files 2 'r/nodes/*'
    flux_rank d 1 /f2xK second=0.1
    flux_rank c 0 /f2xK second=0.1
    touch stop
    wait $!
    assert_two_runs 2
}

@test "a launcher inside another's ranks starts runs of its own" {
    require mpirun mpiexec.mpich
    on_loopback timeout 60 mpirun -n 2 sh -c '
        work=first
        [ $OMPI_COMM_WORLD_RANK = 0 ] || { work=second; until [ -e r/run ]; do sleep 0.05; done; }
        mpiexec.mpich -n 2 "$@" $work=0.1' - "${profile[@]}" -o r "$PROGRAMS/work"
    assert_two_runs 2
    assert_equal "$(manifest r .launcher)" mpiexec
}

@test "MPICH's runs get a result each, even on the same port and other nodes" {
    require mpiexec.mpich
    export MPIEXEC_PORT_RANGE=20000:20000
    hydra mpiexec.mpich a,b first=0.1
    hydra mpiexec.mpich c,d second=0.1
    assert_two_runs 2
}

@test "MPICH's runs at the same time on the same nodes get a result each" {
    require mpiexec.mpich
    assert_concurrent_runs_apart mpiexec.mpich
}
