# What the tests of finish share.
# shellcheck shell=bash

# A copy of the installation in ./prefix, first on PATH, whose site file holds these lines.
install_with() {
    cp -a "$PREFIX" prefix
    mkdir -p prefix/etc
    printf '%s\n' "$@" >prefix/etc/profile-hpc.conf
    PATH=$PWD/prefix/bin:$PATH
}

# assert_same_report RESULT RESULT [OPTION]...
assert_same_report() {
    local first second
    first=$(profile-hpc report "$1" "${@:3}")
    second=$(profile-hpc report "$2" "${@:3}")
    assert_equal "$first" "$second"
}

# assert_finished DIR: as the same measurements are in reference/, if that is there.
assert_finished() {
    [[ ! -d reference ]] || cmp "$1/database.phpc" reference/database.phpc
    python3 -m zipfile -t "$1.zip"
    assert_same_report "$1.zip" "$1" --view flat
}

assert_no_litter() {
    assert_equal "$(find . -name '.writing-*' -o -name '.profile-hpc-queue-*')" ""
}

members() {
    python3 -c 'import sys, zipfile; print(*sorted(zipfile.ZipFile(sys.argv[1]).namelist()))' "$1"
}
