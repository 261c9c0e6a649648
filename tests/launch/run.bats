#!/usr/bin/env bats
# `profile-hpc run` and the supervisor, without Slurm.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    compile launch/signals.c
}

# mpirun_above FILE.PID...
mpirun_above() {
    parent_of "$(parent_of "$(pid_in "$1")")"
}

@test "a run leaves a finished result, and nothing on the node" {
    run --separate-stderr -0 "${profile[@]}" "$PROGRAMS/work" first=0.4
    assert_equal "$output" ""
    has_files 1 'profile-hpc-work-*.zip'
    has_files 1 'profile-hpc-work-*/nodes/*'
    assert_seconds profile-hpc-work-*/ first 0.4
    is_empty "$LOCAL"
}

@test "the exit status, or the fatal signal, is the program's" {
    run -7 "${measure[@]}" "$PROGRAMS/work" exit=7
    for signal in 9 11 15; do
        assert_equal "$(python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
            "${measure[@]}" "$PROGRAMS/work" "raise=$signal")" "-$signal"
    done
}

@test "a program that cannot be run fails as in a shell, and leaves nothing" {
    touch plain
    run -127 "${profile[@]}" no-such-program
    assert_contains "$output" "cannot run no-such-program"
    run -126 "${profile[@]}" ./plain
    printf '#!/bin/sh\r\n' >plain
    chmod +x plain
    run -127 "${profile[@]}" ./plain
    assert_equal "${#lines[@]}" 1
    run -2 "${profile[@]}" -e CYCLS true
    run -2 "${profile[@]}"
    assert_equal "$(ls)" plain
    is_empty "$LOCAL"
}

@test "the program inherits descriptors, signals and limits unchanged" {
    look='ls /proc/self/fd; grep "^Sig\(Blk\|Ign\)" /proc/self/status | cut -c 1-8,17-; umask; ulimit -a; cat'
    start=(env --ignore-signal=CHLD --ignore-signal=USR1 --block-signal=USR2)
    assert_equal "$(echo input | "${start[@]}" "${measure[@]}" bash -c "$look" 7</dev/null)" \
        "$(echo input | "${start[@]}" bash -c "$look" 7</dev/null)"
    "${measure[@]}" -o closed sh -c '[ ! -e /proc/$$/fd/0 ] && [ ! -e /proc/$$/fd/2 ]' <&- >&- 2>&-
    profile-hpc report closed >/dev/null
}

@test "a pipe ends when the program closes it" {
    "${measure[@]}" sh -c 'exec "$0" await=stop >&-' "$PROGRAMS/work" | { timeout 60 cat && touch stop; }
}

@test "the user's own preload is kept, and the environment is not recorded" {
    run -0 env LD_PRELOAD=libm.so.6 SECRET=hunter2 OMP_NUM_THREADS=3 "${profile[@]}" -o r printenv LD_PRELOAD
    assert_contains "$output" "/libprofile-hpc.so:libm.so.6"
    assert_equal "$(manifest r .environment)" '{"OMP_NUM_THREADS":"3"}'
}

@test "each signal comes once, whether it is sent to the supervisor, the group or every process" {
    setsid "${measure[@]}" "$PROGRAMS/signals" 6 ready >counts &
    eventually has_files 1 'ready.*'
    supervisor=$(parent_of "$(pid_in ready.*)")
    eventually writer_in "$LOCAL"
    sentinel=$(eventually sentinel_of "$supervisor")
    # These reach the supervisor together, however slow this shell is.
    kill -STOP "$supervisor"
    kill -USR2 "$sentinel" "$(pid_in ready.*)" "$supervisor"
    kill -USR1 -- "-$supervisor"
    kill -HUP "$supervisor"
    kill -40 "$supervisor" "$supervisor"
    kill -CONT "$supervisor"
    eventually is_gone "$sentinel"
    kill -USR1 "$supervisor"
    wait $!
    assert_equal "$(<counts)" $'signal 1: 1\nsignal 10: 2\nsignal 12: 1\nsignal 40: 2'
}

@test "a signal for the program's parent goes to the parent" {
    run -0 bash -c 'trap "echo got it" USR1; "$@"' - "${measure[@]}" sh -c 'kill -USR1 $PPID; sleep 0.3'
    assert_equal "$output" "got it"
}

@test "on a terminal the program reads, stops, continues and is interrupted as usual" {
    python3 "$SOURCE/tests/launch/programs/terminal.py" "${measure[*]} -o r"
}

@test "killing the supervisor kills the program, and the measurements are still written" {
    "${measure[@]}" -o r "$PROGRAMS/work" first=0.3 touch=ready await=stop &
    eventually has_files 1 'ready.*'
    kill -KILL $!
    eventually is_gone "$(pid_in ready.*)"
    eventually is_empty "$LOCAL"
    assert_seconds r first 0.3
}

@test "results follow the umask" {
    (umask 027 && "${profile[@]}" -o r true)
    assert_equal "$(find r r.zip -printf '%y%m\n' | sort -u | xargs)" "d750 f640"
    (umask 002 && "${measure[@]}" -o s sh -c 'stat -c %a "$0"/* "$0"/*/*' "$LOCAL" >modes)
    assert_equal "$(xargs <modes)" "700 600 600"
}

@test "nothing that exists is overwritten or mixed with" {
    mkdir notes empty
    touch notes/file old.zip
    for out in notes . empty/ old "a b/c" "a b/c/."; do "${measure[@]}" -o "$out" true; done
    assert_equal "$(find . -name run | sed 's/true-[0-9]*/true/' | LC_ALL=C sort | xargs -d '\n')" \
        "./a b/c-2/run ./a b/c/run ./empty/run ./notes/profile-hpc-true/run ./old-2/run ./profile-hpc-true/run"
    for _ in {1..8}; do "${measure[@]}" -o same true & done
    wait
    assert_equal "$(cat same*/run | sort -u | wc -l)" 8
    has_files 8 'same*/nodes/*'
}

@test "a run whose directory is removed and taken by another makes a new one" {
    "${measure[@]}" -o r "$PROGRAMS/work" first=0.2 await=stop &
    eventually has_files 1 'r/nodes/*'
    "${measure[@]}" -o other "$PROGRAMS/work" second=0.2
    writer=$(writer_in "$LOCAL")
    kill -STOP "$writer"
    rm -r r
    mv other r
    kill -CONT "$writer"
    touch stop
    wait $!
    has_sampled r-2 first
    assert_equal "$(seconds_in r first)" 0
}

@test "a run inside a run has its own result, and one collector" {
    run --separate-stderr -0 "${profile[@]}" -o outer sh -c '"$0" first=0.2; "$@"' "$PROGRAMS/work" \
        "${profile[@]}" -o inner sh -c 'echo $LD_PRELOAD; "$0" second=0.2' "$PROGRAMS/work"
    assert_equal "$(grep -o libprofile-hpc.so <<<"$output" | wc -l)" 1
    has_sampled outer first
    has_sampled inner second
    assert_equal "$(seconds_in outer second) $(seconds_in inner first)" "0 0"
    [[ $stderr != *"not profiled"* ]]
}

@test "off and exclude run the program without a profile" {
    run -1 "${profile[@]}" --off printenv LD_PRELOAD
    assert_equal "$output" ""
    run -1 "${profile[@]}" --exclude 'print*' printenv LD_PRELOAD
    is_empty .
}

@test "without a usable local directory the program runs, and one line says why" {
    run -5 profile-hpc run --local-dir /no/such/place "$PROGRAMS/work" exit=5
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" "cannot keep measurements in /no/such/place"
    run -5 prlimit --fsize=1000 "${profile[@]}" "$PROGRAMS/work" exit=5
    assert_contains "$output" "running without a profile"
    is_empty "$LOCAL"
}

@test "a directory with a variable that is not set is passed over, and a line says so" {
    printf 'local-dir = %s\n' "$LOCAL" '$SCRATCH/x' >"$BATS_TEST_TMPDIR/profile-hpc.conf"
    export XDG_CONFIG_HOME=$BATS_TEST_TMPDIR
    unset SCRATCH
    run -0 profile-hpc run --measure-only printenv PROFILE_HPC_ARENA
    assert_contains "${lines[0]}" "profile-hpc.conf, line 2: \$SCRATCH is not set, so local-dir stays $LOCAL"
    assert_contains "${lines[1]}" ":$LOCAL/"
    run -0 profile-hpc config
    assert_contains "$output" '$SCRATCH is not set'
    run -0 "${measure[@]}" true
    assert_equal "$output" ""
}

@test "the report says why a program has no profile" {
    compile launch/work.c -static -o static
    run -0 "${profile[@]}" ./static
    assert_contains "$output" "static was not profiled: it is linked statically"
    run -0 "${profile[@]}" bash -c './static; true'
    assert_contains "$output" "static was not profiled: it is linked statically"
    run -0 "${profile[@]}" env -i "$PROGRAMS/work"
    assert_contains "$output" "environment was cleared"
}

@test "work that is left in the background is named, and a sleeping daemon is not" {
    cp "$PROGRAMS/work" busy
    cp "$PROGRAMS/work" idler
    "${profile[@]}" -o r sh -c 'exec >/dev/null 2>&1 3>&-
        ./busy touch=ready first=30 & ./idler touch=idle sleep=30 &
        until ls ready.* idle.* && grep "^State:.S" /proc/$!/status; do sleep 0.05; done'
    kill "$(pid_in ready.*)" "$(pid_in idle.*)"
    run -0 manifest r '.warnings[]'
    assert_contains "$output" "busy was left running in the background"
    [[ $output != */idler* ]]
}

@test "run before the launcher says where it belongs" {
    require mpirun
    run -0 on_loopback "${measure[@]}" mpirun --version
    assert_contains "${lines[0]}" "to tell ranks apart"
}

@test "the default local-size is a small share of the job's memory" {
    arena_size() {
        env "${@:2}" "${measure[@]}" "$1" sh -c 'stat -c %s "${PROFILE_HPC_ARENA#*:}"'
    }
    assert_equal "$(arena_size -- SLURM_MEM_PER_NODE=160)" $((10 << 20))
    assert_equal "$(arena_size -- SLURM_MEM_PER_CPU=80 SLURM_CPUS_ON_NODE=4)" $((20 << 20))
    assert_equal "$(arena_size -- SLURM_MEM_PER_NODE=64000)" $((512 << 20))
    assert_equal "$(arena_size --local-size=64M SLURM_MEM_PER_NODE=160)" $((64 << 20))
}

@test "a binary that is replaced during the run is kept, and one that stays is not" {
    cp "$PROGRAMS/work" app
    "${measure[@]}" -o stays ./app first=0.1
    "${measure[@]}" -o r ./app first=0.3 touch=ready await=stop &
    eventually has_files 1 'ready.*'
    eventually has_files 1 'r/nodes/*'
    rm app
    cp "$PROGRAMS/signals" app
    touch stop
    wait $!
    id=$(readelf -n "$PROGRAMS/work" | awk '/Build ID/ { print $3 }')
    cmp "r/binaries/$id" "$PROGRAMS/work"
    [[ ! -e stays/binaries/$id ]]
    has_sampled r first
}

@test "an installation works when moved to a path with a space" {
    mkdir "my prefix"
    cp -a "$PREFIX"/{bin,lib,libexec} "my prefix"
    "my prefix/bin/profile-hpc" run --local-dir "$LOCAL" -o r "$PROGRAMS/work" first=0.2
    has_sampled r first
    is_empty "$LOCAL"
    # What outlives the run must not preload from a place that another user can take.
    moved=("my prefix/bin/profile-hpc" run --measure-only --local-dir "$LOCAL")
    preload=$("${moved[@]}" printenv LD_PRELOAD)
    [[ $preload == "$XDG_CACHE_HOME"/* && -e ${preload%%:*} ]]
    run -0 env XDG_CACHE_HOME=/dev/null "${moved[@]}" true
    assert_contains "$output" "running without a profile"
}

@test "the ranks of mpirun share one result, each time they call run" {
    require mpirun
    run -0 on_loopback mpirun -n 3 sh -c '"$@" first=0.1; "$@" second=0.1' - "${profile[@]}" -o r "$PROGRAMS/work"
    for result in r r-2; do
        assert_equal "$(manifest "$result" '[.ranks, .missing_ranks, .launcher]')" '[3,"","mpirun"]'
        has_files 0 "$result/.[a-z]*"
    done
    assert_near "$(seconds_in r first)" 0.3 20
    assert_equal "$(seconds_in r second) $(seconds_in r-2 first)" "0 0"
    is_empty "$LOCAL"
}

@test "under mpirun a failed rank ends the job, and the others' work is kept" {
    require mpirun
    run -3 on_loopback timeout 60 mpirun -n 1 "${measure[@]}" -o r sh -c \
        'until ls ready.* >/dev/null 2>&1; do sleep 0.05; done; exit 3' : \
        -n 1 "${measure[@]}" -o r "$PROGRAMS/work" first=0.3 touch=ready await=stop
    eventually is_empty "$LOCAL"
    assert_seconds r first 0.3
}

@test "after Ctrl-C on mpirun, one line names the result" {
    require mpirun
    on_loopback env --default-signal=INT mpirun -n 3 "${profile[@]}" -o r \
        "$PROGRAMS/work" first=0.2 touch=ready await=stop 2>log &
    eventually has_files 3 'ready.*'
    eventually has_files 1 'r/nodes/*'
    kill -INT "$(mpirun_above ready.*)"
    wait $! || true
    assert_equal "$(grep -c "the run was stopped; .* in $PWD/r\$" log)" 1
    eventually is_empty "$LOCAL"
    assert_seconds r first 0.6
}

@test "under mpirun each rank gets a forwarded signal once" {
    require mpirun
    on_loopback mpirun -n 2 "${measure[@]}" "$PROGRAMS/signals" ready >counts &
    eventually has_files 2 'ready.*'
    kill -USR1 "$(mpirun_above ready.*)"
    wait $!
    assert_equal "$(<counts)" $'signal 10: 1\nsignal 10: 1'
}

@test "the ranks of flux and jsrun are known by their variables" {
    for rank in 1 0; do
        FLUX_JOB_ID=f2xK FLUX_JOB_SIZE=2 FLUX_TASK_RANK=$rank "${profile[@]}" true
        LSB_JOBID=77 PMIX_NAMESPACE=3 JSM_NAMESPACE_SIZE=2 JSM_NAMESPACE_LOCAL_SIZE=2 \
            JSM_NAMESPACE_RANK=$rank "${profile[@]}" true
    done
    assert_equal "$(manifest profile-hpc-true-f2xK '[.ranks, .missing_ranks, .launcher]')" '[2,"","flux"]'
    assert_equal "$(manifest profile-hpc-true-77 '[.ranks, .missing_ranks, .launcher]')" '[2,"","jsrun"]'
    is_empty "$LOCAL"
}

@test "another user can neither read, redirect nor block the node-local files" {
    require_root
    export FLUX_JOB_ID_PATH=/1
    launch=(env FLUX_JOB_ID=1 FLUX_JOB_SIZE=2 FLUX_TASK_RANK=0 "${measure[@]}")
    as_user "${launch[@]}" -o first "$PROGRAMS/work" touch=ready await=stop &
    eventually has_files 1 'ready.*'
    name=$(echo "$LOCAL"/*)
    TEST_USER=daemon run ! as_user ls "$name"
    touch stop
    as_user env FLUX_JOB_ID=1 FLUX_JOB_SIZE=2 FLUX_TASK_RANK=1 "${measure[@]}" true
    eventually is_empty "$LOCAL"

    as_user mkdir -m 700 private
    TEST_USER=daemon as_user mkdir -m 777 "$name"
    TEST_USER=daemon as_user ln -s "$PWD/private" "${name%0}1"
    as_user "${launch[@]}" -o second "$PROGRAMS/work" first=0.2
    as_user env FLUX_JOB_ID=1 FLUX_JOB_SIZE=2 FLUX_TASK_RANK=1 "${measure[@]}" true
    is_empty "$name"
    is_empty private
    has_sampled second first
}
