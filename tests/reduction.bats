#!/usr/bin/env bats
# Where the reduction runs, on a private Slurm cluster.
load helpers
load finish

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

no_jobs_left() {
    [[ -z $(on_cluster squeue -h) ]]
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

@test "small work stays on the spot" {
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

@test "when a worker dies, finish does the work itself" {
    large_result
    # shellcheck disable=SC2016
    before_worker '[ $SLURM_PROCID != 1 ] || { sleep 0.5; kill -KILL $$; }'
    run -0 on_cluster salloc -Q -N4 profile-hpc finish --epilog result
    assert_contains "$output" "reducing here instead"
    assert_finished result
    assert_no_litter
}

@test "without PMIx, finish does the work itself" {
    large_result
    install_with
    rm "prefix/$WORKER"
    run -0 on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    assert_contains "$output" "built without PMIx; reducing here instead"
    assert_finished result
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
    assert_contains "$output" "run \`profile-hpc finish 'result'\`"

    echo "allow-steps = no" >prefix/etc/profile-hpc.conf
    run -0 on_cluster salloc -Q -N2 profile-hpc finish --epilog result
    assert_contains "$output" "will finish them"
    eventually no_jobs_left
    [[ ! -e started ]]
    assert_finished result
}
