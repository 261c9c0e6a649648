# The main job, end to end, on the private cluster.
load ../helpers

setup_file() {
    compile slurm/paths.c
    start_cluster
    enter_scratch
    export JOB_DIRECTORY=$PWD
    on_cluster srun -N4 --profile-hpc "$PROGRAMS/paths" 2>"$BATS_FILE_TMPDIR/closing-lines"
    RESULT=$(echo "$PWD"/profile-hpc-paths-*.0)
    export RESULT
}

path_seconds() {
    ask "$RESULT" "[.rows[] | select(.kind == \"function\" and (.path | endswith(\"$1\"))).inclusive] |
        add" --view top-down
}

@test "each call path's time is right within 5%" {
    assert_near "$(path_seconds ';main;solve;burn')" 3.0 5
    assert_near "$(path_seconds ';main;solve;precondition;burn')" 1.2 5
    assert_near "$(path_seconds ';write_output;burn')" 0.8 5
}

@test "each rank's share is right on four nodes" {
    local rank node seconds expected=(0.8 1.1 1.4 1.7)
    run -0 ask "$RESULT" '.rows[] | "\(.rank) \(.node) \(.total)"' --view ranks
    assert_equal "${#lines[@]}" 4
    while read -r rank node seconds; do
        assert_equal "$node" "n$((rank + 1))"
        assert_near "$seconds" "${expected[rank]}" 5
    done <<<"$output"
}

@test "a step leaves a database, a snapshot, one file for each node, and a few lines" {
    assert_equal "$(echo "$JOB_DIRECTORY"/*)" "$RESULT $RESULT.zip"
    assert_equal "$(cd "$RESULT/nodes" && echo *)" "n1.phpc n2.phpc n3.phpc n4.phpc"
    assert_equal "$(ask "$RESULT.zip" '.rows[0].name' --view flat)" burn
    assert_equal "$(find "$CLUSTER"/n?/shm/ -type f)" ""
    run -0 grep -c '^profile-hpc: ' "$BATS_FILE_TMPDIR/closing-lines"
    ((output == 2 || output == 3))
    assert_contains "$(<"$BATS_FILE_TMPDIR/closing-lines")" "4 ranks"
    assert_contains "$(<"$BATS_FILE_TMPDIR/closing-lines")" "${RESULT##*/}.zip"
}

@test "under root's daemons, every file belongs to the unprivileged user" {
    require_root
    assert_equal "$(stat -c %U "/proc/$(<"$CLUSTER/n1.pid")")" root
    assert_equal "$(find "$RESULT" "$RESULT.zip" -printf '%u\n' | sort -u)" "$TEST_USER"
}

@test "output and exit status are those of the bare run" {
    local script='echo "rank $SLURM_PROCID"; printf "a\0b\n"; exit $((SLURM_PROCID == 2 ? 7 : 0))'
    run -7 on_cluster srun -N4 -o 'bare-%t' sh -c "$script"
    run -7 on_cluster srun -N4 -o 'profiled-%t' --profile-hpc sh -c "$script"
    for rank in 0 1 2 3; do
        grep -qax "rank $rank" "bare-$rank"
        cmp "bare-$rank" "profiled-$rank"
    done
    run -0 --separate-stderr on_cluster srun --profile-hpc cat <<<"through and through"
    assert_equal "$output" "through and through"
}

@test "without the flag, the plugin does nothing" {
    run -0 on_cluster srun sh -c \
        'cat /proc/$PPID/comm; grep -c profile-hpc /proc/$$/maps; echo "${LD_PRELOAD-unset}"'
    assert_equal "$output" $'slurmstepd\n0\nunset'
    assert_equal "$(find . "$CLUSTER/n1/shm/" -mindepth 1 -newer "$RESULT.zip")" ""
}

@test "LAMMPS on two nodes: the pair forces come first" {
    require lmp
    sed 's/^run.*/run 500/' "$MELT" >in.melt
    run -0 on_cluster srun -N2 --mpi=pmix --profile-hpc=CYCLES@f100 lmp -in in.melt
    assert_contains "$output" "on 2 procs for 500 steps"
    local archive=(profile-hpc-lmp-*.zip)
    [[ -s ${archive[0]%.zip}/database.phpc ]]
    # On a busy host, waiting for the other rank may take longer still.
    assert_contains "$(ask "${archive[0]}" \
        '[.functions[].name | select(startswith("MPI_") | not)][0]')" PairLJCut::compute
}

@test "the demo's example shows its imbalance" {
    mpicc -O2 -g -fopenmp -o heat "$SOURCE/examples/heat.c" -lm
    OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive \
        on_cluster srun -N4 --mpi=pmix --profile-hpc=out=result ./heat 60
    local in_libm='[.rows[] | select(.module // "" | test("/libm[.-]")).exclusive] | add // 0'
    assert_contains "$(ask result '.rows[].name' --view flat --ranks 0)" burn
    assert_equal "$(ask result "$in_libm | . > 0.02" --view flat --ranks 0)" true
    assert_equal "$(ask result "$in_libm | . < 0.01" --view flat --ranks 3)" true
}
