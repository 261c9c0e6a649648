#!/usr/bin/env bats
# Coverage-guided fuzzing of binary analysis, for FUZZ_SECONDS.
load ../helpers

@test "libFuzzer finds no fault in struct" {
    require clang ld.lld gfortran
    local programs=$SOURCE/tests/programs/struct libraries
    read -ra libraries < <(pkg-config --cflags --libs glib-2.0 libdw libelf libdeflate libzstd libxxhash)
    clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -fopenmp -DLIBFUZZER \
        -D_GNU_SOURCE -I"$SOURCE" -o fuzz "$programs/fuzz.c" "$SOURCE"/struct/*.c \
        "$SOURCE"/common/{binary_id,blockfile*,bytes,error,failure,text}.c "${libraries[@]}" -liberty -lZydis

    mkdir corpus
    local small=(-O2 -g -shared -fPIC -nostdlib "-Wl,-z,max-page-size=4096,-z,noseparate-code")
    for target in x86_64 aarch64 powerpc64le; do
        for source in control kernels; do
            clang "--target=$target-linux-gnu" -fuse-ld=lld "${small[@]}" -o "corpus/$target-$source" "$programs/$source.c"
        done
    done
    gcc "${small[@]}" -gz -o corpus/compressed "$programs/control.c"
    gcc "${small[@]}" -s -o corpus/stripped "$programs/control.c"
    g++ "${small[@]}" -fopenmp -o corpus/solver "$programs/solver.cc"
    gfortran "${small[@]}" -O3 -fopenmp -o corpus/heat "$programs/heat.f90"
    printf '\3\0\0\1\22\11\2\0\0f\0\0\0\7\20\7\5\1\2\2\11\0\0\3\20\4\2' >corpus/structure

    OMP_NUM_THREADS=1 ./fuzz -max_total_time="${FUZZ_SECONDS:-60}" -timeout=10 -artifact_prefix="$BUILD/" corpus
}
