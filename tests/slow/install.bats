# Each way to install, away from the checkout, and the main job from each. Needs $BUILD.
# downloads
load ../helpers

setup_file() {
    compile job/paths.c
    make -s -C "$BUILD" dist
    TARBALL=$(echo "$BUILD"/profile-hpc-*.tar.gz)
    export TARBALL MAKEFLAGS=-j2
}

teardown() {
    [[ ! -e $CLUSTER ]] || stop_cluster
    rm -rf "$CLUSTER"
}

unpack() {
    as_user tar -xz --strip-components=1 --one-top-level=source <"$TARBALL"
}

# main_job PREFIX: the plugin, turned on by the line that was installed with it.
main_job() {
    CLUSTER_PLUGSTACK=$(<"$1/share/profile-hpc/plugstack.conf") start_cluster
    on_cluster srun -N2 --profile-hpc=CPUTIME@f200,out=result "$PROGRAMS/paths"
    assert_paths_profiled "$1/bin/profile-hpc" result.zip 1.9
}

@test "make distcheck" {
    make -s -C "$BUILD" distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0
}

@test "the tarball, staged with DESTDIR, runs the main job and activates nothing" {
    unpack
    (cd source && ./configure --prefix="$OLDPWD/prefix" && make -s install DESTDIR="$OLDPWD/stage")
    [[ ! -e prefix ]]
    mv "stage/$PWD/prefix" .
    assert_equal "$(find stage -type f)" ""
    run -1 grep -rIl "$PWD/\(stage\|source\)" prefix
    [[ ! -e prefix/etc ]]
    rm -rf source
    main_job "$PWD/prefix"
}

@test "an unprivileged user installs it without Slurm, PMIx and PAPI" {
    unpack
    as_user env -C source PATH=/usr/bin:/bin sh -c \
        './configure "$@" && make -s install' - \
        --prefix="$PWD/prefix" --without-{slurm,pmix,papi} CFLAGS=-O0
    [[ ! -e prefix/lib/slurm ]]
    as_user prefix/bin/profile-hpc run -o result "$PROGRAMS/paths"
    assert_paths_profiled prefix/bin/profile-hpc result.zip 0.8
}

# The system's directories are overlaid for this test alone, so nothing stays installed.
install_privately() {
    local directory
    for directory in usr etc var; do
        mkdir -p "overlay/$directory"/{upper,work}
        mount -t overlay overlay "/$directory" -o \
            "lowerdir=/$directory,upperdir=$PWD/overlay/$directory/upper,workdir=$PWD/overlay/$directory/work"
    done
    dpkg -i ./*.deb
}

@test "the Debian packages run the main job and activate nothing" {
    require_root
    require dh
    unpack
    as_user cp -r source/etc/debian source/
    as_user env -C source PATH=/usr/bin:/bin sh -c 'DEB_BUILD_OPTIONS="nocheck noopt" dpkg-buildpackage -b -uc'
    rm -rf source
    assert_contains "$(dpkg-deb -f profile-hpc-slurm-plugin_*.deb Depends)" "slurm-wlm-basic-plugins (<<"
    export -f install_privately main_job start_cluster on_cluster become_user assert_paths_profiled \
        assert_near assert_equal fail
    export SOURCE CLUSTER PROGRAMS TEST_USER
    unshare --mount bash -ec 'install_privately; main_job /usr'
    assert_equal "$(find overlay/etc/upper -type f -not -name 'ld.so.cache')" ""
}

@test "the RPM spec builds, with the plugin apart" {
    require rpmbuild
    # Debian's rpm knows none of the packages that the spec asks for.
    rpmbuild -tb --nodeps --define "_topdir $PWD" --define '_libexecdir /usr/libexec' "$TARBALL"
    assert_contains "$(rpm -qpl RPMS/*/profile-hpc-slurm-plugin-[0-9]*)" /usr/lib/slurm/profile-hpc.so
    run -1 grep -E 'slurm|^/etc' <(rpm -qpl RPMS/*/profile-hpc-[0-9]*)
}

# Debian's package conflicts with Lmod's, so it is only unpacked.
@test "Environment Modules loads the Tcl modulefile" {
    require apt-get tclsh
    apt-get -qq -o APT::Sandbox::User=root download environment-modules
    dpkg-deb -x environment-modules_*.deb modules
    local command
    command=$(find modules -type f -name modulecmd.tcl)
    run -0 env -i PATH=/usr/bin:/bin MODULEPATH="$PREFIX/share/modulefiles" bash -c \
        'eval "$(tclsh "$0" bash load profile-hpc)"; echo "$PROFILE_HPC_ROOT"; command -v profile-hpc' \
        "$command"
    assert_equal "${lines[*]}" "$PREFIX $PREFIX/bin/profile-hpc"
}
