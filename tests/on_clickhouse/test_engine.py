"""`serve --clickhouse`: starting, and what users see while a node is down."""

from __future__ import annotations

import json
import re
import sys
import time
from pathlib import Path

import pytest

from harness.clickhouse import ClickHouse
from harness.environment import BINARY, ROOT, prometheus
from harness.process import eventually, free_port, loopscope, run
from harness.server import serve

NOW = int(time.time())
GAUGES = "".join(f'load{{node="n{node}"}} 1 {NOW}000\n' for node in range(40))


def test_a_server_that_cannot_use_its_nodes_says_why_and_shows_no_password(
    clickhouse: ClickHouse, tmp_path: Path
) -> None:
    (tmp_path / "password").write_text("hunter2\n")
    first, nobody = clickhouse.urls[0], f"127.0.0.1:{free_port()}"
    with serve(tmp_path / "other") as not_clickhouse:
        for flags, cause in [
            (["--clickhouse", f"http://me:hunter2@{nobody}"], f"cannot reach ClickHouse at http://{nobody}"),
            (["--clickhouse", f"me:hunter2@{nobody}"], "must begin with http://"),
            (["--clickhouse", first.replace("//", "//default:hunter2@")], "Authentication failed"),
            (["--clickhouse", first, "--clickhouse-password-file", tmp_path / "password"], "Authentication failed"),
            (["--clickhouse", not_clickhouse.url], not_clickhouse.url),
            (["--clickhouse", first, "--clickhouse-cluster", "sharded"], "give every node's URL"),
            (["--clickhouse", first, "--retention-size", "1GB"], "--retention-size"),
            (["--clickhouse-cluster", "sharded"], "--clickhouse needs"),
        ]:
            done = loopscope("serve", "--data-dir", tmp_path / "data", "--listen", "127.0.0.1:0", *flags)
            assert (done.returncode, cause in done.stderr, "hunter2" in done.stderr) == (1, True, False), done.stderr
    assert not (tmp_path / "data").exists()


def test_while_a_shard_is_down_writers_retry_and_readers_get_no_half_answer(
    clickhouse: ClickHouse, tmp_path: Path
) -> None:
    with serve(tmp_path, *clickhouse.flags()) as server:
        server.send_text(GAUGES)
        for number in range(6):
            server.send_rows(f"run-{number}", [{"step": 1, "values": {"loss": 0.5}}])
        assert (server.number("sum(load)", NOW), len(server.runs())) == (40, 6)

        clickhouse.kill(2)
        # For 250 ms the cached index is still known to be whole, and answers for metrics that do not exist.
        time.sleep(0.3)
        later = GAUGES.replace(f"{NOW}000", f"{NOW}500")
        assert server.request("POST", "/api/v1/import/prometheus", later.encode()).status == 503
        for path in [
            f"/api/v1/query?query=sum(load)&time={NOW}",
            "/api/v1/series?match[]=load",
            "/api/v1/label/node/values",
            "/api/v1/quantile?match=load&q=0.5",
            "/api/v1/runs",
            "/api/v1/runs/run-0/points?metric=loss",
            "/api/v1/gpus",
            "/api/v1/services",
            "/api/v1/logs",
            "/api/services",
            "/api/traces?service=trainer",
            f"/api/v1/findings?start={NOW - 60}&end={NOW}",
        ]:
            reply = server.request("GET", path)
            assert reply.status >= 500, (path, reply)
            assert clickhouse.urls[1] in reply.text, (path, reply)

        clickhouse.start(2)
        eventually(lambda: server.send_text(later))
        assert server.number("sum(count_over_time(load[1m]))", NOW + 1) == 80
        assert [server.values(name, "loss") for name in server.runs()] == [[0.5]] * 6


def test_a_shard_is_read_while_either_replica_is_up(clickhouse: ClickHouse, tmp_path: Path) -> None:
    with serve(tmp_path, *clickhouse.flags("mirrored")) as server:
        server.send_text(GAUGES)
        clickhouse.kill(1)
        assert server.number("sum(load)", NOW) == 40
        row = json.dumps({"step": 1, "values": {"loss": 0.5}}).encode()
        assert server.request("POST", "/api/v1/runs/a/steps", row).status == 503


def test_a_chart_with_wide_steps_is_the_same_as_from_the_embedded_store(clickhouse: ClickHouse, tmp_path: Path) -> None:
    times = [NOW - 7200 + 7 * tick for tick in range(1000) if not 300 < tick < 400]
    text = "".join(f'load{{node="n{node}"}} {at % 97 + node} {at}000\n' for node in range(3) for at in times)
    with serve(tmp_path / "a", *clickhouse.flags()) as shared, serve(tmp_path / "b") as embedded:
        shared.send_text(text)
        embedded.send_text(text)
        for query, step in [("load", 140), ("timestamp(load offset 1m)", 601), ("sum_over_time(load[30m:3m])", 300)]:
            asked = {"query": query, "start": NOW - 7000, "end": NOW, "step": step}
            want = embedded.get("/api/v1/query_range", **asked)["data"]["result"]
            assert len(want) == 3
            assert shared.get("/api/v1/query_range", **asked)["data"]["result"] == want


@pytest.mark.full
@pytest.mark.parametrize("cluster", ["sharded", None])
def test_promql_agrees_with_prometheus(clickhouse: ClickHouse, cluster: str | None) -> None:
    flags = clickhouse.flags(cluster)
    names = ["LOOPSCOPE_" + flag.removeprefix("--").replace("-", "_").upper() for flag in flags[::2]]
    command = [sys.executable, ROOT / "tests/promdiff/promdiff.py", "--peers", prometheus().parent, "--seconds", 170]
    done = run(*command, "--candidate", BINARY, **dict(zip(names, flags[1::2], strict=True)))
    assert re.search(r"^([1-9]\d*) of \1 agree$", done.stdout, re.MULTILINE), done.stdout + done.stderr
    assert int(clickhouse.sql(1, f"SELECT count() FROM {flags[-1]}.samples")) > 0


def test_a_summary_outlives_the_spans_though_nobody_asked_for_it(clickhouse: ClickHouse, tmp_path: Path) -> None:
    flags = clickhouse.flags(None)
    run_id = {"key": "rl.run.id", "value": {"stringValue": "old"}}
    times = {"startTimeUnixNano": (NOW - 7200) * 10**9, "endTimeUnixNano": (NOW - 7100) * 10**9}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "rl.loop", "attributes": [run_id], **times}
    with serve(tmp_path / "follower", *flags, "--role=follower") as follower:
        assert follower.runs() == {}
        follower.send_json("traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})

        def is_saved() -> None:
            assert clickhouse.sql(1, f"SELECT key FROM {flags[-1]}.catalog WHERE collection LIKE 'run-summaries%'")

        with serve(tmp_path / "leader", *flags):
            eventually(is_saved)
        clickhouse.sql(1, f"TRUNCATE TABLE {flags[-1]}.spans")
        assert follower.runs()["old"]["updated"] == NOW - 7100
