#!/usr/bin/env bats
# offline
# What `report` says of programs whose times are known.
# shellcheck disable=SC2154
load ../helpers
load ../view

setup_file() {
    enter_scratch
    compile view/phases.c -fopenmp
    export RECURSIVE=$PWD/recursive
    profile-hpc run -o "$RECURSIVE" -- "$PROGRAMS/phases" recurse
}

# run_planted EXTRA POLLING
run_planted() {
    require mpicc mpirun
    CC=mpicc compile view/planted.c
    on_loopback mpirun -n 3 profile-hpc run -o result -- "$PROGRAMS/planted" "$@"
}

# The kinds of problem found, but for the blocked time that a busy machine causes.
problems() {
    ask "$1" '[.findings[] | select(.severity == "problem" and .kind != "blocked") | .kind] | join(" ")'
}

@test "the summary names the program, its hottest code and the measurement" {
    run -0 profile-hpc report "$RECURSIVE"
    assert_contains "${lines[0]}" "phases: 1 rank, "
    assert_contains "$output" "Every rank exited with status 0."
    assert_contains "$output" "(asked: 300 Hz); 0 lost, 0 partial call paths"
    assert_contains "$output" "loop at phases.c:$(sed -n "/the leaf.s line/=" "$SOURCE/tests/view/programs/phases.c") in leaf"
    assert_equal "$(ask "$RECURSIVE" '[.functions[:2][].name] | sort | join(" ")')" "descend leaf"
    assert_near "$(ask "$RECURSIVE" '.job.user + .job.system')" 0.6 10
    assert_equal "$(problems "$RECURSIVE")" ""
    assert_equal "$(COLUMNS=100 profile-hpc report "$RECURSIVE.zip")" "$(<"$RECURSIVE/summary.txt")"
}

@test "recursion is counted once" {
    local descend='.rows[] | select(.name == "descend" and .depth == 0)'
    assert_near "$(ask "$RECURSIVE" "$descend.inclusive" --view flat)" 0.6 5
    assert_near "$(ask "$RECURSIVE" "$descend.exclusive" --view flat)" 0.3 10
    assert_near "$(ask "$RECURSIVE" '.rows[] | select(.path // "" | endswith("descend;descend;descend")) |
        select(.kind == "function").inclusive' --view top-down)" 0.4 10
    # It spends 0.5 s in calls from itself, and 0.6 s in the call from main.
    run -0 ask "$RECURSIVE" '.rows[] | select(.depth == 1) | .name, .inclusive' --view bottom-up --search descend
    assert_equal "${lines[0]} ${lines[2]}" "descend main"
    assert_near "${lines[1]}" 0.5 10
    assert_near "${lines[3]}" 0.6 5
}

@test "the source view has each line's cost" {
    assert_near "$(ask "$RECURSIVE" '.rows[] | select(.text | contains("BURN(0.3)")).inclusive' \
        --view source --file phases.c)" 0.3 10
}

@test "a CPU profile does not hide blocked time" {
    profile-hpc run -o result -- "$PROGRAMS/phases" sleep
    assert_equal "$(ask result '.job.blocked >= 0.99, (.time[] | select(.activity == "blocked").seconds >= 0.99)')" \
        $'true\ntrue'
    assert_equal "$(ask result '.findings[0].kind')" blocked
    assert_at_least "$(ask result '.job.blocked - (.job.queued // 0)')" 0.8
    assert_contains "$(ask result .job.headline)" "Too few samples to say where; main threads "
}

@test "under REALTIME an idle helper is set aside in the summary alone, and the main thread's sleep is not" {
    profile-hpc run -e REALTIME -o result -- "$PROGRAMS/phases" helper helper sleep
    assert_contains "$(profile-hpc report result)" "2 idle helper threads that only slept"
    local seconds
    seconds=$(ask result '.rows[0].total' --view threads)
    assert_near "$(ask result '[.time[].seconds] | add')" "$seconds" 1
    assert_near "$(ask result '[.rows[].exclusive] | add / 3' --view flat)" "$seconds" 25
    assert_contains "$(ask result '.findings[0].evidence')" "sleep from main at phases.c:"
}

@test "threads that outnumber their cores are told" {
    local cpu
    cpu=$(sed -En 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status)
    taskset -c "$cpu" profile-hpc run -o result -- "$PROGRAMS/phases" crowd
    # It is the cause if they had the core to themselves, and a remark if other programs took it.
    assert_contains "$(ask result '.findings[] | select(.kind == "blocked") | .text + .evidence')" \
        "3 working threads share 1 core"
}

# Keeps the processor $cpu busy with the process $rival.
start_rival() {
    cpu=$(sed -En 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status)
    timeout 60 taskset -c "$cpu" sh -c 'while :; do :; done' 3>&- &
    rival=$!
}

@test "waiting for a core that another program has is told from sleep" {
    require_schedstat
    start_rival
    taskset -c "$cpu" nice -n 3 profile-hpc run -o result -- "$PROGRAMS/phases" recurse
    kill $rival
    assert_contains "$(ask result '.findings[0].text')" "The main threads wait for a core for"
    assert_contains "$(ask result .job.headline)" "main threads waiting for a core"
    assert_equal "$(ask result '.rows[0] | .queued > .blocked / 2 and .queued <= .blocked' --view threads)" true
}

@test "a program is not charged with the wait for a core of the one that it replaced" {
    require_schedstat
    start_rival
    # shellcheck disable=SC2016
    taskset -c "$cpu" nice -n 3 profile-hpc run -o result -- \
        sh -c 'i=0; while [ $((i += 1)) -lt 300000 ]; do :; done; kill "$1"; exec "$0" sleep' "$PROGRAMS/phases" $rival
    assert_equal "$(ask result '.rows | INDEX(.name) | .phases.queued < .sh.queued / 10' --view threads)" true
}

@test "page faults are found as time in the kernel" {
    # The finding needs a fifth of the wall time. Under root, a busy machine cannot take that away.
    nice -n -10 profile-hpc run -o result -- "$PROGRAMS/phases" fault
    assert_equal "$(problems result)" system
    assert_contains "$(ask result '.findings[] | select(.kind == "system").evidence')" "Page faults"
}

@test "stripped code is told by its binary and its nearest caller with a name" {
    compile view/phases.c -fopenmp -s -Wl,--export-dynamic-symbol=main -o stripped
    profile-hpc run -o result -- ./stripped recurse
    [[ $(ask result .job.headline) == *"% in stripped+0x"*" under main"* ]]
    assert_contains "$(ask result '.warnings[].text')" "above all in stripped, which is stripped"
    [[ $(ask result '.findings[] | select(.kind == "hot_spot").evidence') == *"Its main loop is not vectorised"* ]]
    assert_equal "$(ask result '.binaries[0].module')" "$PWD/stripped"
    assert_near "$(ask result '[.binaries[].exclusive] | add')" 0.6 10
    assert_equal "$(ask "$RECURSIVE" '.warnings | map(select(.text | contains("stripped"))) | length')" 0
}

@test "findings give a stripped caller of MPI, and stripped extra work, a caller with a name" {
    require mpicc mpirun
    CC=mpicc compile view/planted.c -s -Wl,--export-dynamic-symbol=main -o stripped
    on_loopback mpirun -n 3 profile-hpc run -o result -- ./stripped 0.6 0.2
    [[ $(ask result '.findings[] | select(.kind == "imbalance") | .text + .evidence') == \
        *"mostly in "*"stripped+0x"*" under main."*"MPI_Iprobe from stripped+0x"*" under main." ]]
}

@test "tiny writes are found" {
    profile-hpc run -o result -- "$PROGRAMS/phases" write
    assert_equal "$(ask result '(.time | map({(.activity): .seconds}) | add) as $t | $t["I/O"] > 0.45')" true
    # Only this event keeps the share of I/O the same on a busy machine.
    profile-hpc run -e REALTIME -o timed -- "$PROGRAMS/phases" write
    assert_contains "$(ask timed '.findings[] | select(.kind == "io").evidence')" "write from write_bytes"
}

@test "a serial section and an uneven OpenMP region are named, with what they cost" {
    export OMP_WAIT_POLICY=passive
    profile-hpc run -e REALTIME -o serial -- "$PROGRAMS/phases" serial
    assert_equal "$(problems serial)" serial
    assert_near "$(ask serial '.findings[] | select(.kind == "serial" and (.text | endswith("in serial_part."))).percent')" 75 20
    profile-hpc run -e REALTIME -o uneven -- "$PROGRAMS/phases" uneven
    assert_equal "$(problems uneven)" barrier
    assert_near "$(ask uneven '.findings[] | select(.kind == "barrier" and (.text | contains("team_of_four"))).percent')" 50 25
}

@test "a slow rank is named, with its code and what it costs" {
    run_planted 0.6 0
    assert_equal "$(problems result)" imbalance
    local finding='.findings[] | select(.kind == "imbalance")'
    [[ $(ask result "$finding.text") == *"rank 2 has more work, mostly in "*extra_work. ]]
    assert_near "$(ask result "$finding.percent")" 33.3 10
    assert_near "$(ask result .balance.load_balance)" 0.667 5
    assert_near "$(ask result '.rows[] | select(.name == "extra_work").inclusive' --view flat --ranks 1-2)" 0.6 5
    assert_equal "$(ask result '[.rows[] | select(.name == "extra_work" and .inclusive > 0.02)] | length' --view flat --ranks 0,1)" 0
}

@test "time in MPI is given by call and call site, and as communication efficiency" {
    run_planted 0 0.6
    assert_equal "$(problems result)" communication
    assert_near "$(ask result .balance.communication_efficiency)" 0.5 15
    assert_equal "$(ask result '.rows[0] | "\(.call) \(.function) \(.line)"' --view mpi)" \
        "MPI_Iprobe poll_for $(sed -n /MPI_Iprobe/= "$SOURCE/tests/view/programs/planted.c")"
    assert_near "$(ask result '.rows[0].seconds' --view mpi)" 1.8 15
    assert_near "$(ask result '.rows[1].mpi' --view ranks)" 0.6 25
    [[ $(profile-hpc report result --view mpi --format csv) == call,calls,bytes_sent,bytes_received,seconds,* ]]
}

@test "a rank that sleeps while another waits in MPI is an imbalance, not communication" {
    require mpicc mpirun
    (($(nproc) > 1)) || skip "two ranks need two cores"
    CC=mpicc compile view/stalled.c
    on_loopback mpirun -n 2 profile-hpc run -o result -- "$PROGRAMS/stalled"
    assert_equal "$(ask result '[.findings[].kind | select(. == "imbalance" or . == "communication")] | join(" ")')" imbalance
    assert_contains "$(ask result '.findings[].text')" "rank 0 is off the CPU while the others wait in MPI"
    assert_near "$(ask result .balance.load_balance)" 0.6 15
}

@test "where all ranks wait for cores, one that yields its own in MPI is not called slow" {
    require_schedstat
    require mpicc mpirun
    (($(nproc) > 1)) || skip "two ranks need two cores"
    CC=mpicc compile view/stalled.c
    # Each rank has one core, and a rival on it.
    # shellcheck disable=SC2016
    OMPI_MCA_mpi_yield_when_idle=0 on_loopback mpirun -n 2 --bind-to hwthread sh -c \
        'timeout 60 sh -c "while :; do :; done" & profile-hpc run -o result -- "$0" yields; kill $!' \
        "$PROGRAMS/stalled"
    assert_contains "$(ask result '.findings[].text')" "wait for a core"
    assert_equal "$(ask result '[.findings[].text | select(contains("while the others wait"))] | length')" 0
    assert_equal "$(ask result '.findings[] | select(.kind == "communication").text')" ""
}

@test "a deep recursion from two call sites is packed in little memory" {
    compile view/branching.c
    profile-hpc run -o result -- "$PROGRAMS/branching"
    (($(profile-hpc report result --view top-down --threshold 0 --limit 20000 | wc -l) > 20000))
    local kilobytes=70000
    [[ -z ${ASAN_OPTIONS-} ]] || kilobytes=$(ulimit -d) # a sanitizer maps terabytes
    (ulimit -d "$kilobytes" && OMP_NUM_THREADS=1 profile-hpc pack result)
}

@test "a damaged copy of a source file costs only its text" {
    cp -r "$RECURSIVE" result
    local middle=$(($(stat -c %s result/sources.phpc) / 2))
    printf damage | dd of=result/sources.phpc bs=1 seek=$middle conv=notrunc status=none
    profile-hpc pack result
    run -0 profile-hpc report result --view source --file phases.c
    assert_contains "$output" "copy of this file is damaged"
}

@test "a healthy program raises no alarm" {
    run_planted 0 0
    assert_equal "$(problems result)" ""
    assert_near "$(ask result .balance.parallel_efficiency)" 1 5
}

@test "a rank that could not be profiled is listed, and is no imbalance" {
    require mpirun
    compile view/phases.c -static -o static
    on_loopback mpirun -n 1 profile-hpc run -o result -- ./static recurse : \
        -n 1 profile-hpc run -o result -- "$PROGRAMS/phases" recurse
    assert_equal "$(problems result)" ""
    assert_equal "$(ask result '[.rows[] | "\(.threads) \(.ending)"] | join(", ")' --view ranks)" "0 exit 0, 1 exit 0"
}

@test "missing ranks and a failure are told" {
    generate result
    rm result/nodes/n2.phpc
    assert_contains "$(profile-hpc report result)" "Missing ranks: 4-7."
    run -3 profile-hpc run -o failed -- sh -c 'exit 3'
    [[ $(profile-hpc report failed) =~ Ending[^$'\n']*3 ]]
}

@test "depth, threshold, limit and metric narrow a view" {
    generate --metrics 2 result
    assert_equal "$(ask result '[.rows[].depth] | max' --view top-down --depth 3)" 2
    assert_equal "$(ask result '[.rows[].inclusive_percent] | min >= 7' --view top-down --threshold 7%)" true
    assert_equal "$(ask result '.rows | length' --view loops --limit 4)" 4
    assert_equal "$(ask result '.rows[0].exclusive' --view flat --metric cycles)" \
        "$(ask result '.rows[0].CYCLES_exclusive' --view flat)"
    assert_near "$(ask result '[.rows[] | select(.depth == 0).inclusive] | add' --view top-down --ranks 3 --from 1 --to 2)" 4 1
}

@test "--search matches the call or its site in the sampled MPI view" {
    local result=$SOURCE/tests/released/0.2.0.zip expected
    expected=$(ask "$result" '[.rows[] | select(.function == "exchange_borders")]' --view mpi)
    assert_equal "$(jq length <<<"$expected")" 2
    assert_equal "$(ask "$result" .rows --view mpi --search exchange_borders)" "$expected"
    assert_equal "$(ask "$result" '[.rows[].call] | unique | join(" ")' --view mpi --search allreduce)" MPI_Allreduce
    assert_equal "$(ask "$result" '.rows | length' --view mpi --search no_such_name)" 0
}

@test "--from and --to show the event that makes the timeline, wherever it stands among the events" {
    profile-hpc run -e CPUTIME -e REALTIME -o result -- sleep 1
    local interval=(--view flat --from 0.1 --to 0.9)
    assert_near "$(ask result '[.rows[].exclusive] | add' "${interval[@]}" --metric REALTIME)" 0.8 50
    run -0 profile-hpc report result "${interval[@]}"
    assert_contains "${lines[0]}" "REALTIME excl."
    [[ $output != *CPUTIME* ]]
    for view in flat mpi; do
        run -1 profile-hpc report result "${interval[@]}" --view "$view" --metric CPUTIME
        assert_contains "$output" "the timeline holds only the event REALTIME"
    done
}

@test "a 0 for --threshold, --from or --to is not taken for the default" {
    run -0 profile-hpc report "$SOURCE/tests/released/0.2.0.zip" --view top-down
    assert_contains "$output" "left out"
    run -0 profile-hpc report "$SOURCE/tests/released/0.2.0.zip" --view top-down --threshold 0
    [[ $output != *"left out"* ]]
    run -1 profile-hpc report "$RECURSIVE" --from 0
    assert_contains "$output" "the summary is of the whole run"
    run -1 profile-hpc report "$RECURSIVE" --view flat --to 0
    assert_contains "$output" "there is no time from 0 s to 0 s"
}

@test "of many small files and pairs of ranks, text still shows the first" {
    generate --nodes 2 --ranks 16 --threads 1 --samples 50 --counted 31 result
    run -0 profile-hpc report result --view io --table files
    assert_contains "${lines[2]}" /scratch/hydra/step0/rank31.dat
    assert_contains "$output" "967 more rows left out"
    assert_equal "$(ask result '.peers | length' --view mpi)" 992
    assert_equal "$(ask result '[.files[].bytes_written] | add' --view io --ranks 3-5)" \
        "$(ask result '[.paths[].bytes_written] | add' --view io --ranks 3-5)"
    generate --nodes 4 --ranks 64 --threads 1 --samples 10 --counted 1 even
    assert_contains "$(profile-hpc report even --view io --table files)" "246 more rows left out"
    assert_contains "$(profile-hpc report even --view mpi --table peers)" "246 more rows left out"
}

@test "the whole of a long trace is drawn from its thinned timeline, and a window from all of it" {
    generate --nodes 2 --ranks 16 --threads 1 --samples 200000 --counted 1 --trace result
    local look='"\(.window.is_thinned) \(.messages | length > 0) \(.lanes | length)"'
    assert_equal "$(ask result "$look" --view timeline)" "1 false 32"
    assert_equal "$(ask result "$look" --view timeline --from 400 --to 401)" "0 true 32"
    assert_near "$(ask result '[.rows[].exclusive] | add' --view flat --from 400 --to 410)" 320 1
}

@test "text fits the terminal" {
    generate --metrics 3 --counted 4 result
    for view in summary top-down bottom-up flat loops mpi io memory ranks threads; do
        for width in 40 80; do
            COLUMNS=$width profile-hpc report result --view $view >text
            (($(wc -L <text) <= width))
        done
    done
}

@test "names stay text in a terminal and a spreadsheet" {
    measure_hostile_program
    for format in text csv json; do
        for view in summary top-down flat; do
            run -0 profile-hpc report hostile --view $view --format $format
            [[ $output != *$'\e'* ]]
        done
    done
    assert_contains "$(profile-hpc report hostile --view flat --format csv)" "\"'=HYPERLINK(1,2)\""
    assert_contains "$(ask hostile '.rows[].name' --view flat)" "</script><script>"
}

@test "a mistake is named, with the way out" {
    run -2 profile-hpc report "$RECURSIVE" --view topdwn
    assert_contains "$output" "no view 'topdwn'; the nearest is 'top-down'"
    run -2 profile-hpc report "$RECURSIVE" --depth -1
    assert_contains "$output" "depth takes a number"
    for option in --limit=2s --limit=2.5 --depth=1s --threshold=2s --from=1%; do
        run -2 profile-hpc report "$RECURSIVE" --view flat "$option"
        assert_contains "$output" "not '${option#*=}'"
    done
    run -1 profile-hpc report "$RECURSIVE" --view flat --ranks 3-1
    assert_contains "$output" "'3-1' is no list of ranks"
    run -1 profile-hpc report "$RECURSIVE" --view flat --ranks 7
    assert_contains "$output" "nothing was measured on rank 7"
    run -1 profile-hpc report "$RECURSIVE" --metric CYCLE
    assert_contains "$output" "the nearest is 'CPUTIME'"
    run -1 bash -c 'profile-hpc report "$1" >/dev/full' - "$RECURSIVE"
    assert_contains "$output" "cannot write the report"
}
