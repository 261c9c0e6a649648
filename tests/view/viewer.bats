#!/usr/bin/env bats
# The viewer in Chromium. The tests themselves are in browser/.
load ../helpers
load ../view

setup() {
    enter_scratch
    require chromium node npm unzip
    [[ -d $SOURCE/node_modules/playwright-core ]] || skip "run 'npm ci' for Playwright"
}

in_browser() {
    node --test-reporter=spec "$SOURCE/tests/view/browser/$1.test.mjs"
}

@test "every view works from a snapshot whose result is gone, and from the server" {
    generate --trace result
    profile-hpc finish result
    rm -r result
    unzip -q result.zip -d unpacked
    in_browser views
}

@test "hostile names and source text stay text" {
    measure_hostile_program
    unzip -q hostile.zip -d unpacked
    mv hostile.zip with-sources.zip
    profile-hpc pack --no-sources hostile
    unzip -q hostile.zip -d bare
    mv with-sources.zip hostile.zip
    mkdir results
    in_browser hostile
}

@test "the pages of MPI, I/O and memory show what was counted" {
    require mpicc mpirun
    CC=mpicc compile adapters/messages.c
    compile adapters/files.c
    compile adapters/heap.cc
    on_loopback timeout -k 5 120 mpirun -n 3 profile-hpc run --mpi --trace -o messages \
        "$PROGRAMS/messages" all </dev/null
    CC=mpicc compile view/stalled.c
    OMPI_MCA_mpi_yield_when_idle=0 on_loopback timeout -k 5 120 mpirun -n 2 \
        profile-hpc run -o stalled "$PROGRAMS/stalled" </dev/null
    profile-hpc run --io -o files "$PROGRAMS/files" known
    profile-hpc run --memleak -o heap "$PROGRAMS/heap" leaks
    in_browser counts
}
