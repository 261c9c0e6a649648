#!/usr/bin/env bats
# The roofline of a job on the private cluster.
load ../helpers

setup_file() {
    compile roofline/kernels.c -fno-tree-vectorize
    start_cluster
}

@test "roofline in SPEC measures the roofs once the program has ended, and shows no invented point" {
    run -0 on_cluster srun -n2 --profile-hpc=roofline,out=result "$PROGRAMS/kernels" 300
    assert_contains "$output" "report result --view roofline"
    profile-hpc report result.zip --view roofline --format json >view
    jq -e '.roofs[-1].roof == "memory bandwidth" and .roofs[1].total > .roofs[0].total' view
    if jq -e 'any(.events[]; .name == "INSTRUCTIONS")' result/manifest.json; then
        jq -e '.rows[0].counts == "estimate"' view
    else
        assert_contains "$output" "\`profile-hpc roofline\` does without"
        jq -e '.rows[0].seconds > 0 and all(.rows[]; .counts == "unknown" and .flop == null)' view
    fi
}

@test "measuring the roofs stays within the job's memory" {
    run -0 on_cluster salloc -Q --mem=40M srun --profile-hpc=roofs=afresh,out=result true
    assert_contains "$output" "raise --mem"
    jq -e '[.roofs[].data_bytes // 0] | max <= 20 * 1048576 and max > 0' result/roofline.json
}

@test "with a launcher, the ranks of all nodes are timed and counted" {
    require valgrind
    on_cluster salloc -Q -N2 --profile-hpc \
        profile-hpc roofline --count -o result --launcher 'srun -n2' "$PROGRAMS/kernels" 100 >known
    assert_equal "$(jq -c '[.ranks, (.nodes | length)]' result/manifest.json)" "[2,2]"
    assert_equal "$(ls)" "$(printf '%s\n' known result result.zip)"
    assert_near "$(profile-hpc report result.zip --view roofline --format json |
        jq '[.rows[] | select(.function == "triad").flop] | add')" \
        "$(awk '$1 == "triad" { sum += $2 } END { print sum }' known)" 2
}

@test "LAMMPS's force loop has its known trips" {
    require valgrind lmp
    sed 's/^run.*/run 50/' "$MELT" >in.melt
    TIME_LIMIT=300 on_cluster profile-hpc roofline --count -o result --launcher 'srun -N2 --mpi=pmix' \
        lmp -log none -in in.melt >log
    profile-hpc report result --view roofline --threshold 0 --format json >view
    assert_near "$(jq 'first(.rows[] | select(.function | test("PairLJCut::compute"))).trips' view)" \
        "$(sed -n 's|^Ave neighs/atom = ||p' log)" 3
}

@test "loops inside MPI have no counts" {
    require valgrind mpicc
    CC=mpicc compile roofline/inside_mpi.c
    TIME_LIMIT=300 on_cluster profile-hpc roofline --count -o result --launcher 'srun --mpi=pmix' \
        "$PROGRAMS/inside_mpi"
    jq -e '.loops | length > 0' result/roofline.json
    assert_at_least "$(ask result '.rows[0].seconds' --view roofline)" 0.2
    assert_contains "$(ask result '.rows[0].module' --view roofline)" libmpi
    assert_equal "$(ask result '.rows[0].counts' --view roofline)" unknown
}
