#!/bin/bash
# roofs.sh [THREADS]: this node's roofs beside likwid-bench's, on x86-64 with AVX2 or AVX-512.
set -euo pipefail
threads=${1:-1} rounds=${ROUNDS:-3}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
vectors=avx register=ymm width=32
! grep -qw avx512f /proc/cpuinfo || vectors=avx512 register=zmm width=64

# likwid-bench has no scalar kernel with fused multiply-adds, and none that only adds one array to
# another, which is what fills the ports of L1. It takes further kernels from here.
kernels=$work/.likwid/bench/x86-64
mkdir -p "$kernels"
{
    printf '%s\n' 'STREAMS 1' 'TYPE DOUBLE' 'FLOPS 28' 'BYTES 8' 'LOOP 1'
    printf 'vfmadd231sd xmm%d, xmm14, xmm15\n' {0..13}
} >"$kernels/scalar_fma.ptt"
{
    printf '%s\n' 'STREAMS 2' 'TYPE DOUBLE' 'FLOPS 1' 'BYTES 24' "LOOP $width"
    for part in {0..7}; do
        place="GPR1*8 + $((part * width))"
        echo "vmovapd $register$part, [STR0 + $place]"
        echo "vaddpd $register$part, $register$part, [STR1 + $place]"
        echo "vmovapd [STR0 + $place], $register$part"
    done
} >"$kernels/add.ptt"

echo '#include <time.h>
int main(void) {
#pragma omp parallel
    while (clock() < CLOCKS_PER_SEC / 5) {}
}' | cc -fopenmp -x c -o "$work/spin" -

# likwid SIZE FIGURE TEST...: the best of the tests, in millions a second, over $iterations.
likwid() {
    local test
    for test in "${@:3}"; do
        HOME=$work likwid-bench -i "$iterations" -t "$test" -W "N:$1:$threads" 2>/dev/null </dev/null |
            sed -n "s|^$2/s:\s*||p"
    done | sort -g | tail -1
}

# Prints each roof's name, our figure, that of likwid-bench's kernels, and that with ours among them.
take_turns() {
    rm -rf "$work"/result*
    OMP_NUM_THREADS=$threads profile-hpc roofline --measure-roofs -o "$work/result" "$work/spin" 2>&1 |
        { grep busy >&2 || true; }
    jq -r '.roofs[] | [.name, (.flop_per_second // .bytes_per_second | floor), .data_bytes // 0] | @tsv' \
        "$work/result/roofline.json" | while IFS=$'\t' read -r name ours size; do
        iterations=$((size ? ours / size / 3 + 1 : 200000)) added=0
        small=$((16 * threads))kB size=${size}B
        case $name in
        scalar*) stock=$(likwid "$small" MFlops peakflops) added=$(likwid "$small" MFlops scalar_fma) ;;
        *double) stock=$(likwid "$small" MFlops "peakflops_${vectors}_fma") ;;
        *single) stock=$(likwid "$small" MFlops "peakflops_sp_${vectors}_fma") ;;
        *) stock=$(likwid "$size" MByte {load,copy,update,daxpy}_"$vectors") added=$(likwid "$size" MByte add) ;;
        esac
        echo "[\"$name\", $ours, ${stock}e6, ${added}e6]"
    done
}

# The bandwidth of memory drifts on a shared host, so these are medians of several turns.
printf '%-22s %11s %16s %16s\n' "$threads thread(s), in G/s" profile-hpc "its kernels" "with ours too"
for ((round = 0; round < rounds; round++)); do take_turns; done |
    jq -rs 'def median(f): map(f) | sort | .[length / 2 | floor] / 1e9;
        group_by(.[0])[] | [.[0][0], median(.[1]), median(.[2]), median(.[2:] | max)] | @tsv' |
    awk -F '\t' '{ printf "%-22s %11.1f %9.1f (%.2f) %9.1f (%.2f)\n", $1, $2, $3, $2 / $3, $4, $2 / $4 }'
