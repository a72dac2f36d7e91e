"""Runs built targets one after another, each for so many seconds of CPU time, and prints a table."""

import argparse
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import seeds

FOLDER = Path(__file__).resolve().parent
MEMORY_BYTES = 1 << 30
SECONDS_FOR_ONE_INPUT = 60


@dataclass
class Tally:
    inputs: int = 0
    cpu_seconds: float = 0
    edges: int = 0


def start(binary: Path, seconds: float, scratch: str) -> subprocess.Popen[bytes]:
    corpus, artifacts = FOLDER / "corpus" / binary.name, FOLDER / "artifacts" / binary.name
    artifacts.mkdir(parents=True, exist_ok=True)
    flags = {
        "artifact_prefix": f"{artifacts}/",
        "dict": corpus.with_suffix(".dict"),
        "max_len": seeds.TARGETS[binary.name][1],
        "max_total_time": math.ceil(seconds),
        "print_final_stats": 1,
        "timeout": SECONDS_FOR_ONE_INPUT,
    }
    with artifacts.with_suffix(".log").open("wb") as log:
        return subprocess.Popen(
            [binary, corpus, *(f"-{name}={value}" for name, value in flags.items())],
            stderr=log,
            env={**os.environ, "RAYON_NUM_THREADS": "1", "TMPDIR": scratch},
            # Without a sanitizer, libFuzzer would not see memory that is reserved and never touched.
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES)),
        )


def finish(target: str, process: subprocess.Popen[bytes], tally: Tally) -> str | None:
    """Gives the end of the log if there is a finding."""
    _, status, usage = os.wait4(process.pid, 0)
    log = (FOLDER / "artifacts" / f"{target}.log").read_text(errors="replace")
    tally.cpu_seconds += usage.ru_utime + usage.ru_stime
    tally.inputs += sum(map(int, re.findall(r"stat::number_of_executed_units: (\d+)", log)))
    tally.edges = max([tally.edges, *map(int, re.findall(r" cov: (\d+)", log))])
    return "\n".join(log.splitlines()[-30:]) if status else None


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seconds", type=float, default=300, help="for each target (default: %(default)s)")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(seeds.TARGETS)} (default: all)")
    arguments = parser.parse_args()
    for unknown in set(arguments.targets) - seeds.TARGETS.keys():
        parser.error(f"there is no target {unknown}")

    findings = []
    print("| Target | Inputs | CPU seconds | Edges covered |\n|---|--:|--:|--:|")
    for target in arguments.targets or seeds.TARGETS:
        seeds.plant(target, FOLDER / "corpus" / target, FOLDER / "corpus" / f"{target}.dict")
        tally, finding = Tally(), None
        # libFuzzer goes by the clock, and the machine may be busy.
        while finding is None and tally.cpu_seconds < arguments.seconds:
            with tempfile.TemporaryDirectory() as scratch:
                process = start(arguments.binaries / target, arguments.seconds - tally.cpu_seconds, scratch)
                finding = finish(target, process, tally)
        print(f"| `{target}` | {tally.inputs:,} | {tally.cpu_seconds:.0f} | {tally.edges:,} |", flush=True)
        if finding is not None:
            findings.append(f"\n{target} FAILED:\n{finding}")
    print(*findings, sep="\n", file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
