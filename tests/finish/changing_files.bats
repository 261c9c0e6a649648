#!/usr/bin/env bats
# A file that is replaced or cut short while it is read gives an error or the new data.
# shellcheck disable=SC2154
load ../helpers

setup_file() {
    compile finish/change_when_mapped.c -shared -fPIC
    compile launch/work.c
}

setup() {
    enter_scratch
    unset DISPLAY WAYLAND_DISPLAY SSH_CONNECTION
    require curl jq
    generate --nodes 2 old
    generate --nodes 3 new
    profile-hpc finish old 2>/dev/null
    profile-hpc finish new 2>/dev/null
}

teardown() {
    touch release
    [[ -z ${server-} ]] || { kill "$server" && wait "$server"; } || true
}

# changing FILE ARGUMENT...: runs profile-hpc, and cuts FILE short as soon as that has mapped it.
changing() {
    local status=0
    rm -f changed
    CHANGED_FILE=$1 LD_PRELOAD=$PROGRAMS/change_when_mapped profile-hpc "${@:2}" || status=$?
    [[ -e changed ]] || status=99
    return $status
}

# refuses FILE ARGUMENT...: with the cause, and nothing else. FILE is then put back.
refuses() {
    cp -p "$1" saved
    run -1 --separate-stderr changing "$@"
    assert_equal "$output" ""
    assert_contains "$stderr" "${1##*/} was changed or cut short while it was read"
    cp -p saved "$1"
}

serve() {
    profile-hpc view --port 0 "$1" >served 2>&1 3>&- </dev/null &
    server=$!
    eventually grep -q http:// served
    address=$(grep -o 'http://.*' served)
}

answer() {
    curl -sS --noproxy '*' --fail-with-body --compressed --max-time 30 "${address}answer?$1" "${@:2}"
}

@test "report, diff and export refuse a result that changes under them, and leave nothing" {
    local nodes=(old/nodes/*)
    refuses old.zip report old.zip
    NEW_CONTENT=new.zip refuses old.zip report old.zip --format csv
    NEW_CONTENT=new/database.phpc refuses old/database.phpc report old
    refuses old/manifest.json report old
    refuses "${nodes[1]}" report old --view timeline
    refuses old.zip diff old.zip new.zip --format html
    refuses "${nodes[1]}" export old --format hpctoolkit -o out
    refuses old/sources.phpc export old --format hpctoolkit -o out
    assert_equal "$(find . -name 'out*')" ""
}

@test "import, prof and pack publish nothing that was made of a changing file" {
    profile-hpc export old --format hpctoolkit -o exported
    refuses exported/meta.db import exported -o out
    refuses exported/profile.db import exported -o out
    assert_equal "$(find . -name 'out*')" ""
    local nodes=(old/nodes/*) before
    before=$(ls -iA old old.zip)
    refuses "${nodes[1]}" prof old
    refuses old/structure.phpc prof old
    refuses old/database.phpc pack old
    assert_equal "$(ls -iA old old.zip)" "$before"
}

@test "struct refuses a binary or a debug file that changes under it" {
    cp "$PROGRAMS/work" app
    refuses app struct app -o out
    objcopy --only-keep-debug app app.debug
    objcopy --strip-debug --add-gnu-debuglink=app.debug app
    refuses app.debug struct app -o out
    cc -O2 -g -gsplit-dwarf -c "$SOURCE/tests/launch/programs/work.c"
    cc -o app work.o
    refuses work.dwo struct app -o out
    # The second mapping of each is libdw's own.
    SKIPPED_MAPPINGS=1 refuses work.dwo struct app -o out
    SKIPPED_MAPPINGS=1 refuses app struct app -o out
    [[ ! -e out ]]
}

@test "finish starts again if a binary is rebuilt under it, and says what became of it" {
    cp "$PROGRAMS/work" app
    profile-hpc run --measure-only -o result ./app first=0.2
    NEW_CONTENT=$(type -P sleep) run -0 changing app finish result
    assert_contains "$output" "/app: it has changed since the run"
}

@test "the server answers with the new data after a zip is copied or moved over its own" {
    cp old.zip live.zip
    serve live.zip
    local of_old of_new
    of_old=$(answer view=ranks -D old.headers | jq -c '.[].rows')
    cp new.zip live.zip
    of_new=$(answer view=ranks -D new.headers | jq -c '.[].rows')
    [[ $of_new != "$of_old" ]]
    [[ $(grep Result-Version old.headers) != "$(grep Result-Version new.headers)" ]]
    assert_equal "$(answer view=about | jq -r '.run | .rows[0][.columns | map(.name) | index("ranks")]')" \
        "$(jq .ranks new/manifest.json)"

    truncate -s 1000 live.zip
    run -22 answer view=timeline
    assert_contains "$output" "live.zip is damaged: it is cut short"
    cp old.zip moved.zip
    mv moved.zip live.zip
    assert_equal "$(answer view=ranks | jq -c '.[].rows')" "$of_old"
    cp new.zip moved.zip
    mv moved.zip live.zip
    assert_equal "$(answer view=ranks | jq -c '.[].rows')" "$of_new"
}

@test "while a zip is overwritten again and again, each answer is one of the two or an error" {
    cp old.zip live.zip
    serve live.zip
    answer view=timeline >of_old
    cp new.zip live.zip
    answer view=timeline >of_new
    local askers=() asker file
    for asker in 1 2 3; do
        for file in "answer.$asker."{1..15}; do
            answer view=timeline -o "$file" 2>/dev/null || true
        done &
        askers+=($!)
    done
    while [[ ! -e answer.1.15 ]] && kill -0 "${askers[0]}"; do
        cp old.zip live.zip && sleep 0.02 && cp new.zip live.zip && sleep 0.02
    done
    wait "${askers[@]}"
    for file in answer.{1..3}.{1..15}; do
        cmp -s "$file" of_old || cmp -s "$file" of_new ||
            grep -Eq '/live.zip (was changed|was replaced|is damaged|is neither)' "$file" ||
            fail "$(head -c 300 "$file")"
    done
    answer view=timeline | cmp - of_new
}

@test "the server answers for one result while another is still being opened" {
    generate --nodes 1 slow
    local nodes=(slow/nodes/*)
    ONLY_AWAIT=release CHANGED_FILE=${nodes[0]} LD_PRELOAD=$PROGRAMS/change_when_mapped serve .
    answer 'view=about&result=slow' -o of_slow 3>&- &
    local asker=$!
    eventually test -e changed
    answer 'view=about&result=old' -o of_old
    [[ ! -e of_slow ]]
    touch release
    wait "$asker"
    grep -q hydra of_old
    grep -q hydra of_slow
}
