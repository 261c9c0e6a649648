# The oldest system that is supported: GCC 8 and glibc 2.28, both from conda-forge.
# OLD_SYSTEM may name a folder that keeps the downloads from one run to the next.
# downloads
load ../helpers

OLD=${OLD_SYSTEM:-$BATS_FILE_TMPDIR/old}
GLIBC=$OLD/tools/x86_64-conda-linux-gnu/sysroot/lib64
BUILT=$BATS_FILE_TMPDIR/built
LIBRARY_PATH_OF_BUILD=$GLIBC:$OLD/tools/lib:$BUILT/borrowed/lib
LINK=-Wl,--dynamic-linker=$GLIBC/ld-linux-x86-64.so.2,-rpath,$LIBRARY_PATH_OF_BUILD,--disable-new-dtags

# download NAME PACKAGE...: into $OLD/NAME, in builds that need no newer glibc.
download() {
    [[ -d $OLD/$1 ]] || CONDA_OVERRIDE_GLIBC=2.28 micromamba create -qy -p "$OLD/$1" -c conda-forge "${@:2}" >/dev/null
}

# Builds and installs in $BUILT, for the first test that asks.
setup() {
    require micromamba
    export CC=$OLD/tools/bin/x86_64-conda-linux-gnu-gcc
    [[ -e $BUILT/installed ]] || build
    PATH=$BUILT/prefix/bin:$PATH
    enter_scratch
}

build() {
    download tools sysroot_linux-64=2.28 gcc_linux-64=8 glib jansson libarchive elfutils libdeflate \
        zstd xxhash libmicrohttpd cmocka pkg-config zlib liblzma-devel expat
    # conda-forge lacks these, and Debian's ask nothing of glibc that is newer.
    mkdir -p "$BUILT"/borrowed/{include,lib}
    cd "$BUILT" || return
    cp -r /usr/include/{Zydis,Zycore,libiberty,slurm} borrowed/include
    cp -a /usr/lib/*/{libZydis.so*,libZycore.so*,libiberty.a} borrowed/lib

    "$SOURCE/configure" -q --prefix="$PWD/prefix" --with-slurm PKG_CONFIG="$OLD/tools/bin/pkg-config" \
        CFLAGS='-O2 -g -Werror' CPPFLAGS="-isystem $OLD/tools/include -isystem $PWD/borrowed/include" \
        LDFLAGS="-L$OLD/tools/lib -L$PWD/borrowed/lib $LINK"
    make -s -k -j"$(nproc)" V=0 install >/dev/null
    touch installed
}

@test "GCC 8 builds it without a warning, and the unit tests pass" {
    # This cmocka deprecates what Debian's offers.
    make -s -C "$BUILT" -j"$(nproc)" check CFLAGS='-O2 -Wno-deprecated-declarations' VERBOSE=1
}

@test "it profiles a program on glibc 2.28, also a static one" {
    compile slurm/paths.c "$LINK"
    assert_contains "$(LD_TRACE_LOADED_OBJECTS=1 "$PROGRAMS/paths")" "$GLIBC/libc.so.6"
    profile-hpc run -o result "$PROGRAMS/paths"
    assert_paths_profiled "$BUILT/prefix" result.zip 0.8

    profile-hpc link "$CC" -O2 -g -static -pthread -o paths "$SOURCE/tests/slurm/programs/paths.c"
    profile-hpc run -o static ./paths
    assert_paths_profiled "$BUILT/prefix" static.zip 0.8
}

@test "LAMMPS on glibc 2.28 runs on two nodes under srun --profile-hpc=CYCLES@f100" {
    # The builds of later releases need glibc 2.34, though they do not say so.
    download lammps 'lammps=2024.08.29=cpu*openmpi*' patchelf
    cp "$OLD/lammps/bin/lmp" .
    "$OLD/lammps/bin/patchelf" --set-interpreter "$GLIBC/ld-linux-x86-64.so.2" \
        --force-rpath --set-rpath "$GLIBC:$OLD/lammps/lib" lmp
    sed 's/^run.*/run 3000/' "$MELT" >in.melt
    # Slurm itself runs on this machine's glibc, and the plugin inside it must not load another.
    local plugin=$BUILT/prefix/lib/slurm/profile-hpc.so
    "$OLD/lammps/bin/patchelf" --remove-rpath "$plugin"
    # Slurm's daemons, and the jobs with them, see a kernel as old as TOSS 4's.
    CLUSTER_PLUGSTACK="optional $plugin" setarch --uname-2.6 "$SOURCE/scripts/cluster" start "$CLUSTER"

    run -0 --separate-stderr on_cluster srun -N2 --mpi=pmix --profile-hpc=CYCLES@f100 ./lmp -in in.melt
    # shellcheck disable=SC2154
    grep '^profile-hpc: ' <<<"$stderr" | sed 's/^/# /' >&3
    assert_contains "$output" "on 2 procs for 3000 steps"
    local archive=(profile-hpc-lmp-*.zip)
    assert_contains "$(ask "${archive[0]}" \
        '[.functions[].name | select(startswith("MPI_") | not)][0]')" PairLJCut::compute
    assert_equal "$(ask "${archive[0]}" .job.partial_samples)" 0
    assert_contains "$(ask "${archive[0]}" '.rows[].module' --view flat --limit 1000)" libc-2.28.so
    assert_no_node_drained
}
