#!/usr/bin/env bats
# A result from every job: crashes, kills, and file systems that fail.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    start_cluster
}

@test "a crash keeps the last sample, and -K ends the step" {
    printf '0 %s first=0.3 touch=ready await=stop\n1 %s await=go second=0.3 raise=11\n' \
        "$PROGRAMS/work" "$PROGRAMS/work" >tasks.conf
    { eventually has_files 1 'ready.*' && touch go; } &
    run ! on_cluster srun -K -N2 --profile-hpc=out=r --multi-prog tasks.conf
    ((status != 124))
    assert_seconds r first 0.3
    assert_seconds r second 0.3
    assert_contains "$(manifest r .ending)" "Segmentation fault"
    nodes_are_clean
}

@test "MPI_Abort ends the step, and every rank's work is kept" {
    require mpicc
    [[ $(on_cluster srun --mpi=list 2>&1) == *pmix* ]] || skip "this Slurm has no PMIx"
    CC=mpicc compile launch/abort.c
    run ! on_cluster srun -N2 -n3 --mpi=pmix --profile-hpc=out=r "$PROGRAMS/abort"
    ((status != 124))
    assert_seconds r first 0.9
    nodes_are_clean
}

@test "what a killed node left is fetched while the allocation lasts" {
    on_cluster salloc -Q -N2 -w n1,n2 srun -K --profile-hpc=out=r sh -c \
        'exec "$0" await=go first=0.3 touch=ready$SLURM_PROCID await=stop' "$PROGRAMS/work" &
    eventually has_files 2 'r/nodes/*'
    touch go
    eventually has_files 2 'ready?.*'
    lose_task "$CLUSTER/n2/shm" "$(pid_in ready1.*)"
    wait $! || true
    assert_seconds r first 0.6
    assert_contains "$(manifest r .exit_statuses)" unknown
    nodes_are_clean
}

@test "the fetch has the environment that srun needs, and its error is shown" {
    mkdir bin
    printf '#!/bin/sh\necho "no way to $SLURM_CONF_SERVER with $LD_LIBRARY_PATH$SLURM_JOB_ID" >&2; exit 1\n' >bin/srun
    chmod +x bin/srun
    on_cluster salloc -Q -w n1 env PATH="$PWD/bin:$PATH" SLURM_CONF_SERVER=localhost LD_LIBRARY_PATH=/module \
        "$(command -v srun)" --profile-hpc=out=r "$PROGRAMS/work" first=0.1 touch=ready await=stop 2>log &
    eventually has_files 1 'ready.*'
    eventually has_files 1 'r/nodes/*'
    lose_task "$CLUSTER/n1/shm" "$(pid_in ready.*)"
    wait $! || true
    on_cluster srun -w n1 profile-hpc collect
    grep -x 'profile-hpc: cannot fetch the last measurements from n1: no way to localhost with /module' log
}

@test "a full disk loses nothing where /dev/shm goes with the job" {
    require_root
    mkdir disk
    on_n1=(nsenter --target "$(<"$CLUSTER/n1.pid")" --mount)
    "${on_n1[@]}" mount -t tmpfs -o size=1m tmpfs "$PWD/disk"
    run -0 on_cluster srun -w n1 --profile-hpc=out=disk/r sh -c 'until [ -d disk/r/nodes ]; do sleep 0.01; done
        cat /dev/zero >disk/filler 2>/dev/null; exec "$0" first=0.3' "$PROGRAMS/work"
    rm -r "$CLUSTER"/n1/shm/profile-hpc-*
    "${on_n1[@]}" umount "$PWD/disk"
    assert_contains "$output" "unless your site clears that directory"
    copy=$(sed -n 's/.*reads a copy of them in //p' <<<"$output")
    assert_seconds "$copy" first 0.3
}

@test "a running job can be read, a lost node keeps its checkpoint, and the next run recovers the rest" {
    on_cluster srun -w n1 --profile-hpc=out=r "$PROGRAMS/work" first=0.3 touch=ready await=stop &
    eventually has_files 1 'ready.*'
    eventually assert_seconds r first 0.3 2>/dev/null
    lose_task "$CLUSTER/n1/shm" "$(pid_in ready.*)"
    wait $! || true
    assert_seconds r first 0.3
    [[ $(manifest r .ending) ]]
    has_files 1 "$CLUSTER/n1/shm/profile-hpc-*"
    on_cluster srun -w n1 --profile-hpc=measure-only sleep 0.1
    eventually nodes_are_clean
}

@test "when the writer dies another takes over, with the whole trace" {
    "${profile[@]}" -t -e CPUTIME@f100 -o r "$PROGRAMS/work" first=0.3 touch=ready await=go second=0.3 await=stop &
    eventually assert_seconds r first 0.3 2>/dev/null
    kill -KILL "$(writer_in "$LOCAL")"
    touch go
    eventually assert_seconds r second 0.3 2>/dev/null
    touch stop
    wait $!
    profile-hpc export r --format perfetto -o trace.json
    grep -q '"first"' trace.json
    is_empty "$LOCAL"
}

@test "a full disk changes no exit status and loses nothing" {
    require_root
    mkdir disk
    run -0 unshare --mount sh -ec '
        mount -t tmpfs -o size=1m tmpfs disk
        "$@" -o disk/r sh -c "until [ -d disk/r/nodes ]; do sleep 0.01; done
            cat /dev/zero >disk/filler 2>/dev/null; $0 first=0.3 exit=3" || echo "status $?"
        rm disk/filler
        profile-hpc collect --local-dir "$4"
        cp -r disk/r .' "$PROGRAMS/work" "${profile[@]}"
    assert_contains "$output" "No space left on device; the measurements of"
    assert_contains "$output" "status 3"
    assert_seconds r first 0.3
    is_empty "$LOCAL"
}

@test "where the directory is not writable, the result goes to the home directory" {
    mkdir -m 555 locked
    run -3 on_cluster env -C locked srun -N2 --profile-hpc "$PROGRAMS/work" first=0.1 exit=3
    assert_contains "$output" "Permission denied; the result is in the home directory"
    assert_equal "$(manifest "$BATS_FILE_TMPDIR"/home-*/profile-hpc-work-*/ '[.ranks, .missing_ranks]')" '[2,""]'
}

@test "a damaged arena changes no exit status and gives no damaged file" {
    for seed in {1..4}; do
        run -3 "${profile[@]}" --measure-only -t -o "r$seed" \
            python3 "$SOURCE/tests/launch/programs/scribble.py" "$seed"
        run profile-hpc report "r$seed"
        [[ $status -le 1 && $output != *damaged* ]] || fail "seed $seed, status $status: $output"
    done
    run -3 "${profile[@]}" sh -c 'exec env -u LD_PRELOAD sh -c ": >${PROFILE_HPC_ARENA#*:}; exit 3"'
}

@test "a node whose clock is wrong is put on the common one" {
    compile launch/skew.c -shared -fPIC -o skew.so
    on_cluster srun -N2 sh -c '[ $SLURM_PROCID = 0 ] || export LD_PRELOAD=$PWD/skew.so
        exec profile-hpc run -o r "$0" first=0.1' "$PROGRAMS/work"
    assert_equal "$(manifest r '.seconds < 30')" true
}
