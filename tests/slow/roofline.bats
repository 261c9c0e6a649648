#!/usr/bin/env bats
# The roofline's estimates from a real instruction counter, which QEMU gives to AArch64.
# GUESTS is as in guests.bats.
# downloads
load ../helpers

@test "sampled instructions give the operations within 10%, marked as estimates" {
    require qemu-system-aarch64 aarch64-linux-gnu-g++ cpio
    local guest=${GUESTS:-$BATS_FILE_TMPDIR}/arm64 build
    [[ -e $guest/programs ]] || "$SOURCE/scripts/guest" build arm64 "$guest" </dev/null
    for build in "scalar -fno-tree-vectorize" "double -O3" "single -O3 -DREAL=float"; do
        # shellcheck disable=SC2086
        CC=aarch64-linux-gnu-gcc compile roofline/kernels.c -DSIDE=128 ${build#* } -o "$guest/programs/roofline-${build%% *}"
    done
    QEMU_OPTIONS='-icount shift=0' "$SOURCE/scripts/guest" run arm64 "$guest" <<'END'
for name in scalar double single; do
    profile-hpc run --measure-only -o $name -e CPUTIME@f1000 -e INSTRUCTIONS@100000 \
        $PROGRAMS/roofline-$name 13 >$name.known
done
END
    for result in scalar double single; do
        profile-hpc report "$result" --view roofline --threshold 0 --format json >rows
        assert_equal "$(wc -l <"$result.known")" 3
        while read -r name flop _; do
            estimate=$(jq --arg name "$name" \
                '[.rows[] | select(.function == $name and .counts == "estimate").flop] | add' rows)
            echo "$result $name: $estimate for $flop"
            assert_near "$estimate" "$flop" 10
        done <"$result.known"
    done
}
