"""What a fleet of many senders costs the server and ClickHouse, each by itself, on one shard and on two."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import measure
from ..engines import Loopscope
from ..fleet import INTERVAL_S
from ..plan import Plan
from ..queries import QUERIES, STEP_S
from ..report import Section
from ..server import Server
from ..workload import SIZES, Workload
from .clickhouse import Polling, nodes

SENDERS = 32
REST_S = 10
REPEATS = 3
# They enter the series in the index, which a fleet does once a day.
FIRST_SCRAPES = 2
GPUS_PER_CELL = 256
# Each fleet's GPUs, and the shards that its disk calls for.
FLEETS = {1_000: "One shard", 10_000: "One shard", 100_000: "Two shards"}
DAYS_KEPT = 30


@dataclass(frozen=True)
class Cpu:
    server: float
    clickhouse: float


@dataclass(frozen=True)
class Result:
    alone: Cpu
    together: Cpu
    dashboard: Cpu
    rest: Cpu
    bytes_each: float
    empty_server_mib: float
    server_mib: float
    node_mib: float
    miscounted: list[str]


@dataclass(frozen=True)
class Fleet:
    """One that is `scale` times the measured one."""

    basis: str
    measured: Result
    scale: float
    measured_series: float

    @property
    def series(self) -> float:
        return self.scale * self.measured_series

    @property
    def rate(self) -> float:
        return self.series / INTERVAL_S

    @property
    def server_mib(self) -> float:
        return self.measured.empty_server_mib + self.scale * (self.measured.server_mib - self.measured.empty_server_mib)


def run(plan: Plan) -> list[Section]:
    load, results = plan.workload(), {}
    for shards, name in enumerate(("One shard", "Two shards"), start=1):
        for engine, folder in plan.turns(name, Loopscope):
            with nodes(engine.binary, folder / "clickhouse", shards) as both, Polling(both, folder) as server:
                results[name] = _measure(server, load)

    table = Section(f"Measured, {plan.size}: {load.series:,} series, {load.samples:,} samples", results, judged=None)
    table.add("Ingest from one sender, s of CPU per million samples: server", lambda it: it.alone.server)
    table.add("The same, ClickHouse", lambda it: it.alone.clickhouse)
    table.add(f"Ingest from {SENDERS} senders: server", lambda it: it.together.server)
    table.add("The same, ClickHouse", lambda it: it.together.clickhouse)
    table.add("A dashboard of ten queries, s of CPU: server", lambda it: it.dashboard.server)
    table.add("The same, ClickHouse", lambda it: it.dashboard.clickhouse)
    table.add("With no requests, cores: server", lambda it: it.rest.server)
    table.add("The same, ClickHouse", lambda it: it.rest.clickhouse)
    table.add("Bytes per sample, with the index", lambda it: it.bytes_each)
    table.add("Peak memory, MiB: server", lambda it: it.server_mib)
    table.add("The same, the largest node", lambda it: it.node_mib)
    table.failures += [line for result in results.values() for line in result.miscounted]
    return [table, _calculated(results, load, SIZES[plan.size].cells * GPUS_PER_CELL)]


def _calculated(results: dict[str, Result], load: Workload, measured_gpus: int) -> Section:
    live_series = load.samples / load.scrapes
    fleets = {
        f"{gpus:,} GPUs": Fleet(name, results[name], gpus / measured_gpus, live_series) for gpus, name in FLEETS.items()
    }
    table = Section("Calculated", fleets, judged=None)
    table.add("Live series", lambda it: _rough(it.series))
    table.add("Samples a second", lambda it: _rough(it.rate))
    seconds = DAYS_KEPT * 86_400
    table.add(
        f"Disk for {DAYS_KEPT} days, one copy, GB", lambda it: _rough(it.rate * seconds * it.measured.bytes_each / 1e9)
    )
    table.add("From the figures of", lambda it: it.basis)
    table.add("Cores for ingest: servers", lambda it: _rough(it.rate * it.measured.alone.server / 1e6))
    table.add("The same, ClickHouse", lambda it: _rough(it.rate * it.measured.alone.clickhouse / 1e6))
    table.add("The dashboard, s of CPU: server", lambda it: _rough(it.scale * it.measured.dashboard.server))
    table.add("The same, ClickHouse", lambda it: _rough(it.scale * it.measured.dashboard.clickhouse))
    table.add("Memory of a server, GiB", lambda it: _rough(it.server_mib / 1024))
    return table


def _rough(value: float) -> float:
    return float(f"{value:.2g}")


def _measure(server: Server, load: Workload) -> Result:
    def ingest(first: int, stop: int, senders: int) -> Cpu:
        def send() -> None:
            measure.replay(server, load.read(slice(first, stop)), width=senders)
            server.wait_until_quiet(1.0)

        return _cpu(server, send, load.samples * (stop - first) / load.scrapes / 1e6)

    def dashboards(count: int) -> None:
        with server.connect() as client:
            for query in [*QUERIES.values()] * count:
                client.query_range(query, load.start_s + 300, load.end_s, STEP_S)

    empty_server_mib, turn = server.rss_mib(), load.scrapes * 4 // 5
    ingest(0, FIRST_SCRAPES, SENDERS)
    together, alone = ingest(FIRST_SCRAPES, turn, SENDERS), ingest(turn, load.scrapes, senders=1)
    dashboards(1)
    return Result(
        alone=alone,
        together=together,
        dashboard=_cpu(server, lambda: dashboards(REPEATS), REPEATS),
        rest=_cpu(server, lambda: time.sleep(REST_S), REST_S),
        bytes_each=sum(server.engine.stored_bytes(server.data).values()) / load.samples,
        empty_server_mib=empty_server_mib,
        server_mib=server.peak_rss_mib(),
        node_mib=max(map(_peak_mib, server.engine.companions)),
        miscounted=measure.miscounted(server, load.samples_by_metric, load.end_s),
    )


def _cpu(server: Server, work: Callable[[], None], units: float) -> Cpu:
    both, theirs = server.fine_cpu_s(), server.companions_cpu_s()
    work()
    both, theirs = server.fine_cpu_s() - both, server.companions_cpu_s() - theirs
    return Cpu((both - theirs) / units, theirs / units)


def _peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
