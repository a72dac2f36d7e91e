"""Writes with pod churn, queries, diagnosis and merging, for long enough to show a leak. Time runs 90 times as fast."""

from __future__ import annotations

import itertools
import statistics
import time
from dataclasses import dataclass

from .. import fleet, measure, workload
from ..client import BenchError, result_of
from ..engines import Loopscope
from ..plan import Plan
from ..queries import QUERIES, STEP_S
from ..report import Section
from ..server import Server
from .growth import COUNTED

SCRAPES_A_SECOND = 6
SCRAPES_A_QUERY = 6
DIAGNOSED_HOURS = 24
MOST_GROWTH = 1.2
MOST_FILES = 40


@dataclass(frozen=True)
class Reading:
    rss_mib: float
    files: int
    segments: frozenset[str]


def run(plan: Plan) -> list[Section]:
    source = workload.History(plan.seed, workload.MAX_SCRAPES)
    hours = max(1, round(plan.soak_minutes * 60 * SCRAPES_A_SECOND / workload.MAX_SCRAPES))
    # Sped-up data would go on filling the diagnosed hours. So those are sent first, and the soak lies before them.
    end_s = workload.last_hour_s() - DIAGNOSED_HOURS * 3600
    written = {name: source.samples_an_hour[name] * hours for name in COUNTED}
    for engine, folder in plan.turns("the soak", Loopscope):
        with Server(engine, folder) as server:
            measure.replay(server, source.read(end_s, DIAGNOSED_HOURS))
            readings = _soak(server, source, end_s - hours * 3600, hours)
            failures = measure.miscounted(server, written, end_s, hours * 3600)

    third = len(readings) // 3
    thirds = {"First third": readings[:third], "Second": readings[third:-third], "Last": readings[-third:]}
    title = f"A soak of {plan.soak_minutes:g} minutes: {source.samples_an_hour.total() * hours:,} samples"
    section = Section(title, thirds, "Last")
    section.add("Memory, median, MiB", lambda own: statistics.median(it.rss_mib for it in own), is_cost=False)
    section.add("Memory, highest, MiB", lambda own: max(it.rss_mib for it in own), is_cost=False)
    section.add("Files, most", lambda own: max(it.files for it in own), at_most=MOST_FILES, is_cost=False)
    section.add("Segments merged away", _merged_away, is_cost=False)
    _, second, last = (max(it.rss_mib for it in own) for own in thirds.values())
    if last > MOST_GROWTH * second:
        failures.append(f"memory grew from {second:.0f} MiB in the second third to {last:.0f} MiB")
    if not _merged_away(readings):
        failures.append("nothing was merged; raise --soak-minutes")
    section.failures += failures
    return [section]


def _merged_away(readings: list[Reading]) -> int:
    return len(frozenset().union(*(reading.segments for reading in readings)) - readings[-1].segments)


def _soak(server: Server, source: workload.History, start_s: int, hours: int) -> list[Reading]:
    readings, queries, began = [], itertools.cycle(QUERIES.items()), time.monotonic()
    with server.connect() as client:
        for scrape, bodies in enumerate(source.read(start_s, hours), 1):
            time.sleep(max(0.0, began + scrape / SCRAPES_A_SECOND - time.monotonic()))
            for body in bodies:
                client.write(body)
            if scrape % SCRAPES_A_QUERY == 0:
                (name, query), now_s = next(queries), start_s + scrape * fleet.INTERVAL_S
                if not result_of(client.query_range(query, now_s - 3600, now_s, STEP_S)):
                    raise BenchError(f"{name} found nothing after {scrape} scrapes")
                files = [path for path in server.data.rglob("*") if path.is_file()]
                segments = frozenset(path.name for path in files if path.suffix == ".series")
                readings.append(Reading(server.rss_mib(), len(files), segments))
    return readings
