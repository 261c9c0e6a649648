# The private cluster, on which the other tests rely.
load ../helpers

setup_file() {
    CLUSTER_PLUGSTACK='' start_cluster
}

@test "the cluster has only loopback" {
    run -0 on_cluster srun ip -brief link show up
    assert_equal "${#lines[@]} ${output%% *}" "1 lo"
}

@test "each node has its own name and its own /dev/shm, and jobs run as the test user" {
    on_cluster srun -N4 sh -c 'touch "/dev/shm/$(hostname)"'
    assert_equal "$(ls "$CLUSTER/n3/shm/")" n3
    assert_equal "$(stat -c %U "$CLUSTER/n3/shm/n3")" "$TEST_USER"
}
