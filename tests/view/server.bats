#!/usr/bin/env bats
# Who can reach `view`, and what it serves: on a port, on a socket, and through a real sshd.
# shellcheck disable=SC2154
load ../helpers

setup() {
    enter_scratch
    unset DISPLAY WAYLAND_DISPLAY SSH_CONNECTION
    started=()
    require curl jq
    generate --nodes 1 result
    profile-hpc finish result 2>/dev/null
}

teardown() {
    ((${#started[@]})) || return 0
    kill "${started[@]}" 2>/dev/null || true
    wait "${started[@]}" || true
}

# start LOG COMMAND...: in the background, until the test ends.
start() {
    "${@:2}" >"$1" 2>&1 3>&- </dev/null &
    started+=($!)
}

# serve COMMAND...: sets `address` to the one that it prints, and `server` to its process.
serve() {
    start served "$@"
    server=$!
    eventually grep -q http:// served
    address=$(grep -o 'http://.*' served)
}

# status_of [OPTION]... ADDRESS
status_of() {
    curl -s --noproxy '*' --path-as-is -o body -w '%{http_code}' "$@"
}

# answer QUERY FILTER
answer() {
    curl -sS --noproxy '*' --fail-with-body --compressed "${address}answer?$1" | jq -r "$2"
}

answers() {
    [[ $(answer view=about '.run.rows[0][0]' 2>/dev/null) == hydra ]]
}

# An sshd on loopback at which $TEST_USER and daemon have a shell, in a mount namespace of its own.
# Sets `ssh` to the command that logs in there.
start_sshd() {
    require_root
    require ssh /usr/sbin/sshd
    ssh_port=$((20000 + RANDOM % 10000)) # below those that the kernel gives to connections
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f key
    awk -F: -v OFS=: -v user="$TEST_USER" -v home="$PWD" \
        '$1 == user || $1 == "daemon" { $6 = home; $7 = "/bin/sh" } 1' /etc/passwd >passwd
    echo "PATH=$PREFIX/bin:\$PATH; echo Welcome to the cluster" >.profile
    printf '%s\n' "ListenAddress 127.0.0.1:$ssh_port" "HostKey $PWD/host_key" "PidFile none" \
        "AuthorizedKeysFile $PWD/key.pub" "StrictModes no" "UsePAM no" >sshd_config
    printf '%s\n' "Host *" "HostName 127.0.0.1" "Port $ssh_port" "User $TEST_USER" "BatchMode yes" \
        "IdentityFile $PWD/key" "UserKnownHostsFile $PWD/known" "StrictHostKeyChecking no" \
        "LogLevel INFO" >ssh_config
    # shellcheck disable=SC2016
    start sshd.log unshare --mount sh -c 'mount --bind passwd /etc/passwd && mount -t tmpfs run /run &&
        mkdir /run/sshd && exec /usr/sbin/sshd -D -e -f "$PWD/sshd_config"'
    eventually grep -q listening sshd.log
    ssh=(ssh -F "$PWD/ssh_config")
}

@test "a port is on loopback, needs the token, and lets nothing be cached" {
    serve profile-hpc view --port 0 result.zip
    answers
    local root=${address%/*/} port=${address#*1:}
    assert_equal "$(ss -Hltn "sport = ${port%%/*}" | awk '{ print $4 }')" "${root#http://}"
    for path in / /answer?view=about "/$(printf %032d 0)/"; do
        assert_equal "$(status_of "$root$path")" 403
    done
    assert_equal "$(status_of -D headers "${address}answer?view=flat")" 200
    grep -qi 'cache-control: no-store' headers
    assert_equal "$(status_of "${address}../result/manifest.json")" 404
    assert_equal "$(status_of -T result.zip "${address}upload?name=new.zip")" 404
}

@test "a browser is started with an address that works once" {
    mkdir bin
    # shellcheck disable=SC2016
    printf '#!/bin/sh\necho "$1" >opened\n' >bin/xdg-open
    chmod +x bin/xdg-open
    DISPLAY=:0 PATH=$PWD/bin:$PATH serve profile-hpc view result
    eventually test -s opened
    assert_equal "$(status_of -w '%{redirect_url}' "$(<opened)")" "$address"
    assert_equal "$(status_of "$(<opened)")" 403
}

@test "a catalogue lists what is beneath it, and serves nothing else" {
    mkdir -p top/deep/er top/linked
    cp -a result top/deep/er/run1
    cp result.zip top/deep/er/run1.zip
    cp result.zip top/run2.zip
    echo nothing >top/other.zip
    ln -s ../result top/link
    ln -s ../result.zip top/link.zip
    ln -s "$PWD"/result/* top/linked/
    serve profile-hpc view --port 0 top
    assert_equal "$(answer "" '[.rows.rows[] | select(.[1] == "hydra")[0]] | sort | join(" ")')" \
        "deep/er/run1 run2.zip"
    assert_equal "$(answer 'view=ranks&result=deep/er/run1' '.rows.rows | length')" 4
    for name in ../result "$PWD/result" link link.zip linked deep/../../result.zip other.zip; do
        assert_equal "$(status_of "${address}answer?view=about&result=$name")" 400
    done
}

@test "a catalogue takes only whole snapshots, and overwrites nothing" {
    mkdir top
    echo precious >top/taken.zip
    head -c 100000 result.zip >cut.zip
    serve profile-hpc view --port 0 top
    assert_equal "$(status_of -T result.zip "${address}upload?name=new.zip")" 201
    cmp result.zip top/new.zip
    assert_equal "$(status_of -T cut.zip "${address}upload?name=cut.zip")" 400
    for name in taken.zip ../out.zip .hidden.zip script.sh; do
        assert_equal "$(status_of -T result.zip "${address}upload?name=$name")" 400
    done
    assert_equal "$(<top/taken.zip)" precious
    # No body follows, so only a refusal at the headers can answer.
    assert_equal "$(status_of -X PUT -H "Content-Length: $((1 << 60))" "${address}upload?name=huge.zip")" 400
    assert_contains "$(<body)" "may take half of the free space"
    assert_equal "$(status_of "${address}upload?name=huge.zip&size=$((1 << 60))")" 400
    assert_equal "$(status_of "${address}upload?name=small.zip&size=1000")" 200
    assert_equal "$(status_of -T - "${address}upload?name=endless.zip" <result.zip)" 400
    assert_contains "$(<body)" "must state its size"
    only_two_files() { [[ $(ls -A top) == $'new.zip\ntaken.zip' ]]; }
    eventually only_two_files
}

@test "a running job is shown so far, and further after a reload" {
    compile launch/work.c
    start job.log profile-hpc run -o running -- "$PROGRAMS/work" first=100
    has_node_file() { compgen -G 'running/nodes/*.phpc' >/dev/null; }
    eventually has_node_file
    serve profile-hpc view --port 0 running
    total() { answer view=about . >/dev/null && answer view=threads '.rows.rows[0][5]'; }
    local first
    first=$(total)
    has_grown() { [[ $(jq -n "$(total) > $first") == true ]]; }
    eventually has_grown
}

@test "the printed ssh line reaches the socket, and a second user is refused" {
    start_sshd
    become_user
    SSH_CONNECTION="127.0.0.1 1 127.0.0.1 $ssh_port" serve "${become[@]}" profile-hpc view result
    local line socket
    read -ra line < <(grep ' ssh ' served)
    socket=${line[3]#*:*:}
    assert_equal "$(stat -c '%a %U' "$socket")" "600 $TEST_USER"

    # Even with the token.
    start other.log "${ssh[@]}" -N -L "${line[3]}" daemon@cluster
    is_refused() { ! answers && grep -q 'open failed' other.log; }
    eventually is_refused
    kill $!
    wait $! || true
    TEST_USER=daemon run -7 as_user curl -s --unix-socket "$socket" "$address"

    start tunnel.log "${ssh[@]}" "${line[@]:1}"
    eventually answers
    kill "$server"
    eventually test ! -e "$socket"
}

@test "the ssh line for a compute node goes by way of the login node" {
    start_sshd
    become_user
    SLURMD_NODENAME=n1 SLURM_SUBMIT_HOST=login serve "${become[@]}" profile-hpc view result
    local line
    read -ra line < <(grep ' ssh ' served)
    assert_equal "${line[*]:4}" "-J $TEST_USER@login $TEST_USER@$(hostname)"
    start tunnel.log "${ssh[@]}" "${line[@]:1}"
    eventually answers
}

@test "HOST:PATH does it all through ssh, and leaves nothing at either end" {
    start_sshd
    mv result.zip "it's a result; true.zip"
    mkdir laptop
    serve env -C laptop HOME="$PWD/laptop" TMPDIR="$PWD/laptop" XDG_CACHE_HOME="$PWD/laptop" \
        profile-hpc view --ssh "${ssh[*]}" "cluster:~/it's a result; true.zip"
    answers
    local socket
    socket=$(pgrep -a -P "$server" | grep -o '/tmp/profile-hpc-view-[0-9a-f]*' | head -1)
    [[ -S $socket ]]
    kill -KILL "$server"
    eventually test ! -e "$socket"
    assert_equal "$(ls -A laptop)" ""

    run -1 profile-hpc view --ssh "${ssh[*]}" cluster:absent
    assert_contains "$output" "cannot open absent"
    run -1 profile-hpc view --ssh "${ssh[*]}" --remote-command no-such-profile-hpc cluster:result
    assert_contains "$output" "--remote-command"
}
