#!/usr/bin/env bats
# offline
# Every parser, on input that is damaged from a fixed seed. slow/fuzz.bats searches with libFuzzer.
load ../helpers
load seeds

setup_file() {
    enter_scratch
    make_results
}

# survives TARGET ROUNDS: so many for each seed. Some damage must get through, and some must not.
survives() {
    cp -r "$BATS_FILE_TMPDIR/scratch/results" .
    "seed_$1"
    FUZZ_TARGET=$1 run -0 "$BUILD/tests/fuzz/seeded" "$2" "seeds/$1"/*
    [[ ${lines[-1]} =~ ^[1-9][0-9]*\ accepted,\ [1-9][0-9]*\ refused$ ]]
}

@test "SPEC, options and configuration files" { survives settings 500; }
@test "the frames and the index of a block file" { survives blocks 1000; }
@test "node files, through the reduction and the views" { survives nodes 100; }
@test "the database and the manifest, through the views" { survives database 150; }
@test "zip archives" { survives zip 300; }
@test "binaries" { survives binary 50; }
@test "structure files" { survives structure 500; }
@test "callgrind's counts" { survives callgrind 200; }
@test "HPCToolkit's databases, through import and the views" { survives import 60; }
@test "an arena that the program has scribbled on" { survives arena 600; }
@test "squeue's answer, and the launchers' variables" { survives slurm 500; }
@test "call frame information, in the collector" { survives cfi 300; }

@test "requests to the server" {
    [[ -x $BUILD/profile-hpc-viewer ]] || skip "built without libmicrohttpd"
    survives server 40
}

@test "an unwind rule that never ends is given up" {
    # The frame's address is an expression that jumps back to its own start.
    printf '%s\n' .text .cfi_startproc '.cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff' '.skip 8' .cfi_endproc >endless.s
    seed_frames endless endless.s -Wa,--noexecstack
    FUZZ_TARGET=cfi timeout -s KILL 120 "$BUILD/tests/fuzz/seeded" 0 seeds/cfi/endless
}
