#!/usr/bin/env bats
# Exports in the readers that are too heavy for tests/exchange/exchange.bats. Each is skipped if it is absent:
# Go, flamegraph.pl (Debian has it in libdevel-nytprof-perl), and Hatchet and Pipit on PYTHONPATH.
load ../helpers

PATH=$SOURCE/tests/exchange:$PATH:/usr/share/perl5/Devel/NYTProf
export PYTHONDONTWRITEBYTECODE=1 LC_ALL=C.UTF-8
RESULT=$BATS_FILE_TMPDIR/scratch/run

setup_file() {
    enter_scratch
    generate --nodes 2 --ranks 2 --threads 2 --contexts 800 --metrics 3 --trace run
    profile-hpc finish run
}

require_module() {
    /usr/bin/python3 -c "import $1" 2>/dev/null || skip "$1 is not installed"
}

# agrees_with_report COLUMN FRACTION: compares lines of "FUNCTION NANOSECONDS" with the flat view, to
# within that fraction of the run's total.
agrees_with_report() {
    jq -R 'capture("^(?<key>.*) (?<value>[0-9]+)$") | .value |= tonumber' | jq -s from_entries >theirs
    profile-hpc report "$RESULT" --view flat --format json |
        jq -e --slurpfile theirs theirs --arg column "$1" --argjson fraction "$2" '
            ([.rows[].exclusive] | add * $fraction) as $slack
            | [.rows[] | (.[$column] - ($theirs[0][.name] // 0) / 1e9) | fabs]
            | length > 20 and max <= $slack'
}

@test "pprof finds each function's cost, its lines, and what was inlined" {
    require go
    profile-hpc export "$RESULT" --format pprof -o run.pb.gz
    go tool pprof -top -unit=ns -nodefraction=0 run.pb.gz >top.txt
    grep -q '(inline)$' top.txt
    local row='^ *([0-9]+)(ns)? .*% +([0-9]+)ns +[0-9.e-]+%  (.*)'
    sed -E 's/ \((partial-)?inline\)$//' top.txt >plain.txt
    sed -nE "s/$row/\4 \1/p" plain.txt | agrees_with_report exclusive 1e-9
    sed -nE "s/$row/\4 \3/p" plain.txt | agrees_with_report inclusive 1e-9
    go tool pprof -top -lines -sample_index=CACHE-MISSES run.pb.gz | grep -E 'unit0.cc:[0-9]+'
}

@test "flamegraph.pl takes every folded stack" {
    require flamegraph.pl
    profile-hpc export "$RESULT" --format folded -o run.folded
    run -0 --separate-stderr flamegraph.pl run.folded
    assert_equal "${stderr:-}" ""
    assert_contains "${output//,/}" "all ($(awk '{ sum += $NF } END { printf "%.0f", sum }' run.folded) "
}

@test "Hatchet finds each function's cost" {
    require_module hatchet
    profile-hpc export "$RESULT" --format hpctoolkit -o database
    python_readers.py hatchet database | agrees_with_report exclusive 1e-9
}

@test "Pipit finds each function's time in the OTF2 archive" {
    require_module pipit
    profile-hpc export "$RESULT" --format otf2 -o archive
    python_readers.py pipit archive | agrees_with_report exclusive 1e-3
}

@test "all of HPCToolkit's own databases, the large ones too, survive import and export" {
    require_samples
    LARGE_SAMPLES=1 bats --filter "HPCToolkit's own" "$SOURCE/tests/exchange/exchange.bats"
}
