#!/usr/bin/env bats
# The plugin, and `run` under srun, on the private cluster.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../launch

setup_file() {
    compile launch/work.c
    compile launch/signals.c
    start_cluster
}

@test "a bad SPEC is refused at submission, with the nearest word" {
    for command in "srun touch ran" "salloc touch ran" "sbatch --wrap=true"; do
        read -r submit rest <<<"$command"
        # shellcheck disable=SC2086
        run ! on_cluster "$submit" --profile-hpc=CYCLES@f100,trase $rest
        assert_contains "$output" "'trase'; the nearest is 'trace'"
    done
    is_empty .
}

@test "a bad SPEC planted in the environment gives an unprofiled job" {
    run -0 on_cluster srun -n2 \
        --export="ALL,SLURM_PROFILE_HPC_COMMAND=$PREFIX/bin/profile-hpc,SLURM_PROFILE_HPC_SPEC=%n%s;id" true
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" "running without a profile"
    is_empty .
}

@test "whatever the environment names runs as the user" {
    require_root
    mkdir -p other/bin
    printf '#!/bin/sh\necho "$1 $(id -u) $(id -ru)" >>%s/calls\n' "$PWD" >other/bin/profile-hpc
    chmod +x other/bin/profile-hpc
    on_cluster env PROFILE_HPC_ROOT="$PWD/other" srun --profile-hpc true
    id=$(id -u "$TEST_USER")
    assert_equal "$(xargs <calls)" "check-spec $id $id prepare $id $id epilog $id $id"
}

@test "a broken installation costs one line" {
    run -6 on_cluster env PROFILE_HPC_ROOT=/no/such/prefix srun -Q -N2 --profile-hpc "$PROGRAMS/work" exit=6
    assert_equal "$(grep profile-hpc: <<<"$output")" \
        "profile-hpc: cannot run /no/such/prefix/bin/profile-hpc; running without a profile"
}

@test "a program that cannot start gets Slurm's words and status, and no result" {
    for program in no-such-program ./no-such-program; do
        run -2 on_cluster srun -N2 --profile-hpc "$program"
        [[ $output != *profile-hpc:* ]] || fail "$output"
    done
    run -2 on_cluster srun --profile-hpc CYCLES@f100 "$PROGRAMS/work"
    assert_contains "${lines[-1]}" "as in --profile-hpc=CYCLES@f100"
    is_empty .
    nodes_are_clean
}

@test "a program that cannot start on one node is named with its rank" {
    install "$PROGRAMS/work" "$CLUSTER/n1/shm/only-here"
    run -2 on_cluster srun -w n1,n2 --profile-hpc=out=r /dev/shm/only-here first=0.1
    assert_equal "$(manifest r '[.exit_statuses[] | [.exit, .ranks]] | sort')" '[[0,"0"],[2,"1"]]'
}

@test "out takes Slurm's patterns, and a directory of other files gets the result inside it" {
    mkdir -m 1777 "my runs"
    touch "my runs/notes"
    on_cluster salloc -Q -N2 -J melt sh -c 'echo $SLURM_JOB_ID >job
        srun --profile-hpc=out=%x-%j.%s-%%j-%q true; srun --profile-hpc=out="my runs" true'
    assert_equal "$(manifest "melt-$(<job).0-%j-%q" '[.ranks, .missing_ranks]')" '[2,""]'
    assert_equal "$(manifest "my runs/profile-hpc-true-$(<job).1" '[.ranks, .missing_ranks]')" '[2,""]'
}

@test "salloc --profile-hpc covers mpirun" {
    require mpirun
    [[ $(mpirun --version) == *"Open MPI) 4."* ]] || skip "needs Open MPI 4"
    on_cluster salloc -Q -N2 -n4 --profile-hpc=CPUTIME@f200 mpirun "$PROGRAMS/work" first=0.1
    has_files 1 'profile-hpc-*.zip'
    assert_equal "$(manifest profile-hpc-work-*/ '[.ranks, .missing_ranks, .events[0].frequency]')" '[4,"",200]'
    nodes_are_clean
}

@test "salloc --profile-hpc says what it does not cover" {
    run -0 on_cluster salloc -Q --profile-hpc "$PROGRAMS/work"
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" 'put `profile-hpc run` before any other program'
    run -0 on_cluster salloc -Q --profile-hpc=off true
    assert_equal "$output" ""
}

@test "input, labels, umask and exit status are those of the bare step" {
    task='[ $SLURM_PROCID = 1 ] || exit 0; cat; umask; ls /proc/self/fd; exit 9'
    umask 027
    run --separate-stderr -9 on_cluster srun -l -N2 sh -c "$task" <<<input
    bare=$output
    run --separate-stderr -9 on_cluster srun -l -N2 --profile-hpc=out=r sh -c "$task" <<<input
    assert_equal "$output" "$bare"
    assert_equal "$(find r r.zip -printf '%y%m\n' | sort -u | xargs)" "d750 f640"
    assert_equal "$(manifest r '[.exit_statuses[] | [.exit, .ranks]] | sort')" '[[0,"0"],[9,"1"]]'
    run -139 on_cluster srun --profile-hpc=measure-only "$PROGRAMS/work" raise=11
    assert_contains "$output" "Segmentation fault"
    nodes_are_clean
}

@test "the job's OpenMP settings do not reach the epilog" {
    OMP_DISPLAY_ENV=true run -0 on_cluster srun --profile-hpc=out=r true
    assert_contains "$output" "snapshot r.zip"
    [[ $output != *OPENMP* ]]
}

@test "a task has its terminal under --pty" {
    run -0 on_cluster script -qec "srun --pty --profile-hpc=measure-only sh -c 'tty; ps -o stat= \$\$'" /dev/null
    [[ $output == */dev/pts/*+* ]]
}

@test "steps at once get a result each, and off exempts one" {
    cat >job <<END
srun --overlap $PROGRAMS/work first=0.1 &
srun --overlap $PROGRAMS/work second=0.1 &
srun --overlap --profile-hpc=off -N1 -n1 printenv LD_PRELOAD PROFILE_HPC_ARENA >off
wait
END
    on_cluster salloc -Q --profile-hpc=CPUTIME@f200 -N2 -n4 sh job
    assert_equal "$(<off)" ""
    has_files 2 'profile-hpc-*.zip'
    for result in profile-hpc-work-*/; do
        assert_equal "$(manifest "$result" '[.ranks, .missing_ranks, .events[0].frequency]')" '[4,"",200]'
        ask "$result" '.rows[].name | select(. == "first" or . == "second")' --view flat >>sampled
    done
    assert_equal "$(sort sampled | xargs)" "first second"
    nodes_are_clean
}

@test "a step that a profiled task starts is not part of its profile" {
    on_cluster srun -Q --profile-hpc=out=outer sh -c \
        'srun --overlap --profile-hpc=off "$0" second=0.2; "$0" first=0.2' "$PROGRAMS/work"
    has_sampled outer first
    assert_equal "$(seconds_in outer second)" 0
}

@test "--export=NONE, --chdir and --multi-prog leave the result where srun was started" {
    printf '0 %s first=0.1\n1 %s second=0.1\n' "$PROGRAMS/work" "$PROGRAMS/work" >tasks.conf
    on_cluster srun -N2 --export=NONE --chdir=/ --profile-hpc --multi-prog "$PWD/tasks.conf"
    has_files 1 'profile-hpc-*.zip'
    has_sampled profile-hpc-*/ first
    has_sampled profile-hpc-*/ second
}

@test "a heterogeneous step is one result" {
    cp "$PROGRAMS/work" other
    on_cluster srun -n2 --profile-hpc "$PROGRAMS/work" first=0.1 : -n3 ./other second=0.1
    has_files 1 'profile-hpc-*.zip'
    assert_equal "$(manifest profile-hpc-mpmd-*/ '[.ranks, .missing_ranks]')" '[5,""]'
    has_sampled profile-hpc-mpmd-*/ second
}

@test "run under srun gives one finished result" {
    run -0 on_cluster srun -N3 -n5 profile-hpc run "$PROGRAMS/work" first=0.1
    has_files 1 'profile-hpc-work-*.0.zip'
    has_files 3 'profile-hpc-work-*/nodes/*'
    has_files 0 'profile-hpc-work-*/.[a-z]*'
    assert_equal "$(manifest profile-hpc-work-*/ '[.ranks, .missing_ranks]')" '[5,""]'
    ((${#lines[@]} <= 4))
    nodes_are_clean
}

@test "a program that lies on one node only is kept in the result" {
    install "$PROGRAMS/work" "$CLUSTER/n3/shm/local"
    on_cluster srun -w n3 --profile-hpc=out=r /dev/shm/local first=0.2
    has_sampled r first
}

@test "each task gets a signal once" {
    assert_signal_comes_once -N2 -n3
}

@test "#SBATCH --profile-hpc covers srun, mpirun and what the script starts itself" {
    require mpirun
    for name in direct stepped ranked; do cp "$PROGRAMS/work" "$name"; done
    submit -N2 -n4 <<END
#!/bin/bash
#SBATCH --profile-hpc=CPUTIME@f200
cp direct copy
sh -c './direct first=0.3'
srun ./stepped second=0.1
mpirun -n 4 ./ranked second=0.1
exit 3
END
    assert_equal "$(await_job)" 3:0
    has_files 3 'profile-hpc-*.zip'
    assert_seconds profile-hpc-direct-*.batch first 0.3
    assert_equal "$(manifest profile-hpc-direct-*.batch '[.threads, .events[0].frequency]')" "[1,200]"
    for result in profile-hpc-{stepped,ranked}-*/; do
        assert_equal "$(manifest "$result" '[.ranks, .missing_ranks, (.nodes | length)]')" '[4,"",2]'
    done
    nodes_are_clean
}

@test "a script that only moves files leaves no result, and gets its own signals" {
    submit --profile-hpc <<'END'
#!/bin/bash
trap 'echo signal >>signals' USR1
head -c 100M /dev/zero | gzip >zeros.gz
touch ready
until [[ -e signals ]]; do sleep 0.05; done
sleep 0.3
END
    eventually test -e ready
    on_cluster scancel -b -s USR1 "$job"
    assert_equal "$(await_job)" 0:0
    assert_equal "$(echo *) $(<signals) $(wc -l <log)" "log ready signals zeros.gz signal 1"
    assert_contains "$(<log)" "the batch script itself has no result"
    nodes_are_clean
}
