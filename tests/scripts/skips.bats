# scripts/skips, by which .ci/run refuses a skipped test.
load ../helpers

@test "only a skip with a reason from the list passes" {
    printf '%s\n' '# A comment.' '' 'no counters' >allowed
    printf '%s\n' 'ok 1 runs' 'ok 2 counts in 3ms # skip no counters' >log
    run -0 "$SOURCE/scripts/skips" allowed log
    for skipped in 'skip no counters here' 'skip' 'skip # A comment.' 'SKIP in cmocka'; do
        echo "ok 3 lacks something # $skipped" >other-log
        run -1 "$SOURCE/scripts/skips" allowed log other-log
        assert_equal "${#lines[@]}" 1
        assert_contains "$output" 'not ok 0 "lacks something" was skipped'
    done
}
