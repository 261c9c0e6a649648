#!/usr/bin/env bats
# offline
# diff, on programs with planted changes of known size.
load ../helpers

# ask_diff FILTER ARGUMENT...
ask_diff() {
    profile-hpc diff "${@:2}" --format json | jq -r "$1"
}

generate_small() {
    generate --nodes 2 --ranks 2 --threads 2 --contexts 600 --samples 300 "$@"
}

# run_scaling strong|weak REPLICATED: leaves results of one rank and of three.
run_scaling() {
    require mpirun
    compile view/scaling.c
    on_loopback mpirun -n 1 profile-hpc run -o one -- "$PROGRAMS/scaling" "$@"
    on_loopback mpirun -n 3 profile-hpc run -o three -- "$PROGRAMS/scaling" "$@"
}

@test "a change is found by call path, across a rebuild that moves and inlines code" {
    compile view/rebuilt.c
    profile-hpc run -o old -- "$PROGRAMS/rebuilt"
    compile view/rebuilt.c -DSECOND
    profile-hpc run -o new -- "$PROGRAMS/rebuilt"
    change_at() {
        ask_diff "[.rows[] | select(.kind != \"loop\" and (.path | endswith(\"$1\"))).change] | add" old new.zip
    }
    assert_near "$(change_at 'exchange;pack')" 0.5 10
    assert_near "$(change_at 'main;smooth')" -0.35 10
    assert_equal "$(change_at 'output;pack' | jq 'fabs < 0.03')" true
    assert_equal "$(ask_diff '[.findings[:2][].name] | join(" ")' old new)" "pack smooth"
    assert_equal "$(ask_diff '[.rows[] | select(.kind == "loop" and .function == "pack")
        | .before > 0.1 and .after > 0.1] | "\(length) \(all)"' old new)" "2 true"
    run -0 profile-hpc diff old new
    [[ $output =~ "pack costs "[0-9]+" ms more" ]]
}

@test "under strong scaling, replicated work is named first, with its size" {
    run_scaling strong 0.3
    # Of 1.2 s + 3 x 0.3 s, two of the three set-ups are lost.
    assert_equal "$(ask_diff '.findings[0].name' --strong one three)" set_up
    assert_near "$(ask_diff '.findings[0].percent' --strong one three)" 28.6 15
    assert_near "$(ask_diff '.job.change' --strong one three)" 0.6 10
    run -1 profile-hpc diff --strong three one
    assert_contains "$output" "one is the smaller run; name it first"
}

@test "under weak scaling, work that grows with the ranks is named first, with its size" {
    run_scaling weak 0.15
    # Of 3 x (0.4 s + 0.45 s), each rank loses 0.3 s.
    assert_equal "$(ask_diff '"\(.job.factor) \(.findings[0].name)"' --weak one three)" "3 set_up"
    assert_near "$(ask_diff '.findings[0].percent' --weak one three)" 35.3 15
    assert_equal "$(ask_diff '.findings | length' --weak --factor 9 one three)" 0
}

@test "a program that scales gets no finding" {
    run_scaling strong 0
    assert_equal "$(ask_diff '.findings | length' --strong one three)" 0
    assert_contains "$(profile-hpc diff --strong one three)" "No function's loss stands out."
}

@test "the rows add up to the two runs' totals, in JSON and CSV alike" {
    generate_small a
    generate_small --seed 2 --nodes 3 b
    for side in before:a after:b; do
        total=$(profile-hpc report "${side#*:}" --format json | jq '.events[0].total')
        assert_near "$(ask_diff "[.rows[] | select(.depth == 0).${side%:*}] | add" a b)" "$total" 1e-4
        assert_near "$(ask_diff "[.rows[] | select(.kind != \"loop\").exclusive_${side%:*}] | add" a b)" "$total" 1e-4
        assert_near "$(ask_diff "[.functions[].${side%:*}] | add" a b)" "$total" 1e-4
    done
    assert_equal "$(profile-hpc diff a b --format csv | tail -n +2 | wc -l)" "$(ask_diff '.rows | length' a b)"
    assert_equal "$(ask_diff '.rows | length' a b --limit 7)" 7
    assert_equal "$(ask_diff '[.rows[].depth] | max' a b --depth 3)" 2
}

@test "nothing changes between a result and its import" {
    generate_small a
    profile-hpc export a --format hpctoolkit -o database
    profile-hpc import database -o b
    assert_equal "$(ask_diff '[.rows[] | select(.kind != "loop").change | fabs] | length > 20 and max < 1e-6' a b)" true
}

@test "runs that cannot be compared, and bad options, get a clear message" {
    generate_small --metrics 2 a
    generate_small b
    run -1 profile-hpc diff a b --metric cycles
    assert_contains "$output" "a measured CYCLES, and b did not"
    run -1 profile-hpc diff a missing
    assert_contains "$output" "missing: No such file"
    run -2 profile-hpc diff a b --strong --weak
    run -2 profile-hpc diff a b --factor 2
    run -2 profile-hpc diff a b --format htm
    run -2 profile-hpc diff a
}

@test "the page shows the findings and the tree" {
    require chromium node
    [[ -d $SOURCE/node_modules/playwright-core ]] || skip "run 'npm ci' for Playwright"
    generate_small a
    generate_small --nodes 4 b
    profile-hpc diff --strong a b --format html >diff.html
    profile-hpc diff --strong a b --format json >diff.json
    node --test-reporter=spec "$SOURCE/tests/view/browser/diff.test.mjs"
}
