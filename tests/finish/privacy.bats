#!/usr/bin/env bats
# Who can read a result, and what it holds of the command line.
# shellcheck disable=SC2154,SC2016
load ../helpers

# The group of the project, and three users besides the one who profiles. No account needs to exist.
PROJECT=4100
member() { setpriv --reuid=4101 --regid=4101 --groups=$PROJECT "$@"; }
outsider() { setpriv --reuid=4102 --regid=4102 --clear-groups "$@"; }
owner() { HOME=$PWD setpriv --reuid=4103 --regid=4103 --groups=$PROJECT "$@"; }
# In the owner's own group, and not in the project's.
colleague() { setpriv --reuid=4104 --regid=4103 --clear-groups "$@"; }

setup() {
    require_root
    enter_scratch
    mkdir -p top/src top/bin
    cp "$SOURCE/tests/launch/programs/work.c" top/src
    cc -O2 -g -o top/bin/app "$PWD/top/src/work.c"
    chown -R 4103:4103 top
}

# profile RESULT [OPTION]...
profile() {
    owner profile-hpc run -o "$1" "${@:2}" top/bin/app first=0.1 2>"$1.log"
}

# assert_readers "USER..." PATH...: of the three others, exactly these can read each file there.
assert_readers() {
    local user file files=() links
    links=$(mktemp -d -p .)
    chmod 755 "$links"
    ls -d "${@:2}" >/dev/null
    mapfile -t files < <(find "${@:2}" -type f)
    # A link shows what a file's own mode allows, without the directories above it.
    for file in "${!files[@]}"; do ln "${files[file]}" "$links/$file"; done
    mapfile -t files < <(find "$links" -type f && find "${@:2}" -maxdepth 0 -type d)
    for user in colleague member outsider; do
        local expected=0
        [[ $1 != *$user* ]] || expected=${#files[@]}
        assert_equal "$user reads $($user find "${files[@]}" -maxdepth 0 -readable | wc -l)" \
            "$user reads $expected" || fail "$(ls -lRn "${@:2}")" || return
    done
}
ALL="colleague member outsider"

@test "a result of files that everyone can read follows the umask, and so does all that is made of it" {
    umask 002
    profile r --cache-binaries
    owner profile-hpc export r --format hpctoolkit -o exported
    owner profile-hpc import exported -o imported
    owner sh -c 'profile-hpc diff r r.zip --format html >page'
    assert_equal "$(find r r.zip exported imported imported.zip page -printf '%m\n' | sort -u | xargs)" "664 775"
}

@test "a private source, binary or directory above either makes all of the result private" {
    local private number=0
    for private in top/src/work.c top/src top/bin/app top/bin top; do
        chmod go= $private
        profile r$((++number))
        assert_readers "" r$number r$number.zip
        assert_contains "$(owner profile-hpc report r$number.zip --view source --file work.c)" volatile
        chmod go=rX $private
    done
    assert_equal "$(zipinfo r1.zip | grep '^-' | cut -c 1-10 | sort -u)" -rw-------
}

@test "a link is judged by where it leads, and a separate debug file counts" {
    mv top/src top/hidden
    ln -s hidden top/src
    chmod 700 top/hidden
    profile linked
    assert_readers "" linked linked.zip
    profile bare --no-copy-sources
    assert_readers "$ALL" bare bare.zip

    objcopy --only-keep-debug top/bin/app top/bin/app.debug
    objcopy --strip-debug --add-gnu-debuglink=top/bin/app.debug top/bin/app
    install -m 600 -o 4103 top/bin/app.debug debug && mv debug top/bin/app.debug
    profile split --no-copy-sources
    assert_readers "" split split.zip

    (cd top/src && cc -O2 -g -gsplit-dwarf -c work.c && chown 4103 work.dwo && cc -o ../bin/app work.o)
    profile dwo --no-copy-sources
    assert_readers "" dwo dwo.zip
}

@test "a group that can read everything can read the result, and no other group" {
    chgrp $PROJECT top
    chmod 750 top
    profile shared
    assert_readers member shared shared.zip
    assert_contains "$(member profile-hpc report shared --view source --file work.c)" volatile
    (umask 027 && profile masked)
    assert_readers "" masked masked.zip
    chmod 640 top/src/work.c
    profile two_groups
    assert_readers "" two_groups two_groups.zip
    chmod 755 top
    profile own_group
    assert_readers colleague own_group own_group.zip
}

@test "a group that is shut out, or that the user is not in, gets nothing" {
    chgrp $PROJECT top/src/work.c
    chmod 604 top/src/work.c
    profile denied
    assert_readers "" denied denied.zip
    chgrp 4102 top/src/work.c
    chmod 640 top/src/work.c
    profile foreign
    assert_readers "" foreign foreign.zip
}

@test "ACLs count, on the originals and on the directory of the result" {
    require setfacl
    setfacl -m u:4102:- top/src || skip "this file system has no ACLs"
    profile denied
    assert_readers "" denied denied.zip
    setfacl -b top/src

    # The mode now shows the ACL's mask where the group's bits were.
    chmod 600 top/src/work.c
    setfacl -m g:$PROJECT:r top/src/work.c
    profile granted
    assert_readers member granted granted.zip

    install -d -o 4103 inheriting
    setfacl -d -m u:4102:rX inheriting
    profile inheriting/r
    assert_readers member inheriting/r inheriting/r.zip
}

@test "a directory's default ACL still shares a result with those who can read the originals" {
    require setfacl
    install -d -o 4103 team
    setfacl -d -m u:4102:rX,g:$PROJECT:rX,g::-,o::- team || skip "this file system has no ACLs"
    profile team/public
    assert_readers "member outsider" team/public team/public.zip
    chmod 700 top
    setfacl -m u:4102:x top
    profile team/named
    assert_readers outsider team/named team/named.zip
}

@test "an export of an unfinished result is judged by its originals too" {
    profile r --measure-only
    chmod a-w r
    owner profile-hpc export r --format folded -o public
    assert_readers "$ALL" public
    chmod 700 top/bin
    owner profile-hpc export r --format folded -o private
    assert_readers "" private
    assert_contains "$(<private)" first
    [[ ! -e r/database.phpc && $(outsider profile-hpc export r --format folded -o -) != *first* ]]
}

@test "a private result stays so when it is made again, even if its originals are gone" {
    chmod 600 top/src/work.c
    profile r
    rm -r top r.zip r/{database.phpc,manifest.json,index.html}
    chmod 755 r
    owner profile-hpc finish r
    assert_readers "" r r.zip
    chmod 755 r
    rm r.zip
    owner profile-hpc pack r
    assert_readers "" r.zip r/index.html
}

@test "the program's own output in the result's directory stays as readable as it was" {
    chmod 700 top
    owner profile-hpc run -o r top/bin/app first=0.1 touch=r/output
    outsider cat r/output.*
    assert_readers "" r/{run,nodes,*.phpc,manifest.json,summary.txt,index.html} r.zip
}

@test "its owner can share a private result" {
    chmod 700 top
    profile r
    chmod -R a+rX r r.zip
    assert_contains "$(outsider profile-hpc report r.zip --view source --file work.c)" volatile
    owner profile-hpc export r --format folded -o stacks
    assert_readers "$ALL" stacks
}

@test "exports, pages, imports and structures are as private as what they are made of" {
    profile open
    chmod 700 top
    profile r
    local format
    for format in hpctoolkit pprof folded perfetto; do
        owner profile-hpc export r --format $format -o $format
    done
    owner profile-hpc export r.zip --format folded -o from_zip
    owner sh -c 'profile-hpc export r --format folded -o - >redirected
        profile-hpc diff open r --format html >page'
    owner profile-hpc import hpctoolkit -o imported
    owner profile-hpc struct top/bin/app -o of_binary
    owner profile-hpc struct r -o of_result
    assert_readers "" hpctoolkit pprof folded perfetto from_zip redirected page imported{,.zip} of_{binary,result}

    owner profile-hpc pack open --cache-binaries
    assert_readers "" open.zip
    assert_readers "$ALL" open
    owner profile-hpc prof open -S of_binary
    assert_readers "" open
}

@test "no file with names or text is open to others even while it is written" {
    require strace
    chmod 700 top
    profile r --measure-only
    owner strace -f -o calls -e trace=open,openat,creat profile-hpc finish r
    run -0 grep O_CREAT calls
    assert_at_least "${#lines[@]}" 7
    assert_equal "$(grep -v ', 0600' <<<"$output")" ""
}

@test "an upload is private, since nothing tells who could read what is in it" {
    require curl
    profile r
    mkdir catalogue
    profile-hpc view --no-browser --port 0 catalogue >served 2>&1 3>&- </dev/null &
    local server=$!
    eventually grep -q http:// served
    run curl -sS --noproxy '*' --fail -T r.zip "$(grep -o 'http://.*' served)upload?name=up.zip"
    kill $server
    assert_readers "" catalogue/up.zip
}

@test "secrets reach the program, and no file" {
    mkdir local
    run -0 profile-hpc run --local-dir "$PWD/local" -o r env API_KEY=s3cret1 sh -c \
        'echo "$API_KEY" "$@"; : --password s3cret2; grep -rla "s3cre[t]" local; grep -rla keyframes local' \
        sh --token=s3cret3 https://me:s3cret4@host/ --keyframes=3 --max-tokens 100
    assert_equal "${lines[0]}" "s3cret1 --token=s3cret3 https://me:s3cret4@host/ --keyframes=3 --max-tokens 100"
    assert_equal "$(grep -c ^local/ <<<"$output")" 1
    local command
    command=$(jq -r .command r/manifest.json)
    assert_contains "$command" "'API_KEY=***' sh -c"
    assert_contains "$command" "'--token=***' 'https://me:***@host/' --keyframes=3 --max-tokens 100"
    [[ $command != *s3cret* ]]
}
