#!/usr/bin/env bats
# offline
# Every parser, on input that is damaged from a fixed seed. slow/fuzz.bats searches with libFuzzer.
load helpers
load fuzz/seeds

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

@test "requests to the server" {
    [[ -x $BUILD/profile-hpc-viewer ]] || skip "built without libmicrohttpd"
    survives server 40
}
