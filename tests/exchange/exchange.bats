#!/usr/bin/env bats
# offline
# export and import. tests/slow/readers.bats has the readers that are too heavy for here.
load ../helpers

PATH=$SOURCE/tests/exchange:$PATH
export PYTHONDONTWRITEBYTECODE=1 LC_ALL=C.UTF-8
RESULT=$BATS_FILE_TMPDIR/scratch/run
DATABASE=$RESULT-hpctoolkit

setup_file() {
    enter_scratch
    generate --nodes 2 --ranks 2 --threads 2 --contexts 400 --samples 150 \
        --metrics 3 --trace --cyclic run
    profile-hpc finish run
    profile-hpc export run --format hpctoolkit
}

# Fails also if both are empty.
assert_same() {
    [[ -s $1 ]] && diff "$1" "$2"
}

folded_total() {
    profile-hpc export "$@" --format folded -o - | awk '{ sum += $NF } END { printf "%.0f", sum }'
}

# patch_bytes FILE OLD NEW: two texts of one length, with Perl's escapes.
patch_bytes() {
    perl -0777 -pi -e "s/$2/$3/ or die" "$1"
}

@test "the HPCToolkit export keeps the format and every reader's rules" {
    check_database.py --strict "$DATABASE"
    run check_database.py --json "$DATABASE"
    assert_equal "$(jq -c '[.contexts[].kind] | unique' <<<"$output")" \
        '["entry","function","inline","line","loop"]'
    assert_equal "$(jq '.totals | length' <<<"$output")" 3
    assert_equal "$(jq '[.profiles[].trace_samples | select(. >= 150)] | length' <<<"$output")" 8
    assert_equal "$(find "$DATABASE/src" -name '*.cc' -size +0 | wc -l)" 1
}

@test "the checker notices a broken rule" {
    cp -r "$DATABASE" broken
    patch_bytes broken/meta.db '\0main\0' '\0m\303\244n\0'
    run -1 check_database.py --strict broken
    assert_contains "$output" "not all ASCII"
    cp "$DATABASE/meta.db" broken
    sed -i '/custom:/d' broken/metrics/default.yaml
    run -1 check_database.py --strict broken
    assert_contains "$output" "custom, then standard"
}

@test "the report, folded stacks and the HPCToolkit export give each call path the same cost" {
    profile-hpc export "$RESULT" --format folded -o - | sort >stacks
    describe.py stacks "$DATABASE" 'CPUTIME (sec)' >hpctoolkit
    assert_same stacks hpctoolkit
    profile-hpc report "$RESULT" --view top-down --format json | jq -r '
        [.rows[] | select(.kind == "function" or .kind == "inline") | select(.exclusive > 0)]
        | group_by(.path)[] | "\(.[0].path) \(map(.exclusive) | add * 1e6 | round)"' | sort >reported
    awk '{ $NF = sprintf("%.0f", $NF / 1000) } 1' stacks | sort >rounded
    assert_same reported rounded
}

@test "an export is the same from the archive, and on any number of threads" {
    profile-hpc export "$RESULT.zip" --format hpctoolkit -j 1 -o one
    profile-hpc export "$RESULT/" --format HPCToolkit -j 5 -o five/
    diff -r one five
}

@test "Perfetto's slices are the samples of the trace" {
    profile-hpc export "$RESULT" --format perfetto -o run.json
    describe.py times "$DATABASE" >hpctoolkit
    describe.py times run.json >perfetto
    assert_same hpctoolkit perfetto
}

@test "OTF2's own readers find the system tree and the same slices" {
    require otf2-print
    pkg-config --exists 'otf2 >= 3.0' || skip "OTF2 3 is not installed"
    profile-hpc export "$RESULT" --format otf2 -o archive
    otf2-print -Werror --silent archive/traces.otf2
    run otf2-print -G archive/traces.otf2
    grep -E '^LOCATION_GROUP .*"rank 3".*PROCESS.*"node::n2"' <<<"$output"
    grep -E '^REGION .*Name: "MPI_[A-Z][a-z]+".*Paradigm: MPI' <<<"$output"
    describe.py times "$DATABASE" >hpctoolkit
    describe.py times archive/traces.otf2 >otf2
    assert_same hpctoolkit otf2
}

@test "--ranks, --threads and --metric choose what the report would" {
    local part=(--ranks 1-2 --threads 0 --metric "$(jq -r '.events[1].name' "$RESULT/manifest.json")")
    assert_equal "$(folded_total "$RESULT" "${part[@]}")" "$(
        profile-hpc report "$RESULT" "${part[@]}" --view flat --format json |
            jq '[.rows[].exclusive] | add'
    )"
    profile-hpc export "$RESULT" --format perfetto "${part[@]}" -o part.json
    assert_equal "$(describe.py times part.json | cut -d' ' -f1,2 | uniq | xargs)" "1 0 2 0"
}

@test "an export replaces nothing, and a failed one leaves nothing" {
    echo mine >taken
    run -1 profile-hpc export "$RESULT" --format pprof -o taken
    assert_contains "$output" "taken exists"
    assert_equal "$(cat taken)" mine
    run -1 profile-hpc export "$RESULT" --format hpctoolkit -o "$RESULT"
    run -2 profile-hpc export "$RESULT" --format prefetto
    assert_contains "$output" "the nearest is 'perfetto'"
    for format in hpctoolkit pprof folded perfetto otf2; do
        # libotf2 does not free a writer whose file it could not write.
        [[ $format != otf2 ]] || local -x LSAN_OPTIONS=detect_leaks=0
        run -1 bash -c 'trap "" XFSZ; ulimit -f 1; exec "$@"' - \
            profile-hpc export "$RESULT" --format "$format" -o small
        assert_equal "${#lines[@]}" 1
    done
    assert_equal "$(ls -A)" taken
}

# interrupt ARGUMENT...: profile-hpc must try its first write again and again, until Ctrl-C comes.
interrupt() {
    env --default-signal=INT strace -D -o /dev/null -e inject=write:error=EINTR profile-hpc "$@" 3>&- &
    eventually compgen -G '.writing-*'
    kill -INT $!
    local status=0
    wait $! || status=$?
    assert_equal "$status" 130
    assert_equal "$(find . -name '.writing-*')" ""
}

@test "Ctrl-C leaves nothing of an export or an import" {
    strace -o /dev/null true || skip "strace does not work here"
    interrupt export "$RESULT" --format pprof
    interrupt import "$DATABASE" -o back
    cp -a "$RESULT" "$RESULT.zip" .
    echo 'export = hpctoolkit' >profile-hpc.conf
    XDG_CONFIG_HOME=$PWD interrupt finish run
}

@test "an export comes back through import with its values, traces and sources" {
    profile-hpc import "$DATABASE/meta.db" -o back
    profile-hpc export back.zip --format hpctoolkit -o again
    for what in values samples; do
        describe.py "$what" "$DATABASE" >before
        describe.py "$what" again >after
        assert_same before after
    done
    diff -r "$DATABASE/src" again/src
    run -1 profile-hpc import "$DATABASE" -o back
    assert_contains "$output" "back exists"
}

@test "amounts that are not whole numbers survive an import" {
    cp -r "$DATABASE" fractions
    patch_bytes fractions/meta.db 'CPUTIME \(sec\)' 'OCCUPANCY (x)'
    profile-hpc import fractions -o back
    run profile-hpc report back --format json
    assert_near "$(jq '.events[] | select(.name == "OCCUPANCY (x)").total' <<<"$output")" \
        "$(folded_total "$RESULT")e-9" 0.0001
    assert_near "$(folded_total back --metric 'OCCUPANCY (x)')" "$(folded_total "$RESULT")" 0.0001
}

@test "odd names stay names in every format" {
    cp -r "$DATABASE" odd
    patch_bytes odd/meta.db '\0__libc_start_main\0' '\0a;b"\\\n\033\303\244\377 <c>, 1\0'
    patch_bytes odd/meta.db 'CPUTIME \(sec\)' "it's: #*&[{}]"
    patch_bytes odd/meta.db '\0src\/opt\/hydra\/' '\0src\/..\/..\/..\/.'
    profile-hpc import odd -o back
    profile-hpc export back --format hpctoolkit -o again
    check_database.py --strict again
    profile-hpc export back --format perfetto -o - | jq -e 'any(.traceEvents[]; .name | startswith("a;b\"\\\n"))'
    profile-hpc export back --format folded -o - >stacks
    grep -q '^main thread;a:b"\\??ä' stacks
    run -1 grep -v ' [0-9]*$' stacks
}

@test "an import copies no file from outside the database" {
    cp -r "$DATABASE" linked
    echo 'int secret;' >private.cc
    ln -sf "$PWD/private.cc" "$(find linked/src -name '*.cc')"
    run -0 profile-hpc import linked -o back
    assert_contains "$output" "0 source files"
}

@test "what cannot be imported is named for what it is" {
    refused() {
        run -1 profile-hpc import "$1" -o out
        assert_contains "$output" "$2"
    }
    mkdir old measured empty
    touch old/experiment.xml measured/app-000000-000-a8c0-1-0.hpcrun
    refused old "old experiment.xml format"
    refused measured "hpcrun's measurements"
    refused empty "has no meta.db"
    refused missing "No such file"
    refused "$RESULT" "a result of profile-hpc already"
    cp -r "$DATABASE" cut
    truncate -s -9 cut/profile.db
    refused cut "cut/profile.db is damaged: it is cut short"
    patch_bytes cut/meta.db 'meta\x04' 'meta\x05'
    refused cut "version 5"
    [[ ! -e out ]]
}

@test "HPCToolkit's own databases keep their values and traces through import and export" {
    require_samples
    for sample in "$HPCTOOLKIT_SAMPLES"/*/meta.db; do
        sample=${sample%/*}
        [[ ${LARGE_SAMPLES:-} ]] || (($(stat -c %s "$sample/profile.db") < 1000000)) || continue
        rm -rf back back.zip again
        profile-hpc import "$sample" -o back
        profile-hpc report back.zip >/dev/null
        profile-hpc export back --format hpctoolkit -o again
        check_database.py --strict again
        { describe.py values "$sample" && describe.py samples "$sample"; } >before
        { describe.py values again && describe.py samples again; } >after
        assert_same before after
    done
}
