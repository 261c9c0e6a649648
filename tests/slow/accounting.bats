#!/usr/bin/env bats
# The finishing job on a private cluster that enforces limits, with a real slurmdbd and MariaDB.
# shellcheck disable=SC2016
load ../helpers
load ../finish

PATH=$PATH:/usr/sbin:/sbin
SERVICES=$BATS_FILE_TMPDIR/services

as_admin() {
    "$SOURCE/scripts/cluster" run "$CLUSTER" timeout 60 "$@"
}

# start_service PID_FILE LOG COMMAND...: in the cluster's network, which has only loopback.
start_service() {
    setsid "$SOURCE/scripts/cluster" run "$CLUSTER" "${@:3}" </dev/null >"$2" 2>&1 3>&- 4>&- &
    echo $! >"$1"
}

is_dead() {
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

stop_service() {
    [[ -s $1 ]] || return 0
    kill "$(<"$1")"
    eventually is_dead "$(<"$1")"
}

start_accounting() {
    mkdir -p "$SERVICES"
    mariadb-install-db --no-defaults --datadir="$SERVICES/data" --force >"$SERVICES/install.log"
    start_service "$SERVICES/mariadb.pid" "$SERVICES/mariadb.log" mariadbd --no-defaults \
        --datadir="$SERVICES/data" --socket="$SERVICES/socket" --bind-address=127.0.0.1 \
        --skip-grant-tables --user="$(id -un)" --innodb-flush-log-at-trx-commit=0
    eventually grep -q 'ready for connections' "$SERVICES/mariadb.log"
    install -m 600 /dev/stdin "$CLUSTER/slurmdbd.conf" <<END
AuthType=auth/none
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=6816
SlurmUser=$(id -un)
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
PidFile=$SERVICES/slurmdbd.own
END
    start_service "$SERVICES/slurmdbd.pid" "$SERVICES/slurmdbd.log" slurmdbd -D
    eventually grep -q 'slurmdbd version .* started' "$SERVICES/slurmdbd.log"
    printf 'AccountingStorage%s\n' Type=accounting_storage/slurmdbd Host=127.0.0.1 Port=6816 \
        Enforce=limits,qos >>"$CLUSTER/slurm.conf"
}

nodes_are_idle() {
    [[ $(as_admin sinfo -hN -p main -o %T | sort -u) == idle ]]
}

setup_file() {
    require mariadbd slurmdbd
    compile launch/work.c
    CLUSTER_CONF=$'GresTypes=scratch\nNodeName=DEFAULT Features=red,blue Gres=scratch:4' start_cluster
    # slurmdbd needs the cluster's network, so the controller starts again once it is there.
    stop_service "$CLUSTER/controller.pid"
    start_accounting
    xargs -L1 "$SOURCE/scripts/cluster" run "$CLUSTER" sacctmgr -i >/dev/null <<END
add cluster private
add qos debug MaxWall=30
add qos budget MaxTRESMinsPerJob=cpu=40
add qos lean MaxTRESPerJob=mem=600
add qos wide MinTRESPerJob=node=3
add qos quick MaxWall=3
add account lab
add account class MaxWall=20
add user $TEST_USER account=lab,class defaultaccount=lab qos=normal,debug,budget,lean,wide
END
    printf 'PartitionName=%s Nodes=ALL\n' 'short QOS=quick' 'pairs MinNodes=2 MaxTime=45' >>"$CLUSTER/slurm.conf"
    sed -i 's/=CR_CPU$/&_Memory/' "$CLUSTER/slurm.conf"
    start_service "$CLUSTER/controller.pid" "$CLUSTER/log/controller.out" slurmctld -D -c -i
    eventually nodes_are_idle
}

teardown() {
    as_admin scancel --user="$TEST_USER"
}

teardown_file() {
    stop_cluster
    stop_service "$SERVICES/slurmdbd.pid"
    stop_service "$SERVICES/mariadb.pid"
}

# finishing FORMAT: of the job that finish_with has led to.
finishing() {
    on_cluster squeue -h --states=all -n "$name" -o "$1"
}

has_completed() {
    [[ $(finishing %T) == COMPLETED ]]
}

# finish_with OPTION...: a step with these options of srun is finished by a job.
finish_with() {
    rm -rf result result.zip
    run -0 on_cluster srun "$@" --profile-hpc=reduce=job,out=result "$PROGRAMS/work" first=0.05
    [[ $output =~ "the job "(profile-hpc-finish-[0-9]+)" will finish" ]]
    name=${BASH_REMATCH[1]}
    eventually has_completed || fail "$(finishing '%T %r')"
    assert_finished result
}

@test "the finishing job has two hours where no limit forbids them" {
    finish_with -t 1
    assert_equal "$(finishing %l)" 2:00:00
}

@test "it fits the wall time of the QOS, of the association, and of the partition's QOS" {
    finish_with -q debug -t 10
    assert_equal "$(finishing '%q %l')" "debug 30:00"
    finish_with -A class
    assert_equal "$(finishing '%a %l')" "class 20:00"
    finish_with -p short -t 2
    assert_equal "$(finishing '%P %l')" "short 3:00"
}

@test "it fits limits on CPU minutes and on memory" {
    finish_with -q budget -c 4 -t 10
    assert_equal "$(finishing %l)" 10:00
    finish_with -q lean --mem=500
    assert_equal "$(finishing %m)" 500M
}

@test "it has the least number of nodes that the QOS or the partition allows" {
    finish_with -q wide -N4
    assert_equal "$(finishing %D)" 3
    finish_with -p pairs -N3
    assert_equal "$(finishing '%D %l')" "2 45:00"
}

@test "it keeps the constraint, the generic resources, and a reservation that lasts" {
    as_admin scontrol create reservation=day users="$TEST_USER" nodes=ALL start=now duration=60
    finish_with --reservation=day -t 5 -C 'red|blue' --gres=scratch:2
    [[ $(finishing '%v %f %b') == "day red|blue gres"[:/]"scratch:2" ]]
    as_admin scontrol delete reservation=day

    as_admin scontrol create reservation=end users="$TEST_USER" nodes=n1 start=now duration=3
    finish_with --reservation=end -t 1
    assert_equal "$(finishing %v)" "(null)"
    as_admin scontrol delete reservation=end
}

@test "an sbatch that never answers is ended, and the user is told what to run" {
    generate result
    truncate -s 1G result/nodes/n99.phpc
    install_with "allow-steps = no"
    printf '#!/bin/sh\nsleep 1000 &\necho $! >sleeper\nwait\n' >prefix/bin/sbatch
    chmod +x prefix/bin/sbatch
    run -0 on_cluster salloc -Q profile-hpc finish --epilog result
    assert_contains "$output" "sbatch did not answer within 60 s"
    assert_contains "$output" "run \`profile-hpc finish result\`"
    is_dead "$(<sleeper)"
    assert_no_litter
}
