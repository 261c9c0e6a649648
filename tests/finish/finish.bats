#!/usr/bin/env bats
# offline
# finish, prof and pack, and reading a result that is not finished.
# shellcheck disable=SC2154
load ../helpers
load ../finish

setup_file() {
    compile launch/work.c
}

with_reference() {
    generate "$@" reference
    cp -a reference result
    profile-hpc finish reference 2>/dev/null
}

# Profiles a program that is built here from a source that holds a mark.
measure_own_program() {
    { cat "$SOURCE/tests/launch/programs/work.c" && echo "/* SECRET-MARK */"; } >"${1:-work.c}"
    touch -d '1 hour ago' "${1:-work.c}"
    cc -O2 -g -x c -o work "${1:-work.c}"
    profile-hpc run --measure-only -o result -- ./work first=0.1
}

source_count() {
    profile-hpc pack "$@" 2>&1 | sed -n 's/.*, \([0-9]*\) source file.*/\1/p'
}

@test "finish makes the database and a snapshot with one top folder, and then has nothing to do" {
    generate --nodes 2 "a result"
    run -0 --separate-stderr profile-hpc finish "a result/"
    assert_equal "$output" ""
    assert_contains "${stderr_lines[-2]}" "profile-hpc: 8 ranks, 2.8"
    [[ ${stderr_lines[-1]} =~ ^"profile-hpc: database 'a result'/   snapshot 'a result.zip' ("[0-9.]+\ [kM]"B, 4 source files)"$ ]]
    assert_equal "$(members "a result.zip" | sed 's|a result/||g')" \
        "database.phpc index.html manifest.json nodes/n1.phpc nodes/n2.phpc run sources.phpc structure.phpc summary.txt"
    assert_finished "a result"

    local before
    before=$(stat -c '%i %y' "a result"/* "a result.zip")
    (cd "a result" && profile-hpc finish .)
    profile-hpc finish "a result/manifest.json"
    assert_equal "$(stat -c '%i %y' "a result"/* "a result.zip")" "$before"
    assert_no_litter
}

@test "results follow the umask" {
    generate result
    (umask 077 && profile-hpc finish result)
    assert_equal "$(stat -c %a result/{database.phpc,manifest.json,index.html} result.zip | sort -u)" 600
}

@test "finish makes again whichever file is missing" {
    with_reference
    profile-hpc finish result
    for file in result/{database.phpc,manifest.json,summary.txt,index.html} result.zip; do
        rm "$file"
        profile-hpc finish result
        [[ -s $file ]]
    done
    assert_finished result
}

@test "finish survives SIGKILL at any time, and sweeps up after it" {
    with_reference --nodes 12 --contexts 20000
    for delay in 0.01 0.02 0.03 0.05 0.07 0.1 0.14 0.2 0.3; do
        rm -f result/database.phpc result/manifest.json result.zip
        timeout -s KILL "$delay" profile-hpc finish result || true
        [[ ! -e result/database.phpc ]] || cmp result/database.phpc reference/database.phpc
        [[ ! -e result.zip ]] || python3 -m zipfile -t result.zip
    done
    touch result/.writing-left result/nodes/.writing-left
    find . -name '.writing-*' -exec touch -d '1 hour ago' {} +
    profile-hpc finish result
    assert_finished result
    assert_no_litter
}

@test "four finishes can race" {
    with_reference --nodes 8
    local pids=()
    for _ in 1 2 3 4; do
        profile-hpc finish result &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    assert_finished result
    assert_no_litter
}

@test "Ctrl-C leaves no litter, and says how to go on" {
    generate --nodes 40 --ranks 8 --threads 8 --contexts 100000 result
    env --default-signal=INT profile-hpc finish -j 1 result 2>said &
    until compgen -G 'result/.writing-*' || [[ -e result.zip ]]; do :; done
    kill -INT $!
    local status=0
    wait $! || status=$?
    assert_equal "$status" 130
    assert_contains "$(<said)" "\`profile-hpc finish result\` goes on"
    assert_no_litter
    profile-hpc finish result
    assert_finished result
}

@test "a full disk costs nothing but a second finish" {
    unshare -rm true || skip "cannot mount a small file system"
    with_reference
    mkdir small
    # The disk fills at the sources, the database, the page and the archive in turn.
    # shellcheck disable=SC2016
    run -0 unshare -rm bash -c '
        mount -t tmpfs -o size=20M none small && cp -a result small/ && cd small || exit
        used=$(df --output=used -k . | tail -1)
        for spare in 0 40 $(($(du -k ../reference/database.phpc | cut -f1) + 20)) \
            $(($(du -ck ../reference/{*.phpc,index.html} | tail -1 | cut -f1) + 40)); do
            mount -o remount,size=$((used + spare))k . || exit
            profile-hpc finish result 2>&1 | grep "cannot write .*: No space left on device" || exit
            profile-hpc report result 2>/dev/null | grep "16 ranks" || exit
            [[ ! -e result.zip && -z $(find . -name ".writing-*") ]] || exit
        done
        mount -o remount,size=20M . && profile-hpc finish result && cp -a result result.zip ..'
    assert_finished result
}

@test "a node file that shows up late is waited for, or taken in later" {
    with_reference
    mv result/nodes/n[34].phpc .
    (sleep 0.3 && mv n3.phpc result/nodes/) &
    run -0 profile-hpc finish --epilog --nodes 4 result
    wait $!
    assert_contains "$output" "15 left no measurements."

    mv n4.phpc result/nodes/
    assert_equal "$(ask result .job.missing_ranks)" ""
    assert_finished result
}

@test "a damaged node file costs only its own ranks" {
    generate result
    truncate -s 2000 result/nodes/n2.phpc
    run -0 profile-hpc finish result
    assert_contains "$output" "a node is left out: nodes/n2.phpc is damaged"
    assert_contains "$output" "Ranks 4-7 left no measurements."
    assert_equal "$(stat -c %s result/nodes/n2.phpc)" 2000
}

@test "a node file that could not be read is tried again" {
    require_root
    with_reference
    chmod 600 result/nodes/n2.phpc
    run -0 as_user profile-hpc finish result
    assert_contains "$output" "Permission denied"
    profile-hpc finish result
    assert_finished result
}

@test "a database and its archive outlive a node file" {
    with_reference
    profile-hpc finish result
    cp result.zip first.zip
    : >result/nodes/n2.phpc
    run -1 profile-hpc finish result
    assert_contains "$output" "nodes/n2.phpc is gone or damaged"
    rm result/nodes/n2.phpc
    run -1 profile-hpc prof result
    profile-hpc finish result
    assert_finished result

    rm result/database.phpc
    run -1 profile-hpc finish result
    assert_contains "$output" "result.zip is kept"
    cmp result.zip first.zip
}

@test "an archive that a slower finish left is repaired" {
    with_reference
    mv result/nodes/n4.phpc .
    profile-hpc finish --epilog result
    cp result.zip slower.zip
    mv n4.phpc result/nodes/
    profile-hpc finish result
    cp slower.zip result.zip
    profile-hpc finish result
    assert_finished result
}

@test "a reading command finishes a result, or reads one that it cannot write" {
    with_reference
    cp -a result theirs
    assert_same_report result reference
    assert_finished result

    chmod -R a-w theirs
    chown -R "$TEST_USER" theirs
    mkdir -m 1777 tmp
    assert_equal "$(TMPDIR=$PWD/tmp as_user profile-hpc report theirs --view threads --ranks 3)" \
        "$(profile-hpc report reference --view threads --ranks 3)"
    assert_equal "$(find tmp theirs -name '*.json' -o -name 'profile-hpc-*')" ""
    chmod -R u+w theirs
}

@test "a running job is shown so far, and left alone" {
    profile-hpc run --export hpctoolkit -o result -- "$PROGRAMS/work" first=0.2 await=go second=0.2 3>&- &
    shows_first() { profile-hpc report result --view flat --format csv 2>/dev/null | grep -q first; }
    eventually shows_first
    run -0 profile-hpc report result --format json
    [[ ! -e result/manifest.json && ! -e result.zip ]]
    local by_hand
    by_hand=$(profile-hpc finish result 2>&1; echo *)
    touch go
    wait $!
    assert_contains "$output" "The run is still going"
    [[ $by_hand == *"still going"* && $by_hand != *-hpctoolkit* && -d result-hpctoolkit ]]
    assert_equal "$(jq -r .ending result/manifest.json)" ""
    assert_contains "$(profile-hpc report result --view flat --format csv)" second
}

@test "a file in the archive's place is not replaced" {
    generate result
    echo mine >result.zip
    run -1 profile-hpc finish result
    assert_contains "$output" "result.zip is in the way"
    assert_contains "$output" "database result/"
    assert_equal "$(<result.zip)" mine
}

@test "what cannot be read is reported as such, and is not replaced" {
    generate result
    profile-hpc finish result
    mkdir own
    mv result result.zip own
    chown -R "$TEST_USER" own
    local file before
    for file in result.zip result/database.phpc; do
        before=$(stat -c %i "own/$file")
        chmod 0 "own/$file"
        run -1 as_user profile-hpc finish own/result
        assert_contains "$output" "own/$file: Permission denied"
        assert_equal "$(stat -c %i "own/$file")" "$before"
        chmod 600 "own/$file"
    done

    chmod 0 own/result/database.phpc
    run -1 as_user profile-hpc prof own/result
    assert_contains "$output" "database.phpc: Permission denied"

    rm -f own/result/database.phpc
    chmod 0 own/result/nodes
    run -1 as_user profile-hpc finish own/result
    chmod 700 own/result/nodes
    assert_contains "$output" "own/result/nodes: Permission denied"
}

@test "a link in a result does not lead other files into the archive" {
    generate result
    echo private >secret
    ln -sf ../secret result/run
    run -1 profile-hpc finish result
    assert_contains "$output" "result/run is a link"
    [[ ! -e result.zip ]]
}

@test "sources and names outlive the files that they came from" {
    measure_own_program
    run -0 profile-hpc finish result
    [[ $output != *newer* ]]
    rm work work.c
    profile-hpc prof result
    assert_equal "$(source_count result)" 1
    assert_contains "$(profile-hpc report result.zip --view flat)" "work.c"
}

@test "a source that is newer than its binary gets a warning" {
    measure_own_program
    touch -d '+1 minute' work.c
    run -0 profile-hpc finish result
    assert_contains "$output" "work.c is newer than its binary"
}

@test "only what looks like source is copied" {
    measure_own_program id_rsa
    profile-hpc prof result
    assert_equal "$(source_count result)" 0

    for make in 'ln -s id_rsa work.c' 'mkfifo work.c' 'truncate -s 9M work.c' "printf 'a\0' >work.c"; do
        rm -rf result result.zip work.c
        measure_own_program
        rm work.c
        eval "$make"
        profile-hpc prof result
        assert_equal "$(source_count result)" 0
    done
}

@test "one user's sources are not copied into another's result" {
    require_root
    measure_own_program
    chown -R "$TEST_USER" result
    profile-hpc report result
    [[ ! -e result/manifest.json ]]
    profile-hpc finish result
    [[ ! -e result/sources.phpc ]]
}

@test "pack --no-sources leaves no source text in the archive" {
    measure_own_program
    profile-hpc finish result
    local with
    with=$(stat -c %s result/index.html)
    assert_equal "$(source_count --no-sources result)" 0
    python3 -m zipfile -e result.zip unpacked
    [[ ! -e unpacked/result/sources.phpc ]]
    (($(stat -c %s unpacked/result/index.html) < with))
    run -1 grep -r SECRET-MARK unpacked

    profile-hpc prof result
    profile-hpc finish result
    [[ $(members result.zip) != *sources.phpc* ]]
}

@test "pack --cache-binaries allows analysis afresh elsewhere" {
    measure_own_program
    profile-hpc prof result
    profile-hpc pack --cache-binaries result
    rm -rf work result/binaries
    profile-hpc prof result
    profile-hpc finish result
    python3 -m zipfile -e result.zip elsewhere
    rm -rf work result elsewhere/result/structure.phpc
    run -0 profile-hpc prof elsewhere/result
    assert_contains "$(profile-hpc report elsewhere/result --view flat --format csv)" "first"
}

@test "prof -S takes a structure for a binary that is gone" {
    measure_own_program
    profile-hpc struct -o work.structure work
    rm -rf work result/binaries
    run -0 profile-hpc prof -S work.structure result
    [[ $output != *work* ]]
    assert_contains "$(profile-hpc report result --view flat --format csv)" "first"
}

@test "a site's ban on copies binds finish and pack" {
    measure_own_program
    cp -a result before
    profile-hpc finish before
    install_with "allow-copies = no"
    profile-hpc finish result
    [[ ! -e result/sources.phpc ]]
    assert_equal "$(source_count before)" 0
    run -1 profile-hpc pack --cache-binaries result
    assert_contains "$output" "this site forbids"
    profile-hpc export before --format hpctoolkit -o exported
    run -1 grep -r SECRET-MARK exported
}

@test "a program whose name begins as an MPI library's does is not MPI" {
    cp "$PROGRAMS/work" mca_sim
    run -0 profile-hpc run ./mca_sim first=0.1
    [[ $output != *MPI* ]]
}

@test "the setting export makes finish export too" {
    run -0 profile-hpc run --export hpctoolkit -o result -- "$PROGRAMS/work" first=0.1
    assert_contains "$output" "HPCToolkit database result-hpctoolkit/"
    [[ -s result-hpctoolkit/meta.db ]]
    profile-hpc finish result
}

@test "outside Slurm, an epilog leaves large work to the user" {
    generate result
    truncate -s 1G result/nodes/n5.phpc
    run -0 profile-hpc finish --epilog result
    assert_contains "$output" "run \`profile-hpc finish result\`"
    [[ ! -e result/database.phpc ]]
}

@test "small files with very many call paths are large work too" {
    generate --nodes 1 --contexts 200000 result
    touch result/nodes/n{2..4000}.phpc # which are judged by the first
    run -0 profile-hpc finish --epilog result
    assert_contains "$output" "too many to reduce here"
}

@test "what is no result gets a clear error" {
    mkdir -p empty/nodes other
    run -1 profile-hpc finish empty
    assert_contains "$output" "empty holds no measurements"
    run -1 profile-hpc prof other
    assert_contains "$output" "other is not a result"
    generate result
    run -1 profile-hpc pack result
    assert_contains "$output" "result is not finished"
    run -1 profile-hpc finish --reduce=there result
    assert_contains "$output" "there"
    profile-hpc finish result
    run -1 profile-hpc finish result.zip
    assert_contains "$output" "is an archive"
}
