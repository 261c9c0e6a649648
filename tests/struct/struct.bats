#!/usr/bin/env bats
# Binary analysis, on programs whose loops and inlined calls are known.
# offline
load ../helpers

SOURCES=$SOURCE/tests/struct/programs
SCOPES=$BUILD/tests/struct/programs/scopes
CALLS='\t(callq?|bl|blr|bctrl)(\t| |$)'
TARGETS=(x86_64 aarch64 powerpc64le)

# library COMPILER|TARGET FILE [FLAG]...: builds lib.so, with Clang for a target.
library() {
    local compiler=("$1")
    [[ $1 == *gcc ]] || compiler=(clang "--target=$1-linux-gnu" -fuse-ld=lld)
    "${compiler[@]}" -O2 -g -shared -fPIC -nostdlib -o lib.so "$SOURCES/$2" "${@:3}"
}

# addresses BINARY PATTERN: of the instructions that match.
addresses() {
    llvm-objdump -d --no-show-raw-insn --mattr=+sve "$1" 2>/dev/null | grep -P "^ *[0-9a-f]+:.*$2" | cut -d: -f1
}

# outline BINARY SOURCE [PATTERN [AWK OPTION]...]: where those instructions lie; by default, calls.
outline() {
    addresses "$1" "${3:-$CALLS}" >chosen
    "$SCOPES" "$1" chosen | awk "${@:4}" -f "$SOURCES/outline.awk" "$SOURCES/$2" - | LC_ALL=C sort -u
}

functions() {
    "$SCOPES" "$1" | awk -F'\t' '$2 == "function" { print $3 }'
}

CONTROL='cold_part > loop loop: cold
cold_part > loop loop: hot
computed_goto > loop: operation
inlined_loops > loop rows > row > loop columns > leaf: note
inlined_loops > loop rows: between
irreducible > loop loop: middle
irreducible > loop loop: top
nested_switches > loop outer > loop inner: cases
nested_switches > loop outer: cases
never_returns: fatal
never_returns: straight
two_switches > loop first: cases
two_switches > loop second: cases'

# It is up to the compiler whether a function's last call is a jump, and whether it copies a loop's
# test to before the loop.
check_control() {
    library "$@"
    echo "built with $*"
    local optional=': (after|loop|outer|inner|first|second)$|^tail_calls: tail$|^inlined_loops > leaf'
    assert_equal "$(outline lib.so control.c | grep -vE "$optional")" "$CONTROL"
}

@test "jump tables, tail calls, fatal calls, cold parts and irreducible loops, from GCC" {
    for flags in -O0 -O2 -Os "-O3 -fno-plt" "-O2 -fcf-protection"; do
        # shellcheck disable=SC2086
        check_control gcc control.c $flags
    done
    assert_contains "$(nm lib.so)" cold_part.cold
}

@test "the same from Clang, for x86-64, AArch64 and POWER" {
    require clang ld.lld
    for target in "${TARGETS[@]}"; do
        for flags in -O0 -O2 -Os; do
            check_control "$target" control.c "$flags"
        done
    done
}

@test "the same from GCC for AArch64 and POWER" {
    require aarch64-linux-gnu-gcc powerpc64le-linux-gnu-gcc
    for flags in -O0 -O2 -Os; do
        check_control aarch64-linux-gnu-gcc control.c "$flags"
        check_control powerpc64le-linux-gnu-gcc control.c "$flags" -fno-unroll-loops
    done
    check_control powerpc64le-linux-gnu-gcc control.c -mcpu=power10 -fno-unroll-loops
}

@test "the switches of a huge function keep their tables" {
    {
        echo 'void f(volatile int *a) { while (*a) {'
        for _ in {1..300}; do
            echo 'switch (*a) {' "case "{0..5}": a[1] = 1; a[2] = 2; break;" '}'
        done
        echo '} }'
    } >huge.c
    gcc -O0 -shared -fPIC -nostdlib -o lib.so huge.c
    assert_equal "$(profile-hpc struct lib.so)" "1 functions, 1 loops"
}

# The facts of the loops of kernels.c, without the count of instructions.
facts() {
    outline lib.so kernels.c "$1" -v facts=1 | sed 's/ > .*: / /; s/ instructions=.*//'
}

# expected_facts BITS
expected_facts() {
    local bytes=$(($1 / 8))
    echo "integers bits=$1 flop=0 divisions=0 loads=2/$((2 * bytes)) stores=1/$bytes
product bits=$1 flop=$((bytes / 2)) divisions=0 loads=2/$((2 * bytes)) stores=1/$bytes
quotient bits=$1 flop=$((bytes / 4)) divisions=1 loads=2/$((2 * bytes)) stores=1/$bytes
recurrence bits=0 flop=2 divisions=1 loads=1/8 stores=1/8
triad bits=$1 flop=$((bytes / 4)) divisions=0 loads=2/$((2 * bytes)) stores=1/$bytes"
}

ARITHMETIC='\t(v?(add|mul|div)[ps][sd]|v?padd|v?f(add|mul|div|madd|mla|mad)|x[sv](add|mul|div|madd)|vadduwm|add\t[vz])'

@test "each version of a loop reads as that loop, with the facts of the widest: SSE, AVX2, AVX-512" {
    local plain=(-O3 -fno-loop-unroll-and-jam)
    library gcc kernels.c "${plain[@]}"
    assert_equal "$(facts "$ARITHMETIC")" "$(expected_facts 128)"
    library gcc kernels.c "${plain[@]}" -march=haswell
    assert_equal "$(facts "$ARITHMETIC")" "$(expected_facts 256)"
    library gcc kernels.c "${plain[@]}" -march=skylake-avx512 -mprefer-vector-width=512
    assert_equal "$(facts "$ARITHMETIC")" "$(expected_facts 512)"
}

@test "the facts of NEON, SVE and VSX loops" {
    require clang ld.lld
    local plain=(-fno-unroll-loops -mllvm -force-vector-interleave=1)
    for processor in "aarch64 -march=armv8-a" "aarch64 -march=armv8.2-a+sve" \
        "powerpc64le -mcpu=power8" "powerpc64le -mcpu=power9"; do
        library "${processor% *}" kernels.c "${plain[@]}" "${processor#* }"
        assert_equal "$(facts "$ARITHMETIC")" "$(expected_facts 128)"
    done
}

@test "unrolled, jammed and peeled loops keep their nesting" {
    require clang ld.lld
    for compiler in gcc "${TARGETS[@]}"; do
        library "$compiler" kernels.c -O3 -funroll-loops -ffast-math
        assert_equal "$(outline lib.so kernels.c "$ARITHMETIC")" 'integers > loop loop: body
product > loop i > loop k > loop j: body
quotient > loop loop: body
recurrence > loop loop: body
triad > loop loop: body'
    done
}

@test "a vector loop stands outside the inlined call that fills it" {
    library gcc lambdas.cc -O3
    assert_equal "$(outline lib.so lambdas.cc "$ARITHMETIC" | sed 's/each<.*> > >/each >/')" \
        'call > loop loop > bump: bump
lambda > each > loop each > lambda::{lambda}::operator(): sum'
    "$SCOPES" lib.so | grep -P "operator\(\)\t.*lambdas.cc\t$(grep -n 'each(\[' "$SOURCES/lambdas.cc" | cut -d: -f1)\t"
}

SOLVER='OpenMP region in a > loop shared: draw
physics::solve > loop steps > physics::(anonymous namespace)::Timer::tick: tick
physics::solve > loop steps > physics::Grid<double>::relax > loop cells: update'

# solver COMPILER [FLAG]...
solver() {
    echo "building with $*"
    "$1" -O2 -g -fopenmp -o solver "$SOURCES/solver.cc" "${@:2}"
}

check_solver() {
    assert_equal "$(outline solver solver.cc 2>&1)" "$SOLVER"
}

@test "one program has one structure, however it was compiled" {
    require clang++ ld.lld
    for compiler in g++ clang++; do
        for flags in -gdwarf-4 -gdwarf-5 -gz "-gdwarf-4 -gsplit-dwarf" "-gdwarf-5 -gsplit-dwarf" \
            "-fno-pie -no-pie" "-gdwarf-4 -fdebug-types-section" "-ffunction-sections -Wl,--gc-sections"; do
            # shellcheck disable=SC2086
            solver "$compiler" $flags
            check_solver
        done
    done
    solver g++ -flto
    check_solver
    solver clang++ -flto=thin -fuse-ld=lld
    check_solver
}

@test "a function that the linker dropped leaves no lines in live code" {
    {
        cat "$SOURCES/kernels.c"
        echo 'void _start(void) { triad(0, 0, 0, 0, *(volatile long *)1); }'
        echo '#line 10000'
        echo 'void unused(volatile char *at) {'
        printf '*at = 0;\n%.0s' {1..2000}
        echo '}'
    } >program.c
    gcc -O2 -g -fno-inline -ffunction-sections -Wl,--gc-sections -nostdlib -fpie -pie -o program program.c
    run -0 "$SCOPES" program
    assert_contains "$output" triad
    assert_equal "$(awk -F'\t' '$5 >= 10000' <<<"$output")" ""
}

@test "sections compressed in the old way and with zstd" {
    solver g++
    objcopy --compress-debug-sections=zlib-gnu solver
    check_solver
    objcopy --compress-debug-sections=zstd solver || skip "this objcopy has no zstd"
    check_solver
}

separate_debug_file() {
    objcopy --only-keep-debug --compress-debug-sections solver solver.debug
    objcopy --strip-all --add-gnu-debuglink=solver.debug solver
}

@test "a separate debug file is used, but only the binary's own" {
    for build_id in sha1 none; do
        solver g++ -O1 "-Wl,--build-id=$build_id"
        objcopy --only-keep-debug solver other.debug
        solver g++ "-Wl,--build-id=$build_id"
        separate_debug_file
        check_solver
        mkdir -p .debug
        mv solver.debug .debug
        check_solver
        mv other.debug .debug/solver.debug
        [[ $(functions solver) != *solve[!r]* ]]
    done
}

@test "the debug file of libc is found by its build id, and functions have their public names" {
    local libc names
    libc=$(cc -print-file-name=libc.so.6)
    nm -D "$libc" | awk '$3 ~ /^malloc@/ { print $1 }' >chosen
    dpkg -s libc6-dbg >/dev/null || skip "libc6-dbg is not installed"
    run -0 "$SCOPES" "$libc" chosen
    assert_equal "$(cut -f1-3 <<<"${lines[0]}")" $'function\tmalloc\tmalloc/malloc.c'
    names=$(functions "$libc")
    for name in free puts printf _int_malloc strlen@plt; do
        grep -qxF "$name" <<<"$names"
    done
}

@test "dwz's shared file is followed, and missed aloud" {
    require dwz
    solver g++ -o twin
    solver g++
    dwz -m shared.debug solver twin
    assert_contains "$(readelf -S solver)" .gnu_debugaltlink
    check_solver
    objcopy --compress-debug-sections shared.debug
    separate_debug_file
    check_solver
    rm shared.debug
    run -0 profile-hpc struct solver
    assert_contains "$output" "the file that dwz moved its debug information to is missing"
}

@test "without its .dwo file a binary keeps its functions, loops and lines, and says so" {
    solver g++ -gsplit-dwarf
    rm ./*.dwo
    run -0 outline solver solver.cc
    assert_contains "$output" "a .dwo file with its debug information is missing"
    assert_contains "$output" "OpenMP region in a > loop shared: draw"
}

@test "Fortran's names are those of the source, with debug information or without" {
    require gfortran
    local flags=(-O3 -fopenmp -fno-inline -o heat "$SOURCES/heat.f90")
    gfortran -g "${flags[@]}"
    assert_equal "$(outline heat heat.f90 "$ARITHMETIC")" "diffusion::smooth > loop j > loop i: stencil"
    for name in heat heat::show fill "OpenMP region in fill" "OpenMP region in heat"; do
        functions heat | grep -qxF "$name" || fail "no $name in" "$(functions heat)"
    done
    gfortran "${flags[@]}"
    for name in diffusion::smooth show fill "OpenMP region in fill"; do
        functions heat | grep -qxF "$name" || fail "no $name in" "$(functions heat)"
    done
}

# Each function's address and number of loops.
shape() {
    "$SCOPES" "$1" | awk -F'\t' '$2 == "function" { at = $6; loops[at] = 0 } $2 == "loop" { loops[at]++ }
        END { for (at in loops) if (loops[at]) print at, loops[at] }' | sort
}

@test "stripped code keeps its functions, their cold parts and their loops" {
    require clang ld.lld
    for compiler in "${TARGETS[@]}" gcc; do
        library "$compiler" control.c -g0 -fvisibility=hidden -fasynchronous-unwind-tables
        llvm-strip -o stripped.so lib.so
        assert_equal "$(shape stripped.so)" "$(shape lib.so)"
        assert_contains "$(functions lib.so)" note@plt
    done
    local entry cold
    entry=$(nm lib.so | sed -n 's/^0*\(.*\) t cold_part$/\1/p')
    cold=$(nm lib.so | sed -n 's/ t cold_part.cold$//p')
    run -0 "$SCOPES" stripped.so <(echo "$cold")
    assert_equal "$(cut -f1,2 <<<"$output")" $'function\tstripped.so+0x'"$entry"$'\nloop\t'
    assert_contains "$(functions stripped.so)" note@plt
}

@test "the vDSO's functions have names, also behind a jump" {
    echo '__attribute__((noinline)) static int common(int clock) { return clock * clock; }
        int clock_gettime(int clock) { return common(clock); }' |
        gcc -O2 -shared -fPIC -nostdlib -x c -o '[vdso]' -
    nm '[vdso]' | sed -n 's/ t common$//p' >chosen
    strip '[vdso]'
    assert_equal "$("$SCOPES" '[vdso]' chosen | cut -f2)" clock_gettime
}

@test "the command counts what it found, and writes the same file on any number of threads" {
    library gcc kernels.c
    run -0 profile-hpc struct lib.so
    assert_equal "${lines[-1]}" "5 functions, 7 loops"
    [[ -s lib.so.struct.phpc ]]
    profile-hpc struct -j 1 -o one "$(cc -print-file-name=libm.so.6)"
    profile-hpc struct -j 5 -o five "$(cc -print-file-name=libm.so.6)"
    cmp one five
}

@test "what is no binary is refused with the reason" {
    mkfifo pipe
    echo text >text
    cc -c "$SOURCES/kernels.c"
    for refusal in "absent:No such file" "pipe:not a regular file" "text:not a 64-bit" \
        "kernels.o:neither a linked program"; do
        run -1 profile-hpc struct "${refusal%%:*}"
        assert_contains "$output" "${refusal#*:}"
    done
    library gcc kernels.c
    run -2 profile-hpc struct -o ./lib.so lib.so
    assert_contains "$output" "over itself"
    [[ ! $(compgen -G '*.phpc') ]]
}

@test "a truncated binary keeps what is left of it" {
    library gcc kernels.c
    truncate -s -2000 lib.so
    run -0 profile-hpc struct lib.so
    assert_contains "$output" "the file is truncated"
    [[ ${lines[-1]} =~ ^5\ functions,\ [1-9] ]]
}
