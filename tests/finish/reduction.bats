#!/usr/bin/env bats
# Where the reduction runs, on a private Slurm cluster.
load ../helpers
load ../finish

setup_file() {
    compile launch/work.c
    start_cluster
}

setup() {
    enter_scratch
    WORKER=libexec/profile-hpc/profile-hpc-worker
    [[ -x $PREFIX/$WORKER ]] || skip "built without PMIx"
}

# A file that only seems large makes the work look so. The reduction leaves it out.
large_result() {
    generate --nodes 9 --metrics 3 --cyclic reference
    truncate -s 1G reference/nodes/n99.phpc
    cp -a reference result
    profile-hpc prof reference 2>/dev/null
}

# Has each worker run these shell commands first.
before_worker() {
    [[ -d prefix ]] || install_with
    printf '#!/bin/sh\n%s\nexec "%s" "$@"\n' "$1" "$PREFIX/$WORKER" >"prefix/$WORKER"
}

# Has `prof` note its host in the file `reducers`, and then run these shell commands.
before_prof() {
    local tools=libexec/profile-hpc/profile-hpc-tools
    [[ -d prefix ]] || install_with
    mv "prefix/$tools" "prefix/$tools.real"
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ "$1" != prof ] || { hostname >>%s; %s; }\nexec "%s" "$@"\n' \
        "$PWD/reducers" "${1:-:}" "$PWD/prefix/$tools.real" >"prefix/$tools"
    chmod +x "prefix/$tools"
}

no_jobs_left() {
    [[ -z $(on_cluster squeue -h) ]]
}

is_pending() {
    [[ $(on_cluster squeue -h -j "$1" -o %T) == PENDING ]]
}

finish_jobs() {
    on_cluster squeue -h --states=all -o '%j %P %T' | grep "^profile-hpc-finish-$1 " || true
}

@test "large work goes to one worker on each node, and gives the database that threads give" {
    large_result
    before_worker "hostname >>$PWD/workers; env >$PWD/environment"
    run -0 on_cluster salloc -Q -N4 --profile-hpc profile-hpc finish --epilog result
    [[ $output != *instead* ]]
    assert_equal "$(sort workers | xargs)" "n1 n2 n3 n4"
    run -1 grep SPANK environment
    assert_finished result
    assert_no_litter
}

@test "a fence really waits, and long work shows its progress" {
    large_result
    before_worker "[ \$SLURM_PROCID != 2 ] || { sleep 4; ls \"\$2\" >$PWD/seen; }"
    run -0 on_cluster salloc -Q -N4 profile-hpc finish result
    assert_contains "$output" "reducing on the job's nodes"
    run -1 grep -x 'outline-0\|frames-0' seen
    assert_finished result
}

@test "the snapshot is made while the step ends, and the step is left to end well" {
    large_result
    install_with
    printf '#!/bin/sh\n"%s" "$@" && until [ -e %s ]; do sleep 0.05; done && sleep 0.3 && hostname >>%s\n' \
        "$PREFIX/$WORKER" "$PWD/result.zip" "$PWD/ended" >"prefix/$WORKER"
    run -0 on_cluster salloc -Q -N2 profile-hpc finish result
    [[ $output != *instead* ]]
    assert_equal "$(sort ended | xargs)" "n1 n2"
    assert_finished result
}

@test "small work is reduced by finish itself" {
    generate result
    before_worker "touch $PWD/started"
    on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    [[ ! -e started ]]
    assert_finished result
}

@test "a real step is reduced by a new step, and fails as it would have" {
    before_worker "hostname >>$PWD/workers"
    run -3 on_cluster env PROFILE_HPC_ROOT="$PWD/prefix" salloc -Q -N3 \
        srun --profile-hpc=reduce=step,out=result "$PROGRAMS/work" first=0.1 exit=3
    assert_contains "$output" "Ranks 0-2 exited with status 3."
    assert_equal "$(wc -l <workers)" 3
    cp -a result reference
    profile-hpc prof reference
    assert_finished result
}

@test "when a worker dies, one task on a compute node does the work" {
    large_result
    # shellcheck disable=SC2016
    before_worker '[ $SLURM_PROCID != 1 ] || { sleep 0.5; kill -KILL $$; }'
    before_prof
    run -0 on_cluster salloc -Q -N4 profile-hpc finish --epilog result
    assert_contains "$output" "reducing on one of the job's nodes instead"
    assert_equal "$(<reducers)" n1
    assert_finished result
    assert_no_litter
}

@test "without PMIx, one task does the work, or finish itself if it is on a compute node" {
    large_result
    cp -a result second
    before_prof
    rm "prefix/$WORKER"
    run -0 on_cluster salloc -Q -N2 profile-hpc finish result
    assert_contains "$output" "built without PMIx; reducing on one of the job's nodes instead"
    assert_finished result
    run -0 on_cluster srun profile-hpc finish second
    assert_contains "$output" "built without PMIx; reducing here instead"
    assert_finished second
    assert_equal "$(<reducers)" n1
}

@test "when no step works, large work goes to a job or is left, and never to the login node" {
    large_result
    before_worker "exit 1"
    before_prof "echo no room >&2; exit 1"
    echo "allow-jobs = no" >prefix/etc/profile-hpc.conf
    run -0 on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    assert_contains "$output" "srun failed: no room"
    assert_contains "$output" "too many to reduce here"
    run -1 on_cluster salloc -Q -N2 profile-hpc finish result
    assert_contains "$output" "too many to reduce here"
    run -1 on_cluster env SLURM_JOB_ID=99999 profile-hpc finish result
    run -1 on_cluster profile-hpc finish --reduce step result
    [[ ! -e result/database.phpc ]]

    rm prefix/etc/profile-hpc.conf
    run -0 on_cluster salloc -Q -N2 sh -c 'profile-hpc finish result && ! test -e result/database.phpc'
    assert_contains "$output" "will finish them"
    eventually no_jobs_left
    assert_finished result
}

@test "reading a large unfinished result reduces it on a compute node, but not on the login node" {
    large_result
    run -1 on_cluster profile-hpc report result
    assert_contains "$output" "too many to reduce here"
    [[ ! -e result/database.phpc ]]
    on_cluster srun profile-hpc report result >/dev/null
}

@test "an interrupted finish takes its workers with it" {
    large_result
    before_worker "touch $PWD/started; sleep 100"
    # shellcheck disable=SC2016
    on_cluster salloc -Q -N2 bash -c '
        profile-hpc finish result &
        until [[ -e started ]]; do sleep 0.05; done
        kill $!; wait $!
        while [[ $(squeue -hs -j $SLURM_JOB_ID -o %j) == *profile-hpc* ]]; do sleep 0.1; done'
    assert_no_litter
}

@test "after its allocation, a step is finished by a dependent job" {
    run -0 on_cluster srun -N2 --profile-hpc=reduce=job,out=result "$PROGRAMS/work" first=0.1
    [[ $output =~ "the job profile-hpc-finish-"([0-9]+)" will finish" ]]
    local job=${BASH_REMATCH[1]}
    eventually no_jobs_left
    [[ $(finish_jobs "$job") == *COMPLETED ]]
    assert_contains "$(<"profile-hpc-finish-$job.out")" "snapshot result.zip"
    assert_finished result
    assert_no_litter
}

@test "a finishing job that is requeued goes on with what is left" {
    local job
    large_result
    before_worker "[ -e $PWD/go ] || { touch $PWD/started; sleep 100; }"
    on_cluster salloc -Q profile-hpc finish --reduce job result
    eventually test -e started
    job=$(on_cluster squeue -h -t running -o %A)
    touch go
    for _ in interrupted completed; do
        on_cluster scontrol requeue "$job"
        eventually is_pending "$job"
        # Slurm would otherwise wait for two minutes. But slurmd refuses a launch ("Job credential
        # revoked") within the same second as the end of the job's previous run.
        sleep 1
        on_cluster scontrol update job="$job" StartTime=now
        eventually no_jobs_left
        assert_equal "$(on_cluster squeue -h -t all -j "$job" -o %T)" COMPLETED
        assert_finished result
        assert_no_litter
    done
}

@test "a whole array gets one dependent job" {
    local array
    array=$(on_cluster sbatch --parsable --array=1-6 -o /dev/null --wrap "
        mkdir task\$SLURM_ARRAY_TASK_ID && cd task\$SLURM_ARRAY_TASK_ID &&
        srun --profile-hpc=reduce=job $PROGRAMS/work first=0.02 &&
        srun --profile-hpc=reduce=job $PROGRAMS/work second=0.02")
    eventually no_jobs_left
    assert_equal "$(finish_jobs "$array" | wc -l)" 1
    assert_equal "$(find task* -name '*.zip' | wc -l)" 12
    assert_no_litter
}

@test "a site can forbid steps, and jobs too" {
    large_result
    install_with "allow-steps = no" "allow-jobs = no"
    before_worker "touch $PWD/started"
    run -0 on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    assert_contains "$output" "run \`profile-hpc finish result\`"

    echo "allow-steps = no" >prefix/etc/profile-hpc.conf
    run -0 on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    assert_contains "$output" "will finish them"
    eventually no_jobs_left
    [[ ! -e started ]]
    assert_finished result
}
