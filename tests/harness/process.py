"""Child processes, free ports, and waiting for things without timing them."""

from __future__ import annotations

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from harness.environment import BINARY, EXAMPLES, child_environment

# Only a failing test waits this long.
DEADLINE_SECONDS = 90

T = TypeVar("T")
PORTS_PER_PROCESS = 2_000


def _own_ports() -> Iterator[int]:
    """A block below those that the system hands out, so that none is taken while a server restarts.

    Holding its first port keeps other workers, and other runs of the tests, out of it.
    """
    # Chromium refuses some ports, the highest of which is 10080.
    for first in range(11_000, 30_000, PORTS_PER_PROCESS):
        with socket.socket() as claim:
            try:
                claim.bind(("127.0.0.1", first))
            except OSError:
                continue
            yield from range(first + 1, first + PORTS_PER_PROCESS)


_ports = _own_ports()


def free_port() -> int:
    """A loopback port that is free for TCP and UDP, and that no earlier call returned."""
    for port in _ports:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            try:
                tcp.bind(("127.0.0.1", port))
                udp.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise RuntimeError("every block of ports is used or taken")


def eventually(check: Callable[[], T]) -> T:
    """Repeats `check` until its assertions hold, and returns what it does."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    pause = 0.01
    while True:
        try:
            return check()
        except (AssertionError, ConnectionError):
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)
        pause = min(2 * pause, 0.5)


def run(*command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(part) for part in command],
        env=child_environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=2 * DEADLINE_SECONDS,
    )


def loopscope(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    return run(BINARY, *arguments, **variables)


def run_example(name: str, *arguments: object, **variables: str) -> str:
    """Returns what it printed."""
    done = run(sys.executable, EXAMPLES / name, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def spawn(command: Sequence[object], log: Path, variables: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Starts a process in the folder of `log`, which takes all its output."""
    with log.open("ab") as output:
        return subprocess.Popen(
            [str(part) for part in command],
            cwd=log.parent,
            env=child_environment(**(variables or {})),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


@contextmanager
def background(command: Sequence[object], log: Path) -> Iterator[None]:
    process = spawn(command, log)
    try:
        yield
    finally:
        process.kill()
        process.wait()
        print(f"--- {log}\n{log.read_text()[-3000:]}")
