"""Seeded sick services beside healthy lookalikes. SEEDS=1000..1020 runs more than the first."""

import os
import random
import time
from dataclasses import replace

from harness.engine import Conditions, Engine

ENGINES = ("vllm", "sglang")
APPLICATION = ("application",)

# Each: the dialects, what changes at the onset, for how many minutes, and the kinds found with a word of their summary.
CASES = {
    "slow prefill": (APPLICATION, {"prefill": 0.8}, 12, {"slo_breach": "prefill"}),
    "slow decoding": (APPLICATION, {"token": 0.04}, 15, {"slo_breach": "decoding"}),
    "a heavy tail": (APPLICATION, {"tail": 0.15}, 99, {"slo_breach": "P95"}),
    "overload": (APPLICATION, {"places": 0.2}, 99, {"slo_breach": "queueing", "queue_saturation": "queueing"}),
    "lost capacity": (ENGINES, {"places": 0.2}, 99, {"queue_saturation": "queueing"}),
    "preemptions": (ENGINES, {"kv": 0.97, "preempted": 0.1, "token": 0.02}, 15, {"kv_cache_pressure": "decoding"}),
    "a new template": (ENGINES, {"hit_ratio": 0.1, "prefill": 0.15}, 99, {"cache_hit_drop": "prefill"}),
    "steady": (ENGINES + APPLICATION, {}, 99, {}),
    "a tail within the budget": (APPLICATION, {"tail": 0.035}, 99, {}),
    "a blip": (APPLICATION, {"token": 0.04}, 1.5, {}),
    "long answers": (ENGINES, {"tokens": 400, "places": 64}, 99, {}),
    "a burst that drains": (ENGINES, {"places": 0.2}, 2, {}),
    "a full cache put to use": (ENGINES, {"kv": 0.96}, 99, {}),
    "a preemption now and then": (ENGINES, {"kv": 0.9, "preempted": 0.0003}, 99, {}),
    "a cache that warms up": (ENGINES, {"hit_ratio": 0.1}, 4, {}),
    "a quiet hour": (ENGINES, {"rate": 0.02, "hit_ratio": 0.3}, 99, {}),
    "no traffic": (ENGINES + APPLICATION, {"rate": 0}, 99, {}),
}


def seeds():
    first, _, end = os.environ.get("SEEDS", "0..1").partition("..")
    return range(int(first), int(end))


def send(server, case, seed, end):
    """Gives the service's name and the time of the onset."""
    dialects, change, minutes, _ = CASES[case]
    rng, name = random.Random(f"{case} {seed}"), f"{case} {seed}"
    usual = Conditions(rate=rng.uniform(1.2, 3), hit_ratio=rng.uniform(0.45, 0.85), kv=rng.uniform(0.2, 0.7))
    changed, onset = replace(usual, **change), rng.uniform(15, 30)
    times = range(end - 3000, end + 1, rng.choice((30, 60)))
    engine = Engine(name, rng.choice(dialects), seed=rng.getrandbits(32))
    server.send_text(engine.run(times, lambda minute: changed if onset <= minute < onset + minutes else usual))
    return name, times[0] + 60 * onset


def findings(server, end):
    return server.get("/api/v1/findings", start=end - 3000, end=end, limit=1000)["findings"]


def test_sick_services_are_found_and_their_lookalikes_are_not(server):
    end, wrong = int(time.time()), []
    sent = [(case, *send(server, case, seed, end)) for seed in seeds() for case in CASES]
    everything = findings(server, end)
    for case, name, onset in sent:
        _, _, minutes, expected = CASES[case]
        found = [finding for finding in everything if finding["subject"].get("service") == name]
        is_right = sorted(finding["kind"] for finding in found) == sorted(expected) and all(
            expected[finding["kind"]] in finding["summary"]
            and abs(finding["time"] - onset) < 240
            and finding["ongoing"] == (minutes > 60)
            for finding in found
        )
        if not is_right:
            wrong.append((name, [(it["summary"], it["time"] - onset, it["ongoing"]) for it in found]))
    assert not wrong, "\n".join(map(str, wrong))

    for finding in everything:
        query = finding["evidence"][0]["query"]
        drawn = server.get("/api/v1/query_range", query=query["query"], start=query["start"], end=query["end"], step=60)
        assert drawn["data"]["result"], query


def test_one_sick_replica_among_healthy_ones_is_named(server):
    end, sick = int(time.time()), Conditions(kv=0.98, preempted=0.1)
    for pod in "abcd":
        conditions = sick if pod == "c" else Conditions()
        server.send_text(Engine("chat", pod=pod).run(range(end - 900, end + 1, 60), lambda _, now=conditions: now))
    (finding,) = findings(server, end)
    assert finding["kind"] == "kv_cache_pressure"
    assert finding["subject"] == {"service": "chat", "namespace": "ml", "pod": "c"}


def test_a_breach_in_a_new_services_first_minutes_is_not_taken_back(server):
    start, slow = int(time.time()) - 600, Conditions(rate=10, places=32, token=0.04)
    engine = Engine("chat", "application")
    server.send_text(engine.run(range(start, start + 301, 10), lambda minute: slow if minute > 0.7 else Conditions()))
    for end in range(start + 60, start + 301, 20):
        assert [finding["kind"] for finding in findings(server, end)] == ["slo_breach"], end - start


def test_a_restore_before_the_first_scrape_counts(server):
    end, name = int(time.time()), "checkpoint_restore_duration_seconds"
    for job, seconds in (("quick", 12), ("slow", 48)):
        values = {f'_bucket{{job="{job}",le="{le}"}}': int(seconds <= float(le)) for le in ("10", "30", "60", "+Inf")}
        values |= {f'_count{{job="{job}"}}': 1, f'_sum{{job="{job}"}}': seconds}
        times = range(end - 600, end + 1, 30)
        server.send_text("".join(f"{name}{part} {value} {at}000\n" for at in times for part, value in values.items()))
    (finding,) = findings(server, end)
    assert finding["summary"] == "slow's P95 checkpoint restore time was 48 s, against an objective of 30 s"
