# Every wrapper of a function of the C library is transparent. The names come from the libraries.
load ../helpers
load ../collector

EVERYTHING=(--measure-only -e REALTIME --io --memleak)

# Prints NAME VERSION ADDRESS for each function that the files export.
exports() {
    nm -D --defined-only "$@" | sed -nE 's/^([0-9a-f]+) [TWi] ([^@]+)@+(GLIBC_[0-9.]+)$/\2 \3 \1/p'
}

# The libraries of the glibc that the programs run on.
glibc_libraries() {
    local folder=${TEST_GLIBC_LIBDIR:-$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")}
    printf "$folder/%s\n" libc.so.6 libpthread.so.0 librt.so.1 libdl.so.2 libanl.so.1
}

setup() {
    enter_scratch
    exports "$PREFIX"/lib/profile-hpc/libprofile-hpc*.so | cut -d' ' -f1,2 | sort -u >ours
    cut -d' ' -f1 ours | sort -u >names
    assert_at_least "$(wc -l <names)" 180
}

# choose_names PATTERN: writes names.h, without the names that match.
choose_names() {
    grep -vxE "$1" names | sed 's/.*/NAME(&)/' >names.h
}

# The C library itself calls these, so that they can mean nothing else in any program.
ALLOCATOR='malloc|calloc|realloc|free'
EARLY='pthread_create|memalign|valloc|pvalloc|aligned_alloc|posix_memalign'

@test "the libraries export nothing else but their own names and MPI's" {
    run -1 grep -vE ' (A |. (profile_hpc_|P?MPI_)|T [^ ]+@GLIBC_)|^$|:$' \
        <(nm -D --defined-only "$PREFIX"/lib/profile-hpc/libprofile-hpc*.so)
}

@test "a wrapper has every version of the function that programs link to, and no other function's" {
    for library in $(glibc_libraries); do
        exports "$library" | sed "s|\$| ${library##*/}|"
    done >theirs
    assert_at_least "$(grep -cwFf names theirs)" 180
    # A version that we take has the address of every other that we take, and one that we leave has not.
    run -0 awk 'NR == FNR { is_ours[$1, $2]; is_wrapped[$1]; next }
        !($1 in is_wrapped) { next }
        ($1, $2) in is_ours { is_taken[$1, $4, $3]; if (first[$1, $4] == "") first[$1, $4] = $3 ""
            if (first[$1, $4] != $3 "") print $1 "@" $2 " is another function"; found[$1]; next }
        { left[$1 "@" $2] = $1 SUBSEP $4 SUBSEP $3; exists[$1] }
        END { for (symbol in left) if (left[symbol] in is_taken) print symbol " is not wrapped"
            for (name in exists) if (!(name in found)) print name " is wrapped in no version" }' ours theirs
    assert_equal "$output" ""
}

@test "the next tool in line gets each call with its arguments, and the program its result" {
    # What takes a list of arguments is done by its twin that takes an array or a va_list, and
    # the last three by system calls of ours.
    choose_names "$ALLOCATOR|$EARLY|execl[ep]?|(__|__isoc.._)?f?(print|scan)f(_chk)?|syscall|execveat|mlockall"
    compile collector/spy.c -I. -shared -fPIC -fno-builtin -o libspy.so
    compile collector/lookups.c -ldl -Wl,--no-as-needed -lrt -lanl
    # shellcheck disable=SC2046
    "$PROGRAMS/lookups" $(sed -E 's/NAME\((.*)\)/\1/' names.h) >names
    choose_names none
    compile collector/spy.c -I. -DMAIN -fno-pic -no-pie -fno-builtin -ldl -Wl,--no-as-needed -lrt -lanl -o caller
    # shellcheck disable=SC2016
    profile "${EVERYTHING[@]}" sh -c 'LD_PRELOAD=$LD_PRELOAD:./libspy.so exec ./caller' >seen
    assert_equal "$(wc -l <seen)" "$(wc -l <names)"
    # All six registers arrive, but for these: they have fewer arguments, or the next is a copy of ours.
    local -A fewer=([_exit]=1 [_Exit]=1 [confstr]=3 [execv]=2 [execvp]=2 [execve]=3 [execvpe]=3 [fexecve]=3
        [signal]=2 [sigset]=2 [bsd_signal]=2 [sysv_signal]=2 [__sysv_signal]=2 [sigaltstack]=2 [vprintf]=2
        [vfprintf]=3 [__vprintf_chk]=3 [__vfprintf_chk]=4 [vscanf]=2 [vfscanf]=3 [__isoc99_vscanf]=2
        [__isoc99_vfscanf]=3 [__isoc23_vscanf]=2 [__isoc23_vfscanf]=3 [dlclose]=1
        [sigaction]=1 [sigsuspend]=0 [ppoll]=3 [__ppoll_chk]=3 [pselect]=5 [epoll_pwait]=4 [epoll_pwait2]=4
        [thrd_create]=1)
    while read -r name count; do
        assert_at_least "$count" "${fewer[$name]:-6}" "in $name"
    done <seen
}

@test "a library's variables and functions stay its own, whichever wrapper has their name" {
    for kind in VARIABLES FUNCTIONS; do
        choose_names "$ALLOCATOR|$EARLY"
        compile collector/namesakes.c -I. -D$kind -shared -fPIC -o libown.so
        for flags in -fPIC -Wl,-z,now -no-pie; do
            compile collector/namesakes.c -I. -D$kind -DMAIN $flags -L. -lown -Wl,-rpath,"$PWD" -o user
            ./user
            profile "${EVERYTHING[@]}" ./user || fail "$kind, $flags"
        done

        choose_names "$ALLOCATOR"
        compile collector/namesakes.c -I. -D$kind -DAFTER_START -shared -fPIC -o libown.so
        compile collector/namesakes.c -I. -D$kind -DMAIN -fPIC -L. -lown -Wl,-rpath,"$PWD" -o user
        ./user
        profile "${EVERYTHING[@]}" ./user || fail "$kind, all names"
    done
}

@test "so do those of a static executable" {
    printf 'NAME(%s)\n' signal sigset poll select sleep pause accept connect send recv splice >names.h
    for kind in VARIABLES FUNCTIONS; do
        TEST_GLIBC_LIBDIR='' compile collector/namesakes.c -I. -D$kind -c -o own.o
        profile-hpc link cc -static -I. -D$kind -DMAIN "$SOURCE/tests/collector/programs/namesakes.c" own.o -o static
        run -0 profile -e REALTIME ./static
        [[ $output != *"not profiled"* ]] || fail "$output"
    done
}

@test "a program finds no function that its C library lacks" {
    compile collector/lookups.c -Wl,--no-as-needed -ldl -lpthread
    mapfile -t wanted <names
    assert_equal "$(profile "${EVERYTHING[@]}" "$PROGRAMS/lookups" "${wanted[@]}")" "$("$PROGRAMS/lookups" "${wanted[@]}")"
}

@test "calls through dlsym, and from a library that was linked without the C library, are seen" {
    compile collector/unversioned.c -shared -fPIC -nostdlib -Wl,-z,now -o libunversioned.so
    compile_cases processes.c -Wl,--no-as-needed -L. -lunversioned -Wl,-rpath,"$PWD"
    for case in execs_through_dlsym execs_through_a_library; do
        run -0 profile --exclude true "$PROGRAMS/processes" $case
        assert_contains "$output" "profile-hpc: /bin/true was not profiled: the setting 'exclude'"
    done
}
