# What the bats files share. They test the installed profile-hpc that is first on PATH.
# shellcheck shell=bash disable=SC2034
bats_require_minimum_version 1.5.0

SOURCE=$(realpath "${BASH_SOURCE[0]%/*}/..")
PREFIX=$(realpath "$(dirname "$(command -v profile-hpc)")/..")
PLUGIN=$PREFIX/lib/slurm/profile-hpc.so
PROGRAMS=$BATS_FILE_TMPDIR/programs # where `compile` puts them
CLUSTER=$BATS_FILE_TMPDIR/cluster   # has log/NODE.log, and each node's /dev/shm as NODE/shm/
MELT=/usr/share/lammps/examples/melt/in.melt

# Databases that HPCToolkit wrote. They are other people's data, and so not in this repository.
: "${HPCTOOLKIT_SAMPLES:=$SOURCE/../shared/hpctoolkit-v4/samples}"

# Under root, jobs run as another user, as they do on a real cluster.
if ((EUID == 0)); then : "${TEST_USER:=nobody}"; else TEST_USER=$(id -un); fi

# Nothing of the caller's Slurm, configuration or debuginfod servers may reach a test.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!PMIX_@}" "${!PMI_@}"
export SLURM_CONF=$CLUSTER/slurm.conf DEBUGINFOD_URLS=
export XDG_CONFIG_HOME=$BATS_FILE_TMPDIR/config XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
umask 022
chmod a+x "$BATS_RUN_TMPDIR"

# Changes to an empty directory that any user can write: the test's own, or in setup_file the file's.
enter_scratch() {
    local scratch=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/scratch
    mkdir -p "$scratch"
    chmod a+rx "${scratch%/*}" "${scratch%/*/*}" "$BATS_FILE_TMPDIR"
    chmod 1777 "$scratch"
    cd "$scratch" || return
}

# A file that has its own setup calls enter_scratch itself.
setup() {
    enter_scratch
}

# glibc_flags COMPILER [FLAG]...: sets `glibc` to the flags for the glibc that scripts/glibc chose, if
# any. The machine's MPIs and libprofile-hpc-static.a need the machine's own, and musl-gcc needs none.
glibc_flags() {
    glibc=()
    [[ -n ${TEST_GLIBC_LIBDIR-} && ${1##*/} =~ ^(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|gfortran)$ &&
        " $* " != *" -static"* ]] || return 0
    glibc=(--sysroot="$TEST_GLIBC_ROOT" -B"$TEST_GLIBC_LIBDIR" -B"$TEST_GLIBC_ROOT/usr/lib64")
    [[ $1 != *clang* ]] || glibc+=(--gcc-toolchain=/usr -Wno-unused-command-line-argument)
    # RPATH, unlike RUNPATH, also holds for what the program's libraries and the collector load.
    glibc+=(-L"$TEST_GLIBC_LIBDIR" "-Wl,--disable-new-dtags,-rpath,$TEST_GLIBC_LIBDIR"
        "-Wl,--dynamic-linker=$TEST_GLIBC_LIBDIR/ld-linux-x86-64.so.2"
        '-Wl,--push-state,--as-needed,-ldl,-lrt,-lutil,--pop-state')
}

# compile FOLDER/NAME.EXT [FLAG]...: builds that file of tests/FOLDER/programs as $PROGRAMS/NAME, with
# -O2 -g. Use `CC=mpicc compile ...` for MPI, and `-o FILE` for another name.
compile() {
    local name=${1##*/} compiler=${CC:-cc} output glibc
    case $name in
    *.cc | *.cpp) compiler=${CXX:-c++} ;;
    *.f90 | *.f) compiler=${FC:-gfortran} ;;
    esac
    [[ " $* " == *" -o "* ]] || output=$PROGRAMS/${name%.*}
    mkdir -p "$PROGRAMS"
    glibc_flags "$compiler" "${@:2}"
    "$compiler" -O2 -g -pthread ${output:+-o "$output"} "$SOURCE/tests/${1%/*}/programs/$name" "${@:2}" "${glibc[@]}"
}

# require COMMAND...: skips the test unless all are installed.
require() {
    local command
    for command; do
        command -v "$command" >/dev/null || skip "$command is not installed"
    done
}

require_schedstat() {
    [[ -e /proc/self/schedstat ]] || skip "this kernel does not count the wait for a core"
}

require_root() {
    ((EUID == 0)) || skip "needs root, to be another user"
}

require_samples() {
    [[ -d $HPCTOOLKIT_SAMPLES ]] || skip "HPCTOOLKIT_SAMPLES names no folder of HPCToolkit's databases"
}

# Sets `become` to the words that run a command as $TEST_USER, who gets a home of their own.
become_user() {
    local home=$BATS_FILE_TMPDIR/home-$TEST_USER
    install -d -o "$TEST_USER" "$home"
    become=(env HOME="$home" XDG_CACHE_HOME="$home/.cache" USER="$TEST_USER" LOGNAME="$TEST_USER")
    ((EUID != 0)) ||
        become+=(setpriv --reuid="$TEST_USER" --regid="$(id -g "$TEST_USER")" --clear-groups)
}

# as_user COMMAND...: without privileges. `TEST_USER=daemon as_user ...` is a second user.
as_user() {
    local become
    become_user
    "${become[@]}" "$@"
}

# on_loopback COMMAND...: for mpirun and servers outside the cluster.
on_loopback() {
    "$SOURCE/scripts/loopback" "$@"
}

# scripts/cluster lists the variables that shape the cluster.
start_cluster() {
    CLUSTER_PLUGSTACK=${CLUSTER_PLUGSTACK-optional $PLUGIN} "$SOURCE/scripts/cluster" start "$CLUSTER"
}

stop_cluster() {
    [[ ! -e $CLUSTER ]] || "$SOURCE/scripts/cluster" stop "$CLUSTER"
}

teardown_file() {
    stop_cluster
}

assert_no_node_drained() {
    assert_equal "$(on_cluster sinfo -h -t drain,down -o %N || echo "sinfo failed")" ""
}

# on_cluster COMMAND...: on the login node, as $TEST_USER. A command that hangs ends with 124.
on_cluster() {
    local become
    become_user
    "$SOURCE/scripts/cluster" run "$CLUSTER" timeout -k 10 "${TIME_LIMIT:-120}" "${become[@]}" "$@"
}

# ask RESULT FILTER [OPTION]...: the report as JSON, through jq. A failure prints a line, so that
# it cannot pass for an empty answer.
ask() (
    set -o pipefail
    profile-hpc report "$1" --format json "${@:3}" | jq -r "$2" && exit
    echo "no answer from $1"
    exit 1
)

# generate [OPTION]... DIR: the measurements of an invented run, which any user may finish.
generate() {
    [[ -x ${BUILD-}/bench/generate ]] || skip "BUILD names no build directory"
    "$BUILD/bench/generate" "$@"
    chmod -R a+rwX "${@: -1}"
}

# eventually COMMAND...: repeats it until it succeeds, for up to a minute.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out: $*" || return
        sleep 0.05
    done
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# numbers_satisfy CONDITION GOT WANT: in awk, which would take null for 0, or compare it as text.
numbers_satisfy() {
    local number='^-?[0-9.]+(e[-+]?[0-9]+)?$'
    [[ $2 =~ $number && $3 =~ $number ]] && awk -v got="$2" -v want="$3" "BEGIN { exit !($1) }"
}

# assert_near ACTUAL EXPECTED PERCENT
assert_near() {
    numbers_satisfy "(got - want) ^ 2 <= (want * $3 / 100) ^ 2" "$1" "$2" ||
        fail "expected $2 within $3%, got '$1'"
}

# assert_at_least ACTUAL LEAST [REMARK]...
assert_at_least() {
    numbers_satisfy "got >= want" "$1" "$2" || fail "expected at least $2, got '$1'" "${@:3}"
}

# assert_paths_profiled PREFIX RESULT SECONDS: the result of slurm/programs/paths.c is whole.
assert_paths_profiled() {
    local name seconds
    read -r name seconds < <(PATH=$1/bin:$PATH ask "$2" '.rows[0] | "\(.name) \(.inclusive)"' --view flat)
    assert_equal "$name" burn && assert_near "$seconds" "$3" 5
}
