#!/usr/bin/env bats
# What is counted and not sampled: mpi, io and MEMLEAK.
load ../helpers

setup_file() {
    compile adapters/files.c
    compile adapters/heap.cc
}

# query RESULT VIEW FILTER [OPTION]...
query() {
    ask "$1" "$3" --view "$2" "${@:4}"
}

# Calls, bytes sent and bytes received of each function that is named.
mpi_counts() {
    local call
    for call in "${@:2}"; do
        query "$1" mpi ".calls[] | select(.call == \"MPI_$call\") |
            \"$call \(.calls) \(.bytes_sent) \(.bytes_received)\""
    done
}

# launch openmpi|mpich RANKS OPTION_OR_PROGRAM...
launch() {
    local launcher=mpirun
    [[ $1 == openmpi ]] || launcher=mpirun.mpich
    on_loopback timeout -k 5 120 "$launcher" -n "$2" profile-hpc run --mpi -o result "${@:3}" </dev/null
}

assert_messages_counted() {
    assert_equal "$(mpi_counts result Send Isend Irecv Startall Sendrecv Sendrecv_replace Mrecv \
        Ssend Recv Bcast Reduce Allreduce Gather Scatterv Allgatherv Alltoall Reduce_scatter \
        Neighbor_alltoall Put Get Finalize | paste -sd,)" "$(paste -sd, <<END
Send 30 120000 0
Isend 720 2880 0
Irecv 753 0 122880
Startall 15 180 180
Sendrecv 3 120 120
Sendrecv_replace 3 72 72
Mrecv 3 0 84
Ssend 3 0 0
Recv 3 0 0
Bcast 6 40 80
Reduce 3 120 40
Allreduce 3 120 120
Gather 3 120 120
Scatterv 3 24 24
Allgatherv 3 24 72
Alltoall 3 360 360
Reduce_scatter 3 72 24
Neighbor_alltoall 3 240 240
Put 3 120 0
Get 3 0 240
Finalize 3 0 0
END
    )"
    assert_equal "$(query result mpi '[.peers[] | select(.from == 1) | [.to, .messages, .bytes]] | @json')" \
        '[[2,18,40152],[0,240,960]]'
    assert_equal "$(query result mpi '.sizes[] | select(.call == "MPI_Send") | [.[]] | .[1:4] | @csv')" 2048,4096,30
    assert_equal "$(query result mpi '.rows[] | select(.call == "MPI_Send") | "\(.function):\(.line)"')" \
        "ring:$(grep -n 'MPI_Send(' "$SOURCE/tests/adapters/programs/messages.c" | cut -d: -f1)"
    assert_equal "$(query result mpi '.calls[] | select(.call == "MPI_Scatterv") | .bytes_received' --ranks 2)" 12
    assert_contains "$(profile-hpc report result --view mpi --format csv | head -1)" \
        call,calls,bytes_sent,bytes_received,seconds
}

# Each of the 774 messages has two ends that agree, and a call around each.
assert_messages_traced() {
    profile-hpc export result --format perfetto -o trace.json
    assert_equal "$(jq -c '[.traceEvents[] | select(.bind_id)] | group_by(.bind_id) |
        map(sort_by(.name) | length == 2 and .[0].name == "receive" and .[0].ts >= .[1].ts and
            .[0].args.bytes == .[1].args.bytes) | [length, all]' trace.json)" '[774,true]'
    assert_equal "$(query result timeline '[.messages[] | select(.from_lane == 1 and .to_lane == 0 and
        .sent <= .received)] | length' --threads 0)" 240
    require otf2-print
    profile-hpc export result --format otf2 -o otf2
    otf2-print --warnings-as-errors otf2/traces.otf2 >events
    assert_equal "$(awk '$1 == "ENTER" { call[$2] = $5 } $1 ~ /^MPI_/ { print $1, call[$2] }' events |
        grep -cE '^MPI_SEND "MPI_Send"|^MPI_RECV "MPI_Wait"')" 60
    assert_equal "$(grep -c '^MPI_COLLECTIVE_BEGIN' events)" "$(grep -c '^MPI_COLLECTIVE_END' events)"
    /usr/bin/python3 -c 'import otf2' || skip "python3-otf2 is not installed"
    assert_equal "$(/usr/bin/python3 "$SOURCE/tests/adapters/programs/read_otf2.py" otf2/traces.otf2 | sort)" \
        "0,1,2 allgatherv=3 allreduce=3 alltoall=3 bcast@0=3 gather@0=3 messages=54 reduce@0=3 reduce_scatter=3 scatterv@0=3
2,1,0 barrier=3
2,1,0 bcast@2=3 messages=720"
}

@test "Open MPI's calls, bytes, sizes and peers are exact, and a pause leaves calls out" {
    require mpicc
    CC=mpicc compile adapters/messages.c
    launch openmpi 3 --trace "$PROGRAMS/messages" all
    assert_messages_counted
    assert_messages_traced
}

@test "MPICH's calls, bytes, sizes and peers are exact" {
    require mpicc.mpich
    CC=mpicc.mpich compile adapters/messages.c -w -o messages
    launch mpich 3 --trace ./messages all
    assert_messages_counted
    assert_messages_traced
}

@test "a message is drawn in every window that it crosses, and in no later one" {
    require mpicc
    CC=mpicc compile adapters/late.c
    launch openmpi 2 --trace "$PROGRAMS/late"
    read -r sent received < <(query result timeline '.messages[] | "\(.sent) \(.received)"')
    for window in "$sent -0.01 1" "$sent 2 1" "$received -0.01 1" "$received 0.000001 0"; do
        read -r from to count < <(awk '{ printf "%.6f %.6f %d\n", $1 + $2, $1 + $2 + 0.02, $3 }' <<<"$window")
        assert_equal "$(query result timeline '.messages | length' --from "$from" --to "$to")" "$count"
    done
}

@test "the table of wrappers agrees with mpi.h" {
    require mpicc
    CC=mpicc compile adapters/arities.c -w -I"$SOURCE"
}

@test "threads that share MPI, in a library that only its host can see, are counted exactly" {
    require mpicc
    CC=mpicc compile adapters/messages.c -shared -fPIC -o module.so
    TEST_GLIBC_LIBDIR='' compile adapters/host.c -ldl # the machine's MPI needs the machine's glibc
    launch openmpi 2 "$PROGRAMS/host" ./module.so threads
    assert_equal "$(mpi_counts result Irecv Isend Waitall | paste -sd,)" \
        "Irecv 3000 0 24000,Isend 3000 24000 0,Waitall 3000 0 0"
}

fortran_is_counted() {
    local binding
    for binding in -UBINDING -DBINDING=mpi -DBINDING=mpi_f08; do
        "$2" -O2 -g "$binding" "$SOURCE/tests/adapters/programs/ring.F90" -o ring
        launch "$1" 2 ./ring
        assert_equal "$(query result mpi '[.rows[] | [.call, .calls, .bytes_sent, .bytes_received,
            (.file | endswith("ring.F90"))] | join(" ")] | sort | join(",")')" \
            "MPI_Allreduce 2 64 64 true,MPI_Finalize 2 0 0 true,MPI_Init 2 0 0 true,MPI_Sendrecv 20 16000 16000 true"
        rm -r result result.zip
    done
}

@test "each of Open MPI's Fortran bindings is counted once" {
    require mpifort gfortran
    fortran_is_counted openmpi mpifort
}

@test "each of MPICH's Fortran bindings is counted once" {
    require mpifort.mpich gfortran
    fortran_is_counted mpich mpifort.mpich
}

@test "an unknown MPI is left alone, with a message" {
    compile adapters/serial_mpi.c -shared -fPIC -o libserial.so
    compile adapters/serial_mpi.c -DMAIN "$PWD/libserial.so"
    run -0 profile-hpc run --mpi -o result "$PROGRAMS/serial_mpi"
    assert_contains "$output" "MPI calls were not counted: $PWD/libserial.so is neither"
}

@test "nothing is wrapped unless it is asked for" {
    run -0 profile-hpc run -o plain cat /proc/self/maps
    [[ $output == *libprofile-hpc.so* && ! $output =~ libprofile-hpc-(mpi|io|heap) ]]
    run -1 profile-hpc report plain --view memory
    assert_contains "$output" "run --memleak"
}

file_counts() {
    query "$1" io '[.files[] | [(.file | sub(".*/"; "")), .reads, .bytes_read, .writes, .bytes_written] |
        join(" ")] | sort | join(",")'
}

@test "I/O is exact by file and by call path, however the program was compiled or is sampled" {
    local expected="<pipe> 1 7 1 7,other �.dat 0 0 1 11,posix.dat 1 30000 10 50000,stdio.txt 3003 33007 3002 33007"
    profile-hpc run -e IO -o result "$PROGRAMS/files" known
    assert_equal "$(file_counts result)" "$expected"
    assert_equal "$(query result io '.paths[] | select(.call == "fprintf") | "\(.calls) \(.bytes_written) \(.path)"')" \
        "3000 30000 main thread > main > streams"
    assert_equal "$(query result flat '.rows[] | select(.name == "posix") | .inclusive' --metric IO-WRITTEN)" 50018

    compile adapters/files.c -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -o fortified
    profile-hpc run -e REALTIME --io -o shielded ./fortified known
    assert_equal "$(file_counts shielded)" "$expected"
}

@test "past 4,096 names, files are counted together" {
    profile-hpc run --io -o result "$PROGRAMS/files" many
    assert_equal "$(query result io '.files | "\(length) \(map(.bytes_written) | add)"')" "4097 10000"
}

# The first finding, but for that of a machine too busy to run the program.
first_finding() {
    query "$1" summary '[.findings[] | select(.kind != "blocked")][0] | "\(.kind): \(.text) \(.evidence)"'
}

@test "tiny writes are the first finding, and buffered ones are none" {
    profile-hpc run --io -o tiny "$PROGRAMS/files" tiny
    [[ $(first_finding tiny) == "tiny_writes: "*"200,000 writes of 4 B"*"write from write_each_byte at files.c:"*"/bytes.dat."* ]]
    profile-hpc run --io -o flushed "$PROGRAMS/files" flushed
    [[ $(first_finding flushed) == "tiny_writes: "*"200,000 writes of 8 B"*"fflush from log_each_step"* ]]
    profile-hpc run --io -o buffered "$PROGRAMS/files" buffered
    assert_equal "$(query buffered summary '.findings[] | select(.kind == "tiny_writes")')" ""
}

# heap_counts RESULT FUNCTION: allocated, freed, never freed and held at the peak beneath it.
heap_counts() {
    query "$1" memory "[.rows[] | select(.path | test(\"> $2\"))] |
        [map(.bytes_allocated), map(.bytes_freed), map(.bytes_leaked), map(.bytes_at_peak) | add] | join(\" \")"
}

@test "allocations are exact by call path, across threads and fork, and a leak is the first finding" {
    profile-hpc run -e MEMLEAK -o result "$PROGRAMS/heap" leaks
    assert_equal "$(heap_counts result 'leaks >')" "2000000 0 2000000 500000"
    assert_equal "$(heap_counts result tidies)" "600000 600000 0 0"
    assert_equal "$(heap_counts result holds_the_peak)" "8388608 8388608 0 8388608"
    assert_equal "$(heap_counts result leaks_in_every_way)" "2367 120 2247 0"
    assert_equal "$(heap_counts result is_freed_in_a_child_too)" "4000 4000 0 0"
    assert_equal "$(query result memory '[.rows[] | select(.function == "allocate" and (.path | startswith("thread")))] |
        [map(.allocations), map(.bytes_freed) | add] | join(" ")')" "20000 480000"
    [[ $(COLUMNS=100 profile-hpc report result --view memory | sed -n 2p) == *"Never freed"* ]]
    assert_equal "$(query result memory '.peak[0].function')" holds_the_peak
    assert_contains "$(first_finding result)" \
        "leak: Memory leaks: 1.91 MiB in 200 blocks, allocated by malloc from allocate at heap.cc:"
}

@test "a tidy program gets no alarm, and one block kept to the end only a note" {
    profile-hpc run -e MEMLEAK -o tidy "$PROGRAMS/heap" tidy
    assert_equal "$(query tidy summary '.findings[] | select(.kind | test("leak|freed"))')" ""
    profile-hpc run -e MEMLEAK -o keeps "$PROGRAMS/heap" keeps
    assert_equal "$(query keeps summary '.findings[] | select(.kind | test("leak|freed")) | .severity')" note
}

@test "short threads that allocate do not fill the arena, and are counted exactly" {
    run -0 profile-hpc run -e MEMLEAK --local-size 4M -o result "$PROGRAMS/heap" threads
    [[ $output != *"ran out"* ]] || fail "$output"
    [[ $(heap_counts result leaks_briefly) == "648000 600000 48000 "* ]]
    # The last thread is not short, and keeps its counts. The stream of the short ones follows it.
    last=$(query result threads '.rows | length - 2')
    assert_equal "$(query result memory .totals.bytes_leaked --threads "$last")" 7000
}

@test "sampled allocations estimate the same totals" {
    profile-hpc run -e MEMLEAK@2K -o result "$PROGRAMS/heap" drips
    assert_near "$(query result memory .totals.allocations)" 1000000 5
    assert_near "$(query result memory .totals.bytes_leaked)" 23500000 6
}

@test "what is never freed equals what Valgrind finds in use at exit" {
    require valgrind
    TEST_GLIBC_LIBDIR='' compile adapters/heap.cc -o heap # Valgrind needs the loader's debug symbols
    profile-hpc run -e MEMLEAK -o result ./heap leaks
    valgrind --child-silent-after-fork=yes --log-file=log ./heap leaks
    # Valgrind has the C library release its cached thread stacks at exit.
    assert_equal "$(query result memory '[.rows[] | select(.path | test("passes_between") | not)] |
        "\(map(.bytes_leaked) | add) bytes in \(map(.blocks_leaked) | add) blocks"')" \
        "$(sed -n 's/.*in use at exit: //p' log | tr -d ,)"
}

@test "a shell, its pipes and its children work with everything wrapped, and a kill loses no count" {
    # shellcheck disable=SC2016
    run -137 --separate-stderr profile-hpc run --mpi --io --memleak -e REALTIME -o result \
        bash -c 'seq 1000 | sort -rn >sorted; head -1 sorted; echo "$(printf x)" >last; kill -9 $$'
    assert_equal "$output" 1000
    assert_equal "$(query result io '.files[] | select(.file | endswith("/last")) | .bytes_written')" 2
    assert_contains "$(profile-hpc report result --view memory)" "Not every rank reached its exit"
}
