#!/usr/bin/env bats
# The ways in which a job ends that take long to wait for.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    start_cluster
}

teardown_file() {
    stop_cluster
}

setup() {
    enter_scratch
    LOCAL=$BATS_TEST_TMPDIR/local
    mkdir -m 1777 "$LOCAL"
    profile=(profile-hpc run --local-dir "$LOCAL")
}

teardown() {
    touch stop
    assert_equal "$(on_cluster sinfo -h -t drain,down -o %N)" ""
}

@test "the tasks of an array, and a requeued job, get a result each" {
    submit --profile-hpc --array=1-2 -n2 <<END
#!/bin/sh
srun $PROGRAMS/work first=0.05
END
    await_job
    has_files 2 'profile-hpc-*.zip'

    submit --profile-hpc=out=again <<END
#!/bin/sh
srun $PROGRAMS/work first=0.05
[ -n "\$SLURM_RESTART_COUNT" ] || { touch ready; exec sleep 60; }
END
    eventually test -e ready
    on_cluster scontrol requeue "$job"
    has_run_again() {
        on_cluster scontrol update "jobid=$job" starttime=now 2>/dev/null
        has_files 2 'again*.zip'
    }
    eventually has_run_again
}

@test "a writer that hangs does not hold back a failed task" {
    "${profile[@]}" -o r "$PROGRAMS/work" first=0.3 touch=ready await=stop exit=3 2>log &
    eventually has_files 1 'ready.*'
    eventually writer_in "$LOCAL"
    writer=$(writer_in "$LOCAL")
    kill -STOP "$writer"
    touch stop
    wait $! || status=$?
    kill -CONT "$writer"
    assert_equal "$status" 3
    assert_contains "$(<log)" "not in $PWD/r yet"
    eventually is_empty "$LOCAL"
    assert_seconds r first 0.3
}

@test "a cancelled job keeps the last sample" {
    submit -N2 --profile-hpc=out=r <<<"#!/bin/sh
srun $PROGRAMS/work first=0.3 touch=ready await=stop"
    eventually has_files 2 'ready.*'
    on_cluster scancel "$job"
    await_job
    eventually nodes_are_clean
    assert_seconds r first 0.6
    assert_contains "$(profile-hpc report r)" Terminated
}

@test "a job at its time limit keeps the last sample" {
    submit -N2 -t 1 --profile-hpc=out=r <<END
#!/bin/sh
srun $PROGRAMS/work first=0.3 await=stop
END
    sleep 55
    await_job
    assert_contains "$(<log)" "DUE TO TIME LIMIT"
    eventually nodes_are_clean
    assert_seconds r first 0.6
}

@test "--wait ends the step" {
    run on_cluster srun -N2 --wait=2 --profile-hpc=out=r sh -c \
        '[ $SLURM_PROCID = 0 ] || exec "$0" first=0.1 await=stop' "$PROGRAMS/work"
    ((status != 124))
    has_sampled r first
    nodes_are_clean
}

@test "sbatch --export=NONE still passes the option on" {
    # Slurm then needs a login shell, which the unprivileged user lacks.
    # shellcheck disable=SC2034
    TEST_USER=$(id -un)
    submit --export=NONE --profile-hpc <<<"#!/bin/sh
$PROGRAMS/work first=0.3
$(command -v srun) $PROGRAMS/work second=0.1"
    assert_equal "$(await_job)" 0:0
    has_sampled profile-hpc-work-*.batch first
    has_sampled profile-hpc-work-*.0 second
}

@test "a lost node misses at most two seconds of a short run" {
    for seconds in 3 4 5 6 7; do
        "${profile[@]}" -o "r$seconds" "$PROGRAMS/work" "touch=ready$seconds" first=60 &
        eventually has_files 1 "ready$seconds.*"
        sleep "$seconds"
        lose_task "$LOCAL" "$(pid_in "ready$seconds".*)"
        rm -r "${LOCAL:?}"/*
        profile-hpc finish "r$seconds"
        assert_equal "$(manifest "r$seconds" ".seconds >= $seconds - 2")" true
    done
}

@test "a checkpoint costs what has changed" {
    "${profile[@]}" -o r sh -c 'for i in $(seq 300); do "$0" first=0.01; done; exec "$0" touch=ready await=stop' "$PROGRAMS/work" &
    eventually has_files 1 'ready.*'
    sleep 5
    before=$(stat -c %s r/nodes/*)
    sleep 8
    growth=$(($(stat -c %s r/nodes/*) - before))
    ((growth > 0 && growth < before / 4)) || fail "$before bytes grew by $growth"
}

@test "ranks that come and go at any moment all end up in one result" {
    for round in {1..10}; do
        on_cluster srun -N4 -n48 --overcommit --profile-hpc="out=plugin$round" sh -c 'sleep 0.0$((SLURM_PROCID % 7))'
        on_cluster srun -N4 -n48 --overcommit sh -c 'sleep 0.0$((SLURM_PROCID % 7)); exec profile-hpc run -o "$0" true' "run$round"
        for result in "plugin$round" "run$round"; do
            assert_equal "$(manifest "$result" '[.ranks, .missing_ranks, .exit_statuses]')" '[48,"",[{"exit":0,"ranks":"0-47"}]]'
        done
    done
    has_files 20 '*.zip'
    nodes_are_clean
}

@test "a job that ignores SIGTERM ends with the status of its SIGKILL" {
    on_cluster srun -N2 -J stubborn --profile-hpc=out=r \
        env --ignore-signal=TERM "$PROGRAMS/work" touch=ready await=stop &
    eventually has_files 2 'ready.*'
    on_cluster scancel -n stubborn
    wait $! || status=$?
    assert_equal "$status $(manifest r .exit_statuses)" '137 [{"signal":9,"ranks":"0-1"}]'
}
