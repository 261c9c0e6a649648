#!/usr/bin/env bats
# The counts of `mpi` beside those of Open MPI's own monitoring, in one run of HPC Challenge.
load ../helpers

@test "each pair of ranks has the messages and bytes that Open MPI's monitoring gives" {
    require hpcc mpirun
    sed 's/^1000 *Ns/400 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    # The monitoring takes the messages inside the default MPI_Alltoall for the program's own.
    export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_alltoall_algorithm=pairwise
    on_loopback timeout -k 5 900 mpirun -n 4 --mca pml_monitoring_enable 2 \
        --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename "$PWD/monitored" \
        profile-hpc run --mpi -o result hpcc </dev/null
    grep -q '^Success=1' hpccoutf.txt

    # "E" is for the program's own messages, as opposed to those inside collectives.
    awk '$1 == "E" { print $2, $3, $6, $4 }' monitored.*.prof | sort >theirs
    profile-hpc report result --view mpi --format json >counts.json
    jq -r '.peers[] | "\(.from) \(.to) \(.messages) \(.bytes)"' counts.json | sort >ours
    (($(wc -l <theirs) >= 12))
    diff theirs ours
    assert_equal "$(jq '[.calls[] | select(.call | test("recv"; "i")) | .bytes_received] | add' counts.json)" \
        "$(jq '[.peers[].bytes] | add' counts.json)"
}
