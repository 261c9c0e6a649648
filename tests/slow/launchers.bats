#!/usr/bin/env bats
# downloads
# Runs under the real Intel MPI, from conda-forge, and the real Flux, where that is installed.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    start_cluster
}

require_intel_mpi() {
    require micromamba
    local root=${INTEL_MPI:-$BATS_FILE_TMPDIR/intel}
    [[ -d $root ]] || micromamba create -qy -p "$root" -c conda-forge impi_rt
    PATH=$root/bin:$PATH
}

@test "Intel MPI's runs on other nodes get a result each" {
    require_intel_mpi
    hydra mpiexec.hydra a,b first=0.1
    cp r.zip before
    hydra mpiexec.hydra c,d second=0.1
    assert_two_runs 2
    cmp r.zip before
}

@test "Intel MPI's runs at the same time on the same nodes get a result each" {
    require_intel_mpi
    assert_concurrent_runs_apart mpiexec.hydra
}

@test "Intel MPI's runs inside a rank, which inherit its UUID, get a result each" {
    require_intel_mpi
    on_loopback timeout 60 mpiexec.hydra -n 1 sh -c '
        mpiexec.hydra -n 2 "$@" first=0.1 await=stop &
        until [ -e r/run ]; do sleep 0.05; done
        mpiexec.hydra -n 2 "$@" second=0.1
        touch stop
        wait' - "${profile[@]}" -o r "$PROGRAMS/work"
    assert_two_runs 2
}

# assert_jobs_apart MPIEXEC: each is given its nodes by Slurm.
assert_jobs_apart() {
    local job
    for job in 'n[1-2] first' 'n[3-4] second'; do
        on_cluster salloc -Q -w "${job% *}" --ntasks-per-node=2 "$1" -iface lo -n 4 \
            profile-hpc run -o r "$PROGRAMS/work" "${job#* }=0.1"
    done
    assert_two_runs 4
    has_files 2 'r/nodes/*'
}

@test "two Slurm jobs of Intel MPI get a result each" {
    require_intel_mpi
    assert_jobs_apart mpiexec.hydra
}

@test "two Slurm jobs of MPICH get a result each" {
    require mpiexec.mpich
    assert_jobs_apart mpiexec.mpich
}

@test "steps that ranks of MPICH start get a result each" {
    require mpiexec.mpich
    on_cluster salloc -Q -N2 mpiexec.mpich -launcher fork -iface lo -n 2 sh -c '
        work=first
        [ $PMI_RANK = 0 ] || { work=second; until [ -e r/run ]; do sleep 0.05; done; }
        srun --overlap -N2 -n2 "$@" $work=0.1' - profile-hpc run -o r "$PROGRAMS/work"
    assert_two_runs 2
    assert_equal "$(manifest r .launcher)" slurm
}

@test "two batch jobs of one Flux instance get a result each" {
    require flux
    on_loopback timeout 120 flux start --test-size=2 sh -c '
        for work in first second; do flux alloc -N2 flux run -N2 -n2 "$@" $work=0.1; done' \
        - "${profile[@]}" -o r "$PROGRAMS/work"
    assert_two_runs 2
}

@test "two Flux instances under Slurm get a result each, though their jobs have one id" {
    require flux
    # Each instance has one of its ranks come first, and all four are given the same ids.
    task='export FLUX_JOB_ID=f1 FLUX_JOB_ID_PATH=/f1
        [ "$FLUX_TASK_RANK" = "$0" ] || until [ -e r-2/run ]; do sleep 0.05; done
        exec profile-hpc run -o r "$@"'
    on_cluster srun -w 'n[1-2]' --mpi=pmi2 flux start flux run -N2 \
        sh -c "$task" 0 "$PROGRAMS/work" first=0.1 &
    eventually test -e r/run
    on_cluster srun -w 'n[3-4]' --mpi=pmi2 flux start flux run -N2 \
        sh -c "$task" 1 "$PROGRAMS/work" second=0.1
    wait $!
    assert_two_runs 2
    [[ $(manifest r .clock_error) != 0 ]]
    eventually nodes_are_clean
}
