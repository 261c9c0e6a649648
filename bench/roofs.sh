#!/bin/bash
# roofs.sh [THREADS]: this node's roofs beside likwid-bench's, on x86-64 with AVX2 or AVX-512.
set -euo pipefail
threads=${1:-1}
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
OMP_NUM_THREADS=$threads profile-hpc roofline --measure-roofs -o "$work/result" "$work/spin" 2>&1 |
    { grep busy || true; }

# likwid SIZE FIGURE TEST...: the best of the tests, in millions a second.
likwid() {
    local test
    for test in "${@:3}"; do
        HOME=$work likwid-bench -s 1 -t "$test" -W "N:$1:$threads" 2>/dev/null | sed -n "s|^$2/s:\s*||p"
    done | sort -g | tail -1
}

printf '%-22s %11s %16s %16s\n' "$threads thread(s), in G/s" profile-hpc "its kernels" "with ours too"
jq -r '.roofs[] | [.name, .flop_per_second // .bytes_per_second, .data_bytes // 0] | @tsv' \
    "$work/result/roofline.json" | while IFS=$'\t' read -r name ours size; do
    small=$((16 * threads))kB size=$((size / 1000))kB added=0
    case $name in
    scalar*) stock=$(likwid "$small" MFlops peakflops) added=$(likwid "$small" MFlops scalar_fma) ;;
    *double) stock=$(likwid "$small" MFlops "peakflops_${vectors}_fma") ;;
    *single) stock=$(likwid "$small" MFlops "peakflops_sp_${vectors}_fma") ;;
    *) stock=$(likwid "$size" MByte {load,copy,update,daxpy}_"$vectors") added=$(likwid "$size" MByte add) ;;
    esac
    awk -v name="$name" -v ours="$ours" -v stock="$stock" -v added="$added" 'BEGIN {
        ours /= 1e9; stock /= 1e3; added /= 1e3; best = added > stock ? added : stock
        printf "%-22s %11.1f %9.1f (%.2f) %9.1f (%.2f)\n", name, ours, stock, ours / stock, best, ours / best
    }'
done
