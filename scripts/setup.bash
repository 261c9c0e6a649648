# What demo, test and lint share. They build from a copy of the tree in a temporary directory,
# since an unprivileged user may not reach the clone, and Automake cannot bear a space in its path.
# The link `build` in the clone leads there, so that the next build has less to do.
# shellcheck shell=bash
CLONE=$(realpath "${BASH_SOURCE[0]%/*}/..")

find_work() {
    if [[ -z ${WORK:-} && -L $CLONE/build && -O $CLONE/build/ ]]; then
        WORK=$(realpath "$CLONE/build")
    elif [[ -z ${WORK:-} ]]; then
        WORK=$(mktemp -d /tmp/profile-hpc.XXXXXX)
        [[ -d $CLONE/build && ! -L $CLONE/build ]] || ln -sfn "$WORK" "$CLONE/build" || true
    fi
    chmod a+rx "$WORK"
}

# Prints the tree's files, whether it is a clone or an unpacked release.
list_files() {
    (cd "$CLONE" && { git ls-files --cached --others --exclude-standard 2>/dev/null ||
        find . -name node_modules -prune -o -type f -printf '%P\n'; })
}

# Prints the suites that are run on other releases of glibc too.
glibc_suites() {
    (cd "$CLONE" && printf '%s\n' tests/{collector,adapters}/*.bats)
}

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
    "${@:2}" >"$WORK/$1.log" 2>&1 || {
        tail -n 60 "$WORK/$1.log" >&2
        return 1
    }
}

# configure_in NAME [OPTION]...
configure_in() {
    mkdir -p "$WORK/$1"
    quietly "$1" env -C "$WORK/$1" "$WORK/source/configure" --prefix="$WORK/prefix" "${@:2}"
}

configure_copy() {
    umask 022
    find_work
    rm -rf "$WORK/source"
    mkdir "$WORK/source"
    list_files | tar -C "$CLONE" -c --ignore-failed-read --mode=a+rX -T - |
        tar -C "$WORK/source" -x --no-same-owner
    quietly autoreconf autoreconf -fi "$WORK/source"
    configure_in build "$@"
}

# Builds and installs, and puts that installation first on PATH.
install_copy() {
    echo "Building profile-hpc" >&2
    configure_copy "$@"
    quietly make make -C "$WORK/build" -j"$(nproc)" install
    export PATH=$WORK/prefix/bin:$PATH DEBUGINFOD_URLS=
    unset PROFILE_HPC_ROOT
}

# The browser's tests and the JavaScript checks need these; the product does not.
install_node_modules() {
    [[ $CLONE/node_modules/.package-lock.json -nt $CLONE/package-lock.json ]] ||
        env -C "$CLONE" npm ci --silent --ignore-scripts --no-audit --no-fund </dev/null
}

# Prints the bats files that are not in tests/slow/.
quick_suites() {
    (cd "$CLONE" && printf '%s\n' tests/*/*.bats | grep -v '^tests/slow/')
}
