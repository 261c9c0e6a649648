#!/usr/bin/env bats
# Every parser, under libFuzzer, ASan and UBSan, each for FUZZ_SECONDS. See docs/fuzzing.md.
load ../helpers
load ../fuzz/seeds

GUIDED=$BUILD/../guided

# What the generator does not invent: counted calls and messages.
run_programs() {
    CC=mpicc compile adapters/messages.c
    compile adapters/files.c
    compile adapters/heap.cc
    mkdir results
    on_loopback timeout -k 5 120 mpirun -n 3 profile-hpc run --mpi --trace -o results/mpi "$PROGRAMS/messages" all </dev/null
    profile-hpc run -e REALTIME --io -o results/io "$PROGRAMS/files" known
    profile-hpc run --memleak --no-sources -o results/heap "$PROGRAMS/heap" leaks
}

setup_file() {
    require clang mpicc
    mkdir -p "$GUIDED"
    local sanitizers=(-fsanitize={fuzzer-no-link,address,undefined} -fno-sanitize-recover=all)
    env -C "$GUIDED" "$SOURCE/configure" --quiet CC=clang CFLAGS="-O1 -g ${sanitizers[*]}"
    make -s -C "$GUIDED" -j"$(nproc)" tests/fuzz/guided
    enter_scratch
    run_programs
    make_results
}

# The corpus, and any input that finds a fault, stay in $GUIDED.
search() {
    cp -r "$BATS_FILE_TMPDIR/scratch/results" .
    "seed_$1"
    mkdir -p "$GUIDED/corpus/$1"
    ln -s "$GUIDED/corpus" .
    G_SLICE=always-malloc FUZZ_TARGET=$1 "$GUIDED/tests/fuzz/guided" "corpus/$1" \
        -max_total_time="${FUZZ_SECONDS:-60}" -timeout=20 -malloc_limit_mb=256 -max_len=300000 \
        -entropic=0 -close_fd_mask=2 -artifact_prefix="$GUIDED/$1-"
}

@test "SPEC, options and configuration files" { search settings; }
@test "the frames and the index of a block file" { search blocks; }
@test "node files, through the reduction and the views" { search nodes; }
@test "the database and the manifest, through the views" { search database; }
@test "zip archives" { search zip; }
@test "binaries" { search binary; }
@test "structure files" { search structure; }
@test "callgrind's counts" { search callgrind; }
@test "HPCToolkit's databases, through import and the views" { search import; }
@test "requests to the server" { search server; }
@test "an arena that the program has scribbled on" { search arena; }
@test "squeue's answer, and the launchers' variables" { search slurm; }
@test "call frame information, in the collector" { search cfi; }
