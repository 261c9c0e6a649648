#!/usr/bin/env python3
"""Times the way from measurements to a finished result, beside HPCToolkit if that is on PATH.

Usage: finish.py BUILD WORK PART...

BUILD is the build directory. WORK keeps the inputs, so that a second run need not make them again.
The parts are:
  exit     from the exit of LAMMPS melt on two ranks to the finished result
  peer     1,025 traced threads of one real program, measured by both tools
  scale    generated runs of 1,000, 10,000 and 100,000 threads
  workers  two workers against two threads, their step alone, and what each of 16 workers does
"""
import contextlib
import json
import os
import shutil
import statistics
import sys
from pathlib import Path
from typing import Callable, Iterator, Optional

from measure import REPEATS, cost, megabytes, shell

SOURCE = Path(__file__).resolve().parent.parent
PREFIX = Path(shutil.which("profile-hpc") or sys.exit("profile-hpc is not on PATH")).parent.parent
WORKER = "libexec/profile-hpc/profile-hpc-worker"
MELT = "lmp -in /usr/share/lammps/examples/melt/in.melt -log none -screen none"
HAVE_PEER = bool(shutil.which("hpcprof"))
SLURM = f"{SOURCE}/scripts/cluster run cluster"


def unfinish(result: str, generated: bool = False) -> str:
    """A generated result has no binaries, so it keeps their structure and sources."""
    names = ["database.phpc", "manifest.json", "summary.txt", "index.html"]
    names += [] if generated else ["structure.phpc", "sources.phpc"]
    return f"rm -f {result}.zip " + " ".join(f"{result}/{name}" for name in names)


@contextlib.contextmanager
def cluster(nodes: int) -> Iterator[None]:
    shutil.rmtree("cluster", ignore_errors=True)
    shell(f"CLUSTER_NODES={nodes} CLUSTER_PLUGSTACK='optional {PREFIX}/lib/slurm/profile-hpc.so' "
          f"{SOURCE}/scripts/cluster start cluster >/dev/null 2>&1")
    try:
        yield
    finally:
        shell(f"{SOURCE}/scripts/cluster stop cluster")


def after_exit(flag: str) -> float:
    """From the later rank's exit until srun returns."""
    waits = []
    for _ in range(REPEATS):
        shell("rm -rf cache exits melt melt.zip")
        end = shell(f"{SLURM} sh -c 'srun -n2 --mpi=pmix {flag} bash -c "
                    f"\"{MELT}; echo \\$EPOCHREALTIME >>exits\" && date +%s.%N'")
        waits.append(float(end) - max(map(float, Path("exits").read_text().split())))
    return statistics.median(waits)


def exit_to_result() -> None:
    with cluster(1):
        bare, ours = after_exit(""), after_exit("--profile-hpc=out=melt")
        if HAVE_PEER:
            shell(f"rm -rf melt.m; {SLURM} srun -n2 --mpi=pmix hpcrun -t -o melt.m {MELT}")
    print(f"exit to srun's return   {ours:7.3f} s, of which Slurm alone takes {bare:.3f} s")
    print(f"  finish alone          {cost('profile-hpc finish -j2 melt', unfinish('melt'))}")
    if HAVE_PEER:
        peer = cost("sh -c 'hpcstruct -j2 --nocache melt.m && hpcprof -j2 -o melt.d melt.m'",
                    "rm -rf melt.d melt.m/structs", min(REPEATS, 3))
        print(f"hpcstruct and hpcprof   {peer}   {peer.wall / ours:.1f}x")


def measure_many_threads() -> None:
    """Both tools sample a running thread every 100 us. hpcrun does not trace by CPU-CLOCK."""
    program = "./many_threads 1025 0.084"
    if not Path("many").exists():
        shell(f"cc -O2 -g -pthread -o many_threads {SOURCE}/bench/programs/many_threads.c")
        with cluster(2):
            shell(f"{SLURM} srun -N2 --profile-hpc=CPU-CLOCK@100000,trace,measure-only,out=many "
                  f"{program}")
    if HAVE_PEER and not Path("many.m/structs").exists():
        with cluster(2):
            shell(f"rm -rf many.m; {SLURM} srun -N2 hpcrun -t -e REALTIME@100 -o many.m {program}")
        shell("hpcstruct -j2 --nocache many.m")


def beside_peer() -> None:
    measure_many_threads()
    ours = cost("profile-hpc finish -j2 many", unfinish("many"))
    manifest = json.loads(Path("many/manifest.json").read_text())
    print(f"{manifest['threads']} threads, {manifest['events'][0]['samples']} samples")
    print(f"finish    {ours} {megabytes('many'):7.1f} MB")
    if HAVE_PEER:
        peer = cost("hpcprof -j2 -o many.d many.m", "rm -rf many.d", min(REPEATS, 3))
        samples = sum(trace.stat().st_size // 12 for trace in Path("many.m").glob("*.hpctrace"))
        print(f"hpcprof   {peer} {megabytes('many.d'):7.1f} MB, of about {samples} samples")
        print(f"{peer.wall / ours.wall:.1f}x faster, 1/{peer.mebibytes / ours.mebibytes:.1f} of "
              f"the memory, 1/{megabytes('many.d') / megabytes('many'):.1f} of the size")


def generated(nodes: int) -> str:
    result = f"generated-{nodes}"
    if not Path(result).exists():
        shell(f"{sys.argv[1]}/bench/generate --nodes {nodes} --ranks 10 --threads 10 "
              f"--contexts 1000000 {result}")
    return result


def scale() -> None:
    for nodes in 10, 100, 1000:
        result = generated(nodes)
        ours = cost(f"profile-hpc finish -j2 --reduce=here {result}", unfinish(result, True),
                    min(REPEATS, 3))
        print(f"{100 * nodes:6} threads {ours}, nodes {megabytes(f'{result}/nodes'):.0f} MB, "
              f"database {megabytes(f'{result}/database.phpc'):.0f} MB")


def wrap_worker(script: str) -> str:
    """The command of an installation whose workers are this shell script."""
    shell(f"rm -rf wrapped; cp -a {PREFIX} wrapped")
    Path("wrapped", WORKER).write_text(f"#!/bin/sh\n{script}\n")
    return "wrapped/bin/profile-hpc"


def two_workers(result: str, is_generated: bool) -> None:
    """Inside one allocation, so that the new step is timed and the job is not. Each worker has one
    thread. The snapshot is no part of their work, so it is timed on two threads and on one."""
    one_each = wrap_worker(f'exec {PREFIX}/{WORKER} "$1" "$2" 1')
    job = shell(f"{SLURM} salloc -N2 --no-shell 2>&1").split()[-1]
    threads, workers, all_on_one = (
        cost(f"{SLURM} env SLURM_JOB_ID={job} {one_each} finish {options} {result}",
             unfinish(result, is_generated)).wall
        for options in ("-j2 --reduce=here", "-j2 --reduce=step", "-j1 --reduce=step"))
    shell(f"{SLURM} scancel {job}")
    print(f"{result:14} 2 threads {threads:7.3f} s, 2 workers {workers:7.3f} s, "
          f"{workers / threads:.2f}x; the snapshot on one thread {all_on_one:7.3f} s, "
          f"{all_on_one / threads:.2f}x")


def each_worker(count: int) -> None:
    result, work = generated(1000), Path.cwd()
    shell(f"rm -f costs; {unfinish(result, True)}")
    # Worker 0's last line is held back, since finish removes the workers' files on reading it.
    command = wrap_worker(
        f'said=$(/usr/bin/time -a -o {work}/costs -f "$SLURM_PROCID %U %S %M" '
        f'{PREFIX}/{WORKER} "$@" 2>&1) || exit\n'
        f'if [ $SLURM_PROCID = 0 ]; then cd "$2"; wc -c * >{work}/sizes; echo "$said" >&2; fi')
    with cluster(count):
        shell(f"{SLURM} salloc -N{count} {command} finish -j1 --reduce=step {result}")
    sizes = [line.split() for line in Path("sizes").read_text().splitlines()]
    for worker, user, system, memory in sorted(
            map(str.split, Path("costs").read_text().splitlines()), key=lambda row: int(row[0])):
        sent = ", ".join(f"{name.split('-')[0]} {int(size) / 1e6:.1f}" for size, name in sizes
                         if name.endswith(f"-{worker}") and int(size) > 1e5)
        print(f"worker {worker:2} {float(user) + float(system):5.2f} s CPU "
              f"{int(memory) / 1024:4.0f} MiB; MB written for others: {sent}")


def workers() -> None:
    measure_many_threads()
    shell(f"rm -rf nothing; {sys.argv[1]}/bench/generate --nodes 2 --ranks 1 --threads 1 "
          "--contexts 100 --samples 1 nothing")
    with cluster(2):
        two_workers("nothing", True)  # the difference is what a step costs in itself
        two_workers("many", False)
        two_workers(generated(100), True)
        if HAVE_PEER:
            threads, processes = (cost(f"{SLURM} {command} -o many.d many.m", "rm -rf many.d", 1)
                                  for command in ("hpcprof -j2", "mpirun -n 2 hpcprof-mpi -j1"))
            print(f"hpcprof        2 threads {threads.wall:7.3f} s, 2 ranks   "
                  f"{processes.wall:7.3f} s, {processes.wall / threads.wall:.2f}x")
    each_worker(16)


def run(parts: dict[str, Callable[[], None]], usage: Optional[str]) -> None:
    if len(sys.argv) < 4 or not set(sys.argv[3:]) <= set(parts):
        sys.exit(usage)
    sys.argv[1] = os.path.abspath(sys.argv[1])
    os.makedirs(sys.argv[2], exist_ok=True)
    os.chdir(sys.argv[2])
    os.environ.update(
        DEBUGINFOD_URLS="", SLURM_CONF=os.path.abspath("cluster/slurm.conf"),
        XDG_CACHE_HOME=os.path.abspath("cache"), OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_rmaps_base_oversubscribe="1")
    for part in sys.argv[3:]:
        parts[part]()


if __name__ == "__main__":
    run({"exit": exit_to_result, "peer": beside_peer, "scale": scale, "workers": workers}, __doc__)
