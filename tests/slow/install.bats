# Each way to install, away from the checkout, and the main job from each. Needs $BUILD.
# downloads
load ../helpers

setup_file() {
    compile slurm/paths.c
    make -s -C "$BUILD" dist
    TARBALL=$(echo "$BUILD"/profile-hpc-*.tar.gz)
    export TARBALL MAKEFLAGS=-j2
}

teardown() {
    stop_cluster
    rm -rf "$CLUSTER"
}

unpack() {
    as_user tar -xz --strip-components=1 --one-top-level=source <"$TARBALL"
}

# main_job PREFIX: the plugin, turned on in a running Slurm by the line that was installed with it.
main_job() {
    CLUSTER_PLUGSTACK='' start_cluster
    cat "$1/share/profile-hpc/plugstack.conf" >>"$CLUSTER/plugstack.conf"
    on_cluster srun -N2 --profile-hpc=CPUTIME@f200,out=result "$PROGRAMS/paths"
    assert_paths_profiled "$1" result.zip 1.9
    on_cluster "$1/bin/profile-hpc" doctor
}

@test "make distcheck" {
    make -s -C "$BUILD" distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0
}

@test "a clone, installed as the README says, runs the main job" {
    [[ -e ${CLONE:=$SOURCE}/.git ]] || skip "this tree is no clone"
    git clone -q "$CLONE" clone
    (cd clone && autoreconf -fi && ./configure --prefix="$OLDPWD/prefix" && make -s install)
    rm -rf clone
    main_job "$PWD/prefix"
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
    assert_paths_profiled "$PWD/prefix" result.zip 0.8
}

# privately SCRIPT: with the system's directories overlaid for it alone, so nothing stays installed.
privately() {
    local directory
    for directory in usr etc var root; do # Debian's rpm keeps its database in the home
        mkdir -p "overlay/$directory"/{upper,work}
    done
    export -f main_job start_cluster on_cluster become_user ask assert_paths_profiled \
        assert_near numbers_satisfy assert_equal fail
    export SOURCE CLUSTER PROGRAMS TEST_USER
    PATH=/usr/sbin:/usr/bin unshare --mount bash -ec 'for own in "$PWD"/overlay/*; do
            mount -t overlay overlay "/${own##*/}" \
                -o "lowerdir=/${own##*/},upperdir=$own/upper,workdir=$own/work"
        done; '"$1"
    assert_equal "$(find overlay/etc/upper -type f -not -name ld.so.cache)" ""
}

@test "the Debian packages run the main job and activate nothing" {
    require_root
    require dh
    unpack
    as_user cp -r source/etc/debian source/
    as_user env -C source PATH=/usr/bin:/bin DEB_BUILD_OPTIONS=nocheck dpkg-buildpackage -b -uc
    rm -rf source
    assert_contains "$(dpkg-deb -f profile-hpc-slurm-plugin_*.deb Depends)" "slurm-wlm-basic-plugins (<<"
    privately 'dpkg -i ./*.deb; main_job /usr'
}

# Debian's rpm knows none of the packages that the spec asks for. It is given Red Hat's directories,
# compiler flags and place for libiberty's headers.
@test "the RPMs run the main job, activate nothing, and leave nothing when they are removed" {
    require_root
    require rpmbuild
    local flags=(-O2 -g -flto=auto -ffat-lto-objects -fexceptions -Wall -Werror=format-security
        "-Wp,-D_FORTIFY_SOURCE=2" -fstack-protector-strong -fstack-clash-protection -fcf-protection)
    as_user env PATH=/usr/bin:/bin CPPFLAGS=-I/usr/include/libiberty ac_cv_header_libiberty_demangle_h=no \
        rpmbuild -tb --nodeps -D "_topdir $PWD" -D "optflags ${flags[*]}" -D '_libdir /usr/lib64' \
        -D '_libexecdir /usr/libexec' "$TARBALL"
    rm -rf BUILD
    assert_contains "$(rpm -qp --requires RPMS/*/profile-hpc-slurm-plugin-[0-9]*)" "slurm < "
    run -1 grep -E 'slurm|^/etc' <(rpm -qpl RPMS/*/profile-hpc-[0-9]*)
    privately 'rpm -i --nodeps RPMS/*/*.rpm; main_job /usr; rpm -e profile-hpc{,-slurm-plugin}'
    assert_equal "$(find overlay/usr/upper -name '*profile?hpc*')" ""
}

@test "in a Slurm of another release, jobs still run and doctor says what to do" {
    [[ -n ${OTHER_SLURM-} && -x $OTHER_SLURM/bin/srun ]] || skip "OTHER_SLURM names no prefix of another release of Slurm"
    local ours theirs
    ours=$(sed -n 's/^#define SLURM_RELEASE "\(.*\)"/\1/p' "$BUILD/config.h")
    PATH=$OTHER_SLURM/bin:$PATH
    start_cluster
    theirs=$(srun --version)
    run -0 --separate-stderr on_cluster srun -N2 echo ran
    assert_equal "${lines[*]}" "ran ran"
    run -1 on_cluster profile-hpc doctor
    assert_contains "$output" "it was built for Slurm $ours, but this is ${theirs##* }"
    assert_no_node_drained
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
