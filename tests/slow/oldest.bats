# The oldest system that is supported: GCC 8 and glibc 2.28, both from conda-forge.
# downloads
load ../helpers

@test "GCC 8 builds it without a warning, and it profiles a program on glibc 2.28" {
    require micromamba
    local old=${OLD_SYSTEM:-$PWD/old}
    [[ -d $old ]] || micromamba create -qy -p "$old" -c conda-forge sysroot_linux-64=2.28 \
        gcc_linux-64=8 glib jansson libarchive elfutils libdeflate zstd xxhash \
        libmicrohttpd cmocka=1 pkg-config zlib liblzma-devel expat
    # conda-forge lacks these, and Debian's ask nothing of glibc that is newer.
    mkdir -p borrowed/{include,lib}
    cp -r /usr/include/{Zydis,Zycore,libiberty,slurm} borrowed/include
    cp -a /usr/lib/*/{libZydis.so*,libZycore.so*,libiberty.a} borrowed/lib

    local glibc=$old/x86_64-conda-linux-gnu/sysroot/lib64 path
    path=$glibc:$old/lib:$PWD/borrowed/lib
    local link=("-Wl,--dynamic-linker=$glibc/ld-linux-x86-64.so.2,-rpath,$path,--disable-new-dtags")
    export CC=$old/bin/x86_64-conda-linux-gnu-gcc
    "$SOURCE/configure" --prefix="$PWD/prefix" --with-slurm PKG_CONFIG="$old/bin/pkg-config" \
        CFLAGS='-O2 -g -Werror' CPPFLAGS="-isystem $old/include -isystem $PWD/borrowed/include" \
        LDFLAGS="-L$old/lib -L$PWD/borrowed/lib ${link[*]}"
    make -s -k -j"$(nproc)" install
    make -s -j"$(nproc)" check CFLAGS=-O2 # this cmocka deprecates what Debian's offers

    compile job/paths.c "${link[@]}"
    LD_TRACE_LOADED_OBJECTS=1 "$PROGRAMS/paths" | grep "$glibc/libc.so.6"
    prefix/bin/profile-hpc run -o result "$PROGRAMS/paths"
    assert_paths_profiled "$PWD/prefix" result.zip 0.8
}
