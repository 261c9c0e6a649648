#!/usr/bin/env bats
# offline
# What a release wrote opens in every later one, so these results are never made again. Each zip in
# released/ is a result without its index.html. Beside it are the stacks that it held when it was
# written, for two of its ranks.
load ../helpers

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

# examples/heat.c under `srun -N2 -n4 -c2 --profile-hpc=CPUTIME@f100,PAGE-FAULTS@200,trace`
VERSION_1=$SOURCE/tests/released/version-1

check_version_1() {
    view() { profile-hpc report "$result" --format json --view "$@"; }
    local result=$1
    assert_equal "$(view summary | jq -c '.job | [.program, .ranks, .nodes]')" '["heat",4,2]'
    assert_equal "$(view ranks | jq -c '[.rows[] | .node, .total]')" \
        '["n1",1.283663253,"n1",0.838757184,"n2",1.151389311,"n2",1.100005892]'
    assert_equal "$(view loops | jq -c '.rows[0] | [.line, .inclusive, ."PAGE-FAULTS_inclusive", .flop]')" \
        '[32,0.737787559,12000,6]'

    # These two go through the node files.
    assert_near "$(view top-down --ranks 3 --depth 1 --threads 0-9 |
        jq '[.rows[] | select(.depth == 0).inclusive] | add')" 1.100005892 0.0001
    assert_near "$(profile-hpc export "$result" --format perfetto -o - |
        jq '[.traceEvents[] | (.ts // 0) + (.dur // 0)] | max')" 12470000 2

    profile-hpc export "$result" --format hpctoolkit -o exported
    grep -rq 'Heat spreading through a plate' exported/src
}

@test "a result of format version 1 opens" {
    cp -r "$VERSION_1" result
    check_version_1 result
    diff -r result "$VERSION_1"
}

@test "its node files and structure reduce to the same numbers" {
    cp -r "$VERSION_1" result
    rm result/{database.phpc,manifest.json}
    profile-hpc finish result
    check_version_1 result.zip
}
