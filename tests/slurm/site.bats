# What a site installs and administers. Tests change a copy of the installation.
load ../helpers

setup_file() {
    compile slurm/paths.c
    start_cluster
}

setup() {
    enter_scratch
    cp -a "$PREFIX" ../copy
    export PROFILE_HPC_ROOT=${PWD%/*}/copy XDG_CONFIG_HOME=${PWD%/*}/config
    PATH=$PROFILE_HPC_ROOT/bin:$PATH
    SITE_FILE=$PROFILE_HPC_ROOT/etc/profile-hpc.conf USER_FILE=$XDG_CONFIG_HOME/profile-hpc.conf
    mkdir -p "${SITE_FILE%/*}" "$XDG_CONFIG_HOME"
}

shown() {
    profile-hpc config "${@:2}" | sed -n "s/^$1 *= //p" | tr -s ' '
}

@test "config shows each value and where it came from" {
    printf 'trace\nlocal-size = 1G\n' >"$SITE_FILE"
    printf '\xef\xbb\xbf# mine\r\nLocal_Size=64 MB\r\n' >"$USER_FILE"
    assert_equal "$(shown trace)" "yes # $SITE_FILE, line 1"
    assert_equal "$(shown local-size)" "64M # $USER_FILE, line 2"
    assert_equal "$(shown local-size --spec local-size=2g)" "2G # SPEC"
    assert_equal "$(shown reduce)" "auto # default"
}

@test "the machine's file binds every installation" {
    echo 'allow-jobs = yes' >"$SITE_FILE"
    run -2 unshare --map-root-user --mount sh -c 'mount -t tmpfs tmpfs /etc &&
        echo "allow-jobs = no" >/etc/profile-hpc.conf && profile-hpc check-spec reduce=job'
    assert_contains "$output" "the site forbids"
}

@test "the commented files hold the defaults, and never replace a file" {
    profile-hpc config | sed 's/ *#.*//' >defaults
    profile-hpc config --write
    profile-hpc config --template >"$SITE_FILE"
    sed -i 's/^#\([a-z]\)/\1/' "$SITE_FILE" "$USER_FILE"
    assert_contains "$(shown highest-rate)" "$SITE_FILE"
    profile-hpc config | sed 's/ *#.*//' | diff defaults -
    run -1 profile-hpc config --write
    grep -q '^trace = no' "$USER_FILE"
}

@test "users cannot lift the highest rate, and the default obeys it" {
    echo 'highest-rate = 50' >"$SITE_FILE"
    run ! on_cluster srun --profile-hpc=CPUTIME@f51 true
    assert_contains "$output" "the highest rate is @f50"
    on_cluster srun --profile-hpc=out=result true
    assert_equal "$(jq '.events[0].frequency' result/manifest.json)" 50
    echo 'highest-rate = 5000' >"$USER_FILE"
    run ! on_cluster srun --profile-hpc true
    assert_contains "$output" "line 1: only the site's configuration file can set highest-rate"
}

# The answers in a page are compressed, and then in base 64.
page_answers() {
    grep -oE '\beF[A-Za-z0-9+/]{20,}=*' "$1" | python3 -c 'if True:
        import base64, sys, zlib
        print([zlib.decompress(base64.b64decode(line)) for line in sys.stdin])'
}

@test "users cannot lift the ban on copies" {
    printf 'copy-sources\ncache-binaries\n' >"$USER_FILE"
    profile-hpc run -o allowed "$PROGRAMS/paths"
    unzip -l allowed.zip | grep -q 'binaries/.'
    [[ -s allowed/sources.phpc ]]
    page_answers allowed/index.html | grep -q 'sink += i'

    echo 'allow-copies = no' >"$SITE_FILE"
    run -2 profile-hpc run --copy-sources true
    assert_contains "$output" "the site forbids copies"
    compile slurm/paths.c -O1 -o paths # one that vanishes would otherwise be kept
    profile-hpc run -o banned sh -c './paths; rm paths; "$0"' "$PROGRAMS/paths"
    run profile-hpc pack --cache-binaries banned
    run -1 grep -E 'binaries/.|sources' <(find banned -type f && unzip -Z1 banned.zip)
    page_answers banned/index.html >answers
    grep -q precondition answers
    run -1 grep -q 'sink += i' answers
}

@test "the kill switch and exclusions run the job unprofiled, and say why" {
    echo 'enabled = no' >"$SITE_FILE"
    run -3 on_cluster srun -N2 --profile-hpc sh -c 'exit 3'
    assert_equal "$(grep -c 'the site has switched profiling off' <<<"$output")" 1
    echo 'exclude = ec*' >"$SITE_FILE"
    run -0 --separate-stderr on_cluster srun --profile-hpc echo ran
    assert_equal "$output" ran
    assert_contains "$stderr" "'exclude' names this program"
    assert_equal "$(ls)" ""
}

@test "a mistake in the site's file stops no job" {
    printf '\nalow-copies = no\n' >"$SITE_FILE"
    run -0 --separate-stderr on_cluster srun --profile-hpc echo ran
    assert_equal "$output" ran
    assert_contains "$stderr" "line 2: unknown setting 'alow-copies'; the nearest is 'allow-copies'"
    run -0 --separate-stderr profile-hpc run echo ran
    assert_equal "$output $(ls)" "ran "
}

@test "out-dir gathers results, by user" {
    echo "out-dir = $PWD/of-\$USER" >"$SITE_FILE"
    on_cluster srun --profile-hpc true
    ls "of-$TEST_USER"/profile-hpc-true-*.zip
}

@test "doctor passes a sound installation" {
    echo measure-only >"$USER_FILE"
    run -0 on_cluster profile-hpc doctor
    grep -E '^ok +plugin +Slurm [0-9.]+ has loaded it' <<<"$output"
    grep -E '^ok +profiling' <<<"$output"
    assert_equal "$(grep -c '^limit' <<<"$output")" "$(grep -c 'remedy: ' <<<"$output")"
}

@test "doctor names each fault and its remedy" {
    sed 's|^PlugStackConfig=.*|PlugStackConfig=/dev/null|' "$SLURM_CONF" >slurm.conf
    echo 'local-dir = /no/such/place' >"$SITE_FILE"
    run -1 on_cluster env SLURM_CONF="$PWD/slurm.conf" profile-hpc doctor
    assert_contains "$output" "add \`optional $PROFILE_HPC_ROOT/lib/slurm/profile-hpc.so\` to"
    assert_contains "$output" "cannot write in /no/such/place"

    rm -r "$SITE_FILE" "$PROFILE_HPC_ROOT/lib/profile-hpc"
    run -1 on_cluster profile-hpc doctor
    grep -E '^FAULT +profiling' <<<"$output"
}

@test "doctor judges the directories as a run would use them" {
    mkdir -m 777 open
    mkdir -m 555 closed
    printf '%s\n' "out-dir = $PWD/not/yet/%j" "local-dir = $PWD/open" >"$SITE_FILE"
    run -1 on_cluster profile-hpc doctor
    grep -E '^ok +out-dir' <<<"$output"
    assert_contains "$output" "remedy: chmod +t $PWD/open"
    echo "out-dir = closed/not/yet" >"$SITE_FILE"
    run -1 on_cluster profile-hpc doctor
    assert_contains "$output" "cannot write in closed"
}

# with_module FILE COMMAND...: in a shell that has only Lmod and that one modulefile.
with_module() {
    [[ -e /usr/share/lmod/lmod/init/bash ]] || skip "Lmod is not installed"
    install -D -m 644 "$1" "modules/profile-hpc/${1##*/}"
    on_cluster env -u PROFILE_HPC_ROOT PATH=/usr/bin:/bin MODULEPATH="$PWD/modules" bash -c \
        'source /usr/share/lmod/lmod/init/bash && module load profile-hpc && "$@"' - "${@:2}"
}

@test "under Lmod, either modulefile gives the command and its manual" {
    local files=("$PREFIX"/share/modulefiles/profile-hpc/*)
    assert_equal "${#files[@]}" 2
    for file in "${files[@]}"; do
        rm -rf modules
        run -0 with_module "$file" sh -c 'command -v profile-hpc; man -w profile-hpc'
        assert_equal "${lines[*]}" "$PREFIX/bin/profile-hpc $PREFIX/share/man/man1/profile-hpc.1"
    done
}

@test "the loaded module decides which version srun uses" {
    sed "s|$PREFIX|$PROFILE_HPC_ROOT|" "$PREFIX"/share/modulefiles/profile-hpc/*.lua >9.0.lua
    run -0 with_module 9.0.lua "$(command -v srun)" --profile-hpc \
        sh -c 'grep -o "/.*profile-hpc.*" /proc/$$/maps'
    assert_contains "$output" "$PROFILE_HPC_ROOT/lib/profile-hpc/"
    [[ $output != *"$PREFIX/"* ]]
}

# What bash would offer at the end of these words.
completions() {
    local COMP_WORDS=(profile-hpc "$@") COMP_CWORD=$# COMPREPLY
    # shellcheck source=etc/completion/profile-hpc
    source "$PREFIX/share/bash-completion/completions/profile-hpc"
    _profile_hpc profile-hpc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}"
}

manual() {
    LC_ALL=C MANWIDTH=300 man --warnings -l "$PREFIX/share/man/$1" 2>&1
}

@test "help, manual and completion agree" {
    local command page commands
    page=$(manual man1/profile-hpc.1)
    commands=$(profile-hpc --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\).*/\1/p' | sort)
    assert_equal "$(grep -cx -e report -e run <<<"$commands")" 2
    assert_equal "$(completions '' | sort)" "$commands"
    assert_equal "$(sed -n 's/^   \([a-z-]*\)$/\1/p' <<<"$page" | sort)" "$commands"
    for command in $commands; do
        profile-hpc "$command" --help >help
        sed -n "/^   $command\$/,/^ \{0,3\}[^ ]/p" <<<"$page" >section
        diff <(options <help) <(completions "$command" -- | options)
        diff <(options <help) <(options <section)
    done
    assert_equal "$(completions run --reduce = s)" step
    assert_equal "$(completions run -e REALT)" REALTIME
}

options() {
    grep -oP '^ *(-., )?\K--(?!help|no-N)[a-z-]+' || true
}

@test "every recipe is for this version" {
    local version
    version=$(profile-hpc --version)
    version=${version##* }
    grep -x "Version: *$version" "$SOURCE/etc/profile-hpc.spec"
    grep -F "version(\"$version\")" "$SOURCE/etc/spack/package.py"
    assert_contains "$(head -n 1 "$SOURCE/etc/debian/changelog")" "($version)"
}

@test "the manual and the docs have every setting" {
    local name
    manual man5/profile-hpc.conf.5 >page
    profile-hpc run --help >help
    for name in $(profile-hpc config | grep -o '^[a-z-]\+'); do
        grep -q "^ *$name =" page || grep -q -- "--$name" help
        grep -q "^| \`${name}[=\`]" "$SOURCE/docs/settings.md" || fail "$name is not in the docs"
    done
    run -1 grep 'warning:' page <(manual man1/profile-hpc.1) <(manual man8/profile-hpc-plugin.8)
}
