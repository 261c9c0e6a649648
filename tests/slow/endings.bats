#!/usr/bin/env bats
# The ways in which a job ends that take long to wait for.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    compile launch/signals.c
    start_cluster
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
            assert_equal "$(manifest "$result" '[.ranks, .missing_ranks, .exit_statuses, .warnings]')" '[48,"",[{"exit":0,"ranks":"0-47"}],[]]'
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

@test "sbatch --signal reaches each task once, and with B: the script alone" {
    for whom in tasks: script:B:; do
        # Slurm looks every 30 s and warns up to 30 s early: here, 10 to 40 s after the start.
        mkdir -m 1777 "${whom%%:*}"
        submit -D "${whom%%:*}" -n2 -t 5 --signal="${whom#*:}USR1@260" --profile-hpc <<END
#!/bin/bash
trap 'echo signal >>trapped' USR1
srun $PROGRAMS/signals ready >counts &
wait || { sleep 2; kill \$!; }
END
        submitted+=("$job")
    done
    for job in "${submitted[@]}"; do eventually job_has_ended || eventually job_has_ended; done
    assert_equal "$(uniq -c tasks/counts | xargs)" "2 signal 10: 1"
    [[ ! -e tasks/trapped ]]
    assert_equal "$(cat script/trapped script/counts)" signal
    has_files 1 'tasks/profile-hpc-signals-*.zip'
}

@test "what a killed writer was writing is removed by the next" {
    require strace
    "${profile[@]}" -o r "$PROGRAMS/work" first=0.3 await=stop &
    eventually has_files 1 'r/nodes/*'
    writer=$(writer_in "$LOCAL")
    touch r/nodes/.writing-another.phpc-0
    # This kills the writer between making its final file and naming it.
    strace -o /dev/null -e inject=fdatasync,fsync,rename,renameat,renameat2:signal=KILL -p "$writer" &
    eventually grep -q '^TracerPid:.[1-9]' "/proc/$writer/status"
    touch stop
    wait
    assert_equal "$(cd r/nodes && echo .writing-*)" .writing-another.phpc-0
    assert_seconds r first 0.3
}

@test "a version that hangs costs 30 s, and leaves the program no child" {
    mkdir -p other/bin
    printf '#!/bin/sh\n[ "$1" != prepare ] || exec sleep 100\n' >other/bin/profile-hpc
    chmod +x other/bin/profile-hpc
    run --separate-stderr -0 on_cluster env PROFILE_HPC_ROOT="$PWD/other" srun --profile-hpc \
        sh -c 'exec cat /proc/$$/task/$$/children'
    assert_equal "$output" ""
    assert_contains "$stderr" "running without a profile"
}

@test "a loop of short steps leaves a whole result for each, and nothing else" {
    steps=${LOOP_STEPS:-1000}
    TIME_LIMIT=3000 on_cluster salloc -Q -N2 -n4 --profile-hpc sh -c \
        'for i in $(seq "$0"); do srun true || exit; done' "$steps" 2>log
    assert_equal "$(jq -c '[.ranks, .missing_ranks, .warnings]' ./*/manifest.json | uniq -c | xargs)" "$steps [4,,[]]"
    assert_equal "$(find . -mindepth 1 -maxdepth 1 ! -name log | wc -l) $(wc -l <log)" "$((2 * steps)) $((2 * steps + 1))"
    assert_equal "$(on_cluster squeue -h -t pending)" ""
    nodes_are_clean
}

@test "a task whose node-local directory stays locked runs without a profile" {
    rank=(env FLUX_JOB_ID=locked FLUX_JOB_ID_PATH=/locked FLUX_JOB_SIZE=2)
    "${rank[@]}" FLUX_TASK_RANK=0 "${profile[@]}" "$PROGRAMS/work" touch=ready await=stop &
    eventually has_files 1 'ready.*'
    run -4 flock "$LOCAL"/profile-hpc-* timeout -s KILL 60 \
        "${rank[@]}" FLUX_TASK_RANK=1 "${profile[@]}" "$PROGRAMS/work" exit=4
    assert_contains "$output" "running without a profile"
    touch stop
    wait $!
}
