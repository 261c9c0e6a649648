"""stops.py STEPS COMMAND...: runs COMMAND before a program, sends the signals of STEPS, and prints
what its parent sees after each. A step is SIGNAL:TARGET, where the target is the `child` (COMMAND),
the `program` or the `group`; or `self`, which has the program stop itself; or `debug`, which
has a debugger attach and let it run. The same steps without COMMAND give the right answer."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

PROGRAM = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT, signal.SIGUSR1, signal.SIGUSR2])
print(os.getpid(), flush=True)
while True:
    number = signal.sigwait([signal.SIGCONT, signal.SIGUSR1, signal.SIGUSR2])
    if number == signal.SIGUSR2:
        sys.exit(7)
    if number == signal.SIGUSR1:
        os.kill(os.getpid(), signal.SIGSTOP)
    else:
        print("got SIGCONT", flush=True)
"""
PTRACE_CONT, PTRACE_ATTACH = 7, 16


def is_stopped(pid: int) -> bool:
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "T"


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.005)


def debug(program: int) -> None:
    """Forks a debugger, which passes on every signal but SIGSTOP."""
    if os.fork():
        return
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_ATTACH, program, None, None) != 0:
        os._exit(1)
    while os.WIFSTOPPED(status := os.waitpid(program, 0)[1]):
        number = os.WSTOPSIG(status)
        ptrace(PTRACE_CONT, program, None, ctypes.c_long(0 if number == signal.SIGSTOP else number))
    os._exit(0)


def describe(status: int) -> str:
    if os.WIFSTOPPED(status):
        return f"stopped by {os.WSTOPSIG(status)}"
    if os.WIFCONTINUED(status):
        return "continued"
    return f"ended with {os.waitstatus_to_exitcode(status)}"


def main() -> None:
    # A group of its own in this session, as a shell makes, so that SIGTSTP can stop it.
    child = subprocess.Popen([*sys.argv[2:], sys.executable, "-S", "-c", PROGRAM],
                             stdout=subprocess.PIPE, text=True, preexec_fn=os.setpgrp)
    assert child.stdout

    def give_up(*_: object) -> None:
        os.killpg(child.pid, signal.SIGKILL)
        sys.exit("timed out")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(30)
    program = int(child.stdout.readline())
    targets = {"child": child.pid, "program": program, "group": -child.pid}
    for step in sys.argv[1].split():
        if step == "debug":
            debug(program)
            wait_until(lambda: not is_stopped(program) and not is_stopped(child.pid))
            continue
        name, target = step.replace("self", "USR1:program").split(":")
        os.kill(targets[target], signal.Signals["SIG" + name])
        if name == "KILL":
            break
        print(step, describe(os.waitpid(child.pid, os.WUNTRACED | os.WCONTINUED)[1]))
        wait_until(lambda: is_stopped(program) == (name != "CONT"))
        if name == "CONT":
            print(child.stdout.readline(), end="")
    else:
        time.sleep(0.4)  # for a SIGCONT too many
        os.kill(program, signal.SIGUSR2)
    print(describe(os.waitpid(child.pid, os.WUNTRACED)[1]), child.stdout.read())


main()
