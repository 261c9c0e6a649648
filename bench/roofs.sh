#!/bin/bash
# roofs.sh [THREADS]: this node's roofs beside likwid-bench's, on x86-64 with AVX2 or AVX-512.
set -euo pipefail
threads=${1:-1}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
vectors=avx
! grep -qw avx512f /proc/cpuinfo || vectors=avx512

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
        likwid-bench -s 1 -t "$test" -W "N:$1:$threads" 2>/dev/null | sed -n "s|^$2/s:\s*||p"
    done | sort -g | tail -1
}

printf '%-22s %10s %14s %7s\n' "$threads thread(s), in G/s" profile-hpc likwid-bench ratio
jq -r '.roofs[] | [.name, .flop_per_second // .bytes_per_second, .data_bytes // 0] | @tsv' \
    "$work/result/roofline.json" | while IFS=$'\t' read -r name ours size; do
    case $name in
    scalar*) theirs=$(likwid "$((16 * threads))kB" MFlops peakflops) ;;
    *double) theirs=$(likwid "$((16 * threads))kB" MFlops "peakflops_${vectors}_fma") ;;
    *single) theirs=$(likwid "$((16 * threads))kB" MFlops "peakflops_sp_${vectors}_fma") ;;
    *) theirs=$(likwid "$((size / 1000))kB" MByte {load,copy,update,daxpy}_"$vectors") ;;
    esac
    awk -v name="$name" -v ours="$ours" -v theirs="$theirs" \
        'BEGIN { printf "%-22s %10.1f %14.1f %7.2f\n", name, ours / 1e9, theirs / 1e3, ours / theirs / 1e6 }'
done
