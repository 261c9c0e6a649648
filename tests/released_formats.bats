#!/usr/bin/env bats
# offline
# Results that earlier releases wrote. They are never made again: each later release must read them.
load helpers

# examples/heat.c under `srun -N2 -n4 -c2 --profile-hpc=CPUTIME@f100,PAGE-FAULTS@200,trace`
VERSION_1=$SOURCE/tests/results/version-1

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
