"""terminal.py LAUNCH: uses a program through an interactive shell, with LAUNCH before it."""

import os
import pty
import select
import sys

PROGRAM = """sh -c 'trap "echo got-\\$((1+1)); exit 4" INT; while read x; do echo "<$x>"; done'"""
SUSPENDER = """sh -c 'read x; echo "<$x>"; kill -TSTP $$; exit 5'"""


def type_and_expect(terminal: int, keys: str, expected: str) -> None:
    os.write(terminal, keys.encode())
    seen = b""
    while expected.encode() not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"after {keys!r}, expected {expected!r} in {seen!r}")
        seen += os.read(terminal, 1)


def main() -> None:
    shell, terminal = pty.fork()
    if shell == 0:
        os.execvpe("bash", ["bash", "--norc", "--noediting"], {**os.environ, "PS1": "ready$ "})
    type_and_expect(terminal, "", "ready$ ")
    type_and_expect(terminal, f"{sys.argv[1]} {PROGRAM}\none\n", "<one>")
    type_and_expect(terminal, "\x1a", "Stopped")
    type_and_expect(terminal, "fg\ntwo\n", "<two>")
    type_and_expect(terminal, "\x03", "got-2")
    type_and_expect(terminal, "echo status-$?\n", "status-4")
    # A read from the background stops the job, and so does a program that suspends itself.
    type_and_expect(terminal, f"set -b; {sys.argv[1]} {SUSPENDER} &\n", "Stopped")
    type_and_expect(terminal, "fg\nthree\n", "<three>")
    type_and_expect(terminal, "", "Stopped")
    type_and_expect(terminal, "bg\n", "Exit 5")
    os.write(terminal, b"exit\n")
    os.waitpid(shell, 0)


main()
