#!/usr/bin/env bats
# offline
# What a release wrote opens in every later one. Each zip in released/ is a result without its
# index.html. Beside it are the stacks that it held when it was written, for two of its ranks.
load helpers

# same_stacks RESULT EXPECTED: a part of the ranks takes the way through the node files.
same_stacks() {
    profile-hpc export "$1" --format folded --ranks 1-2 -o - | LC_ALL=C sort | diff - "$2"
}

@test "released results are read, and their node files reduce to the same profile again" {
    for archive in "$SOURCE"/tests/released/*.zip; do
        same_stacks "$archive" "${archive%.zip}.folded"
        rm -rf result database
        profile-hpc report "$archive" --view top-down >before
        profile-hpc export "$archive" --format hpctoolkit -o database
        [[ -s database/trace.db && -d database/src ]]

        unzip -q "$archive"
        rm result/database.phpc result/manifest.json
        profile-hpc prof result
        same_stacks result "${archive%.zip}.folded"
        profile-hpc report result --view top-down | diff - before
    done
}

# examples/heat.c under `profile-hpc roofline --count --launcher 'srun -N2 -n4'`, on shared cores.
@test "a result of 0.2.0 keeps its counts and its queued time" {
    local archive=$SOURCE/tests/released/0.2.0.zip
    assert_equal "$(ask "$archive" '.rows[0] | "\(.line) \(.flop) \(.trips) \(.memory_bytes)"' --view roofline)" \
        "32 239520000 998 36604416"
    assert_equal "$(ask "$archive" '.rows[3].queued' --view ranks)" 0.392132282
}
