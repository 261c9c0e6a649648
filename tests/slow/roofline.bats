#!/usr/bin/env bats
# The roofline on other processors, and from a real instruction counter, which QEMU gives to AArch64.
# GUESTS is as in guests.bats.
# downloads
load ../helpers

@test "sampled instructions give the operations within 10%, marked as estimates" {
    require qemu-system-aarch64 aarch64-linux-gnu-g++ cpio
    local guest=${GUESTS:-$BATS_FILE_TMPDIR}/arm64 build
    "$SOURCE/scripts/guest" build arm64 "$guest" </dev/null
    for build in "scalar -fno-tree-vectorize" "double -O3" "single -O3 -DREAL=float"; do
        # shellcheck disable=SC2086
        CC=aarch64-linux-gnu-gcc compile roofline/kernels.c -DSIDE=128 ${build#* } -o "$guest/programs/roofline-${build%% *}"
    done
    QEMU_OPTIONS='-icount shift=2' "$SOURCE/scripts/guest" run arm64 "$guest" <<'END'
export HOME=/work
profile-hpc roofline -o scalar $PROGRAMS/roofline-scalar 13 >scalar.known 2>scalar.said
profile-hpc roofline -o double $PROGRAMS/roofline-double 26 >double.known
profile-hpc run --roofline -o single $PROGRAMS/roofline-single 150 >single.known
END
    [[ $(<scalar.said) != *twice* ]]
    for result in scalar double single; do
        jq -e '.loops == [] and .roofs[1].flop_per_second > .roofs[0].flop_per_second' "$result/roofline.json"
        profile-hpc report "$result.zip" --view roofline --threshold 0 --format json >rows
        assert_equal "$(wc -l <"$result.known")" 3
        while read -r name flop _; do
            estimate=$(jq --arg name "$name" \
                '[.rows[] | select(.function == $name and .counts == "estimate").flop] | add' rows)
            echo "$result $name: $estimate for $flop"
            assert_near "$estimate" "$flop" 10
        done <"$result.known"
    done
}

@test "on POWER the roofs are measured, and the whole result is made" {
    require qemu-system-ppc64 powerpc64le-linux-gnu-g++ cpio
    local guest=${GUESTS:-$BATS_FILE_TMPDIR}/ppc64el
    "$SOURCE/scripts/guest" build ppc64el "$guest" </dev/null
    CC=powerpc64le-linux-gnu-gcc compile roofline/kernels.c -o "$guest/programs/roofline"
    # shellcheck disable=SC2016
    "$SOURCE/scripts/guest" run ppc64el "$guest" <<<'profile-hpc run --roofs=yes -o result $PROGRAMS/roofline 20'
    profile-hpc report result.zip --view roofline --format json |
        jq -e '(.roofs | length > 3 and all(.total > 0)) and any(.rows[]; .function == "triad")'
}
