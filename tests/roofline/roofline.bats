#!/usr/bin/env bats
# The roofline, by a counting run.
load ../helpers

setup() {
    require valgrind
    enter_scratch
    # Known roofs, so that what is said of them can be checked. One test measures real ones.
    export XDG_CACHE_HOME=$PWD/cache
    local model
    model=$(sed -n '/^model name/ { s/[^:]*: //; s/[^A-Za-z0-9]/-/g; p; q }' /proc/cpuinfo)
    mkdir -p cache/profile-hpc
    echo '[{"name": "scalar peak", "flop_per_second": 1e12},
        {"name": "vector peak, double", "flop_per_second": 2e12},
        {"name": "vector peak, single", "flop_per_second": 4e12},
        {"name": "L1 bandwidth", "bytes_per_second": 1e15},
        {"name": "memory bandwidth", "bytes_per_second": 1}]' |
        tee "cache/profile-hpc/roofs-$model-"{1-on-1-1-1,2-on-1-1-1,2-on-2-{1,2}-{1,2}}.json >/dev/null
}

# column FUNCTION NAME: of that function's hottest loop.
column() {
    ask result "[.rows[] | select(.function == \"$1\")] | max_by(.seconds) | $2" --view roofline
}

# check_kernels ARGUMENT...: the counts are what ./kernels says that they are, in the same order.
check_kernels() {
    rm -rf result result.zip
    profile-hpc roofline --count -o result ./kernels "$@" >known
    jq -r '.loops[] | select(.flop > 1e6) | "\(.flop) \(.bytes)"' result/roofline.json >counted
    assert_equal "$(wc -l <known) $(wc -l <counted)" "3 3"
    while read -r flop bytes _ known_flop known_bytes; do
        assert_near "$flop" "$known_flop" 2
        assert_near "$bytes" "${known_bytes:-$bytes}" 2
    done < <(paste -d ' ' counted known)
}

hottest_roof() {
    ask result '.rows[0] | "\(.roof); \(.counts)"' --view roofline
}

@test "scalar kernels are counted within 2%, and once across a fork" {
    compile roofline/kernels.c -fno-toplevel-reorder -fno-tree-vectorize -o kernels
    check_kernels 200 fork
    assert_equal "$(hottest_roof)" "scalar peak; counted"
    assert_near "$(column triad '.speed_up * .gflops')" 1000 1
    assert_near "$(column triad '.intensity')" 0.0833 1
    assert_near "$(column triad '.iterations')" $((200 * 64 * 4099)) 0
    assert_equal "$(column triad .trips) $(column stencil .trips) $(column product .trips)" "4099 4097 64"
    run -0 profile-hpc report result.zip --view roofline --format csv
    assert_contains "${lines[0]}" loop,seconds,flop,bytes
}

@test "vector kernels are counted within 2%, in double and in single" {
    grep -qw fma /proc/cpuinfo || skip "this processor has no fused multiply-add"
    compile roofline/kernels.c -fno-toplevel-reorder -O3 -mavx2 -o kernels
    check_kernels 150
    assert_equal "$(hottest_roof)" "vector peak, double; counted"
    compile roofline/kernels.c -fno-toplevel-reorder -O3 -mavx2 -mfma -DREAL=float -o kernels
    check_kernels 150
    jq -e '[.loops[] | select(.single_flop > 0.9 * .flop and .flop > 1e6)] | length == 2' result/roofline.json
}

@test "a loop is held by no cache or memory that its data do not come through" {
    compile roofline/traffic.c -o traffic
    profile-hpc run --roofs=yes -o node true
    profile-hpc roofline --count -o result ./traffic "$(jq .cache_share node/roofline.json)"
    # Each line is read and written back, but for those that the cache holds at the end.
    assert_near "$(column in_memory '.memory_bytes / .iterations')" 125 4
    assert_equal "$(column in_later_cache '.memory_bytes < 1e6')" true

    # roof_with FUNCTION BYTES: its roof, if L2 and memory each move so much in the loop's time.
    roof_with() {
        jq --argjson rate "$(column "$1" ".iterations * $2 / .seconds")" \
            '.roofs[4:] = [{name: ("L2", "memory"), bytes_per_second: $rate} | .name += " bandwidth"]' \
            result/roofline.json >changed
        mv changed result/roofline.json
        column "$1" '"\(.roof) \(.speed_up | round)"'
    }
    assert_contains "$(roof_with in_first_cache 128)" "scalar peak"
    assert_equal "$(roof_with in_later_cache 128)" "L2 bandwidth 2"
    assert_equal "$(roof_with in_memory 244)" "memory bandwidth 2"
    assert_equal "$(roof_with in_memory 80)" "memory bandwidth 1"
    assert_contains "$(roof_with in_memory 30)" "scalar peak"
    jq '.threads = 2' result/roofline.json >changed
    mv changed result/roofline.json
    assert_equal "$(column in_memory '[.roof, .speed_up] | tojson')" '["",null]'
}

@test "the chart works in a browser" {
    require chromium node
    [[ -d $SOURCE/node_modules/playwright-core ]] || skip "run 'npm ci' for Playwright"
    compile roofline/kernels.c -fno-tree-vectorize -o kernels
    profile-hpc roofline --count -o result ./kernels 200
    node --test-reporter=spec "$SOURCE/tests/view/browser/roofline.test.mjs"
}

@test "the roofs are measured, and the second run is announced" {
    run -0 profile-hpc roofline --count --measure-roofs -o result true
    assert_contains "${lines[0]}" "true will run twice"
    jq -e '.roofs | .[0].flop_per_second > 1e8 and .[1].flop_per_second > .[0].flop_per_second and
        .[1].flop_per_second < 1e12 and .[-1].name == "memory bandwidth" and
        .[-1].bytes_per_second < .[3].bytes_per_second' result/roofline.json
}

@test "the program keeps its processors, its input and its status" {
    echo line >input
    # shellcheck disable=SC2016
    OMP_PROC_BIND=true run -0 profile-hpc roofline --count -o result \
        sh -c 'read -r text; echo "$text $(grep Cpus_allowed_list /proc/self/status)" >>seen' <input
    assert_equal "$(uniq -c seen)" "      2 line $(grep Cpus_allowed_list /proc/self/status)"
    run -3 profile-hpc roofline --count -o result sh -c 'echo ran >>runs; exit 3'
    assert_contains "$output" "it is not run again"
    assert_equal "$(<runs)" ran
    run -1 profile-hpc report result-2 --view roofline
    assert_contains "$output" "has no roofline"
}

@test "code that Valgrind cannot run gets the reason, and no point" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    # Only the counting run meets the instruction, so that any processor will do.
    echo '__attribute__((constructor)) static void wide(void) {
        if (strstr(getenv("LD_PRELOAD"), "vgpreload")) __asm__("vaddpd %zmm0, %zmm0, %zmm0"); }' >wide.c
    compile roofline/kernels.c -include stdlib.h -include string.h wide.c -o kernels
    run -0 profile-hpc roofline --count -o result ./kernels 200
    assert_contains "$output" "as with AVX-512"
    assert_equal "$(column triad '"\(.flop) \(.counts)"')" "null unknown"
}

@test "a function that takes another way in the counting run gets no point, and others keep theirs" {
    compile roofline/two_ways.c -o two_ways
    profile-hpc roofline --count -o result ./two_ways
    profile-hpc report result --view roofline --format json |
        jq -e '[.rows[] | select(.function == "scale").counts] | length > 1 and unique == ["unknown"]'
    assert_equal "$(ask result '[.rows[] | select(.function == "shuffle_and_scale").flop] | max' --view roofline)" \
        $((2 * 1999 * 10000))
}

@test "Ctrl-C after the program has ended starts no second run" {
    # shellcheck disable=SC2016
    run -130 env --default-signal profile-hpc roofline --count -o result \
        sh -c 'echo ran >>runs; kill -INT $(ps -o ppid= $PPID)'
    assert_equal "$(<runs)" ran
}

@test "a counting run that goes otherwise gives no point" {
    run -0 profile-hpc roofline --count -o result mkdir once
    assert_contains "$output" "the counting run ended with status 1"
    assert_equal "$(jq '.loops | length' result/roofline.json)" 0
}

@test "trips are exact for loops that are entered by a jump, or left early" {
    local level
    for level in -O1 -O2 -Os; do
        compile roofline/trips.c "$level" -fno-tree-vectorize -o trips
        profile-hpc roofline --count -o "result$level" ./trips
        ln -sfn "result$level" result
        assert_equal "$(column left_early '.trips')" 1000
        # One that is tested at its top reaches its head once more than its body.
        assert_near "$(column varied .trips)" 500.5 0.2
    done
}

@test "the setting adds a time and INSTRUCTIONS after the events that were asked for" {
    profile-hpc run -e PAGE-FAULTS --roofline -o result true
    assert_equal "$(jq -r '[.events[:2][].name] | join(" ")' result/manifest.json)" "PAGE-FAULTS CPUTIME"
    assert_contains "$(jq '[.events[].name, .warnings[]]' result/manifest.json)" INSTRUCTIONS
    assert_equal "$(jq '.roofs[0].flop_per_second' result/roofline.json)" 1000000000000
    run -3 profile-hpc run --roofline -o failed sh -c 'exit 3'
    [[ ! -e failed/roofline.json ]]
}

@test "threads that come one after the other do not share the roofs" {
    compile roofline/kernels.c -o kernels
    profile-hpc run --roofs=yes -o result sh -c './kernels 2000; ./kernels 2000'
    assert_equal "$(jq .threads result/roofline.json)" 1
}

@test "threads that work after a long serial set-up share the roofs" {
    (($(nproc) > 1)) || skip "two threads need two cores"
    echo '__attribute__((constructor)) static void set_up(void) { while (clock() < 400000); }' >set_up.c
    compile roofline/kernels.c -fopenmp -fno-tree-vectorize -include time.h set_up.c -o kernels
    OMP_NUM_THREADS=2 profile-hpc run --roofs=yes -o result ./kernels 1000
    assert_equal "$(jq .threads result/roofline.json)" 2
}

@test "it refuses to start once for each rank, or to profile srun" {
    OMPI_COMM_WORLD_SIZE=2 run -1 profile-hpc roofline touch ran
    assert_contains "$output" "not for each rank"
    run -1 profile-hpc roofline -- srun touch ran
    assert_contains "$output" "--launcher 'srun -n 4'"
    run -2 profile-hpc roofline --launcher "'srun" touch ran
    [[ ! -e ran ]]
}

@test "roofline -o names the result as run -o does: a directory in use, and patterns" {
    mkdir work
    cd work
    touch other
    profile-hpc roofline -o . true
    profile-hpc roofline -o . true
    [[ -s profile-hpc-true-roofline.zip && -s profile-hpc-true-roofline-2.zip && ! -e ../work-2 ]]
    SLURM_JOB_ID=42 profile-hpc roofline -o r%j true
    [[ -s r42/roofline.json && -s r42.zip ]]
    SLURM_JOB_ID=42 profile-hpc roofline -o r%%j true
    [[ -s r%j/roofline.json && -s r%j.zip ]]
}
