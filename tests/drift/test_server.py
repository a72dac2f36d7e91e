"""Features streamed to a server, compared with a reference window by window."""

from __future__ import annotations

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.environment import corpus
from harness.process import eventually, loopscope
from harness.server import Server

from .support import HOUR, compare, customers, findings, register, send

START = 1_700_006_400
DRIFT = "/api/v1/models/churn/drift"
TOKEN_BOUNDS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, float("inf")]


def test_a_shift_is_one_finding_that_names_its_features_and_ends(server: Server) -> None:
    register(server, "churn", customers(0, 3000).rename(columns={"age": " Age"}))
    for hour, shift in enumerate([0, 0, 1, 1, 0, 0]):
        send(server, "churn", customers(hour + 1, 200, shift), START + hour * HOUR, HOUR)

    [finding] = findings(server, START, START + 6 * HOUR)
    assert (finding["subject"], finding["time"]) == ({"model": "churn"}, START + 2 * HOUR)
    assert finding["end_time"] == START + 4 * HOUR
    named = {name for name in ("Age", "income", "visits", "plan", "town", "fraud") if name in finding["summary"]}
    assert named == {"Age", "visits", "plan"}
    charts = {it["text"].split("`")[1]: it["query"]["query"] for it in finding["evidence"]}
    assert server.number(charts["Age"], at=START + 4 * HOUR) == pytest.approx(50, abs=2)
    assert len(server.query(charts["plan"], at=START + 4 * HOUR)) == 3


def test_a_feature_that_vanishes_or_changes_type_is_found_and_one_never_sent_is_not(server: Server) -> None:
    coupon = [1.5 if row % 1000 == 0 else np.nan for row in range(3000)]
    register(server, "churn", customers(0, 3000).assign(coupon=[it * row for row, it in enumerate(coupon)]))
    inputs = [customers(hour + 1, 200).drop(columns="fraud") for hour in range(4)]
    inputs[0].loc[0, "coupon"] = 1500
    for hour, table in enumerate(inputs):
        broken = table.drop(columns="income").assign(age=table["plan"])
        send(server, "churn", broken if hour >= 2 else table, START + hour * HOUR, HOUR)

    for start in (START, START + 3 * HOUR):
        [finding] = findings(server, start, START + 4 * HOUR)
        assert finding["summary"] == "The inputs of churn have lost income and changed type in age"
        assert finding["time"] == max(start, START + 2 * HOUR)


def test_a_window_agrees_with_the_command_and_a_retry_counts_once(server: Server, tmp_path: Path) -> None:
    reference, current = customers(0, 5000), customers(1, 1500, shift=0.2).round(6)
    reference.to_parquet(tmp_path / "reference.parquet")
    current.to_parquet(tmp_path / "current.parquet")
    done = loopscope("drift", tmp_path / "reference.parquet", "--register", "churn", "--url", server.url)
    assert "5,000 rows of 6 columns" in done.stdout, done.stderr
    for _ in range(2):
        send(server, "churn", current, START, HOUR)

    exact = compare(tmp_path / "reference.parquet", tmp_path / "current.parquet")
    window = server.get(DRIFT, start=START, end=START + HOUR)["chosen"]
    assert window["current_rows"] == 1500
    for column in window["columns"]:
        want = exact[column["name"]]
        assert (column["drifted"], column["test"]) == (want["drifted"], want["test"])
        assert column["rank_error"] <= 0.004
        for figure, error in (("ks", "rank_error"), ("wasserstein", "distance_error")):
            assert abs((column[figure] or 0) - (want[figure] or 0)) <= column[error] + 1e-12
        for figure in ("mean", "deviation", "missing_share", "commonest_share"):
            assert column["current"][figure] == pytest.approx(want["current"][figure])


@pytest.mark.parametrize("reference_rows", [500, pytest.param(5000, marks=pytest.mark.full)])
def test_at_most_two_of_200_windows_without_drift_raise_a_finding(server: Server, reference_rows: int) -> None:
    register(server, "churn", customers(reference_rows, reference_rows))
    for first, rows in ((0, 35), (100, 100)):
        send(server, "churn", customers(first + 1, 100 * rows), START + first * HOUR, 100 * HOUR)

    halves = [server.get(DRIFT, start=START + first * HOUR, end=START + (first + 100) * HOUR - 1) for first in (0, 100)]
    windows = [window["features"] for half in halves for window in half["windows"]]
    assert len(windows) == 200
    assert all(sum(feature["status"] == "scored" for feature in features) >= 5 for features in windows)
    assert sum(any(feature["drifted"] for feature in features) for features in windows) <= 2
    assert sum(len(findings(server, START + first * HOUR, START + (first + 100) * HOUR - 1)) for first in (0, 100)) <= 2


def test_a_past_window_is_a_reference_and_scores_are_metrics(server: Server) -> None:
    now = int(time.time())
    send(server, "churn", customers(0, 600), now - 3 * HOUR, HOUR)
    send(server, "churn", customers(1, 300, shift=1).drop(columns="town"), now - 600, 600)
    assert {column["status"] for column in server.get(DRIFT)["chosen"]["columns"]} == {"new"}

    path = "/api/v1/models/churn/reference"
    assert server.request("PUT", f"{path}?start={now - 3 * HOUR}&end={now - HOUR}").status == 200
    server.stop(15)
    server.start()
    assert server.get(path)["rows"] == 600

    def drifted() -> None:
        found = server.query('loopscope_drift_detected{model="churn"} == 1')
        assert {series["metric"]["feature"] for series in found} == {"age", "visits", "plan"}

    eventually(drifted)
    assert server.number('loopscope_drift_score{feature="age", test="ks"}') == pytest.approx(0.38, abs=0.1)
    assert server.number('loopscope_drift_missing_ratio{feature="town"}') == 1
    assert server.number("loopscope_drift_share") == 0.6
    assert [finding["ongoing"] for finding in findings(server, now - HOUR, time.time())] == [True]
    assert server.request("DELETE", path).status == 204
    assert server.request("GET", path).status == 404


def test_late_rows_reach_a_window_whose_summary_is_kept(server: Server) -> None:
    register(server, "churn", customers(0, 500)[["age"]])
    send(server, "churn", customers(1, 10_000)[["age"]], START, HOUR)
    first, again = (server.get(DRIFT, start=START, end=START + HOUR)["chosen"] for _ in range(2))
    assert first == again
    send(server, "churn", pd.DataFrame({"age": [999]}), START + 0.123, 1)
    assert server.get(DRIFT, start=START, end=START + HOUR)["chosen"]["columns"][0]["current"]["max"] == 999


def test_ids_make_a_bounded_number_of_series(server: Server) -> None:
    for part in range(2):
        table = pd.DataFrame({"request": [f"r{part}-{row}" for row in range(700)]})
        send(server, "churn", table, START + part, 1)
    assert len(server.series("loopscope_feature_category")) == 1001
    assert server.get(DRIFT, start=START, end=START + HOUR)["chosen"]["columns"][0]["current"]["count"] == 1400


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [
        ("", b"", "either a table"),
        ("?start=1&end=2", b"", "needs 30 rows, and this has 0"),
        ("", b"a;b\n" + b"1,234;5\n" * 40, "give decimal=point or decimal=comma"),
        ("?window=1", b"a,b\n" + b"1,2\n" * 40, "a window must last"),
    ],
)
def test_a_bad_reference_is_refused_by_cause(server: Server, query: str, body: bytes, cause: str) -> None:
    reply = server.request("PUT", f"/api/v1/models/churn/reference{query}", body)
    assert reply.status == 400
    assert cause in json.loads(reply.text)["error"]


def send_lengths(server: Server, service: str, requests: pd.DataFrame) -> None:
    """As vLLM reports them, each minute. The columns are seconds since `START`, and the two lengths."""
    lines = []
    for minute in range(int(requests["seconds"].max()) // 60 + 2):
        so_far, stamp = requests[requests["seconds"] < 60 * minute], (START + 60 * minute) * 1000
        for metric in ("prompt", "generation"):
            name, label, lengths = f"vllm:request_{metric}_tokens", f'model_name="{service}"', so_far[metric].to_numpy()
            lines += [f'{name}_bucket{{{label},le="{le}"}} {np.sum(lengths <= le)} {stamp}' for le in TOKEN_BOUNDS]
            lines += [
                f"{name}_sum{{{label}}} {lengths.sum()} {stamp}",
                f"{name}_count{{{label}}} {len(lengths)} {stamp}",
            ]
    server.send_text("\n".join(lines).replace('"inf"', '"+Inf"'))


def test_longer_prompts_are_found_with_no_set_up(server: Server) -> None:
    dice, seconds = np.random.default_rng(0), np.arange(2 * HOUR)
    prompts, outputs = dice.lognormal([[6], [5]], 0.7, (2, len(seconds))).round()
    for service, factor in (("steady", 1), ("chat", 2)):
        longer = np.where(seconds >= 1.5 * HOUR, factor * prompts, prompts)
        send_lengths(server, service, pd.DataFrame({"seconds": seconds, "prompt": longer, "generation": outputs}))

    [finding] = findings(server, START, START + 2 * HOUR)
    assert (finding["subject"], finding["time"]) == ({"service": "chat"}, START + 1.5 * HOUR)
    assert finding["summary"].endswith(" in prompt_tokens")
    latest = server.get("/api/v1/services/chat/drift", start=START, end=START + 2 * HOUR)["chosen"]
    assert latest["columns"][0]["current"]["mean"] == pytest.approx(2 * prompts[-900:].mean())
    assert "500 to 1000" in latest["columns"][0]["overlay"]["labels"]
    listed = server.get("/api/v1/drift", start=START, end=START + 2 * HOUR)["services"]
    assert [service["name"] for service in listed] == ["chat", "steady"]


def test_real_traffic_is_quiet_until_chat_turns_into_code(server: Server) -> None:
    traces = {}
    for name in ("conv", "code"):
        trace = pd.read_csv(corpus("azure-llm-2023") / f"AzureLLMInferenceTrace_{name}.csv", parse_dates=["TIMESTAMP"])
        trace.columns = ["time", "prompt", "generation"]
        traces[name] = trace.assign(seconds=(trace["time"] - trace["time"][0]).dt.total_seconds())
        send_lengths(server, name, traces[name])
    later = traces["code"].assign(seconds=traces["code"]["seconds"] + HOUR)
    send_lengths(server, "both", pd.concat([traces["conv"], later]))
    found = [(it["subject"]["service"], it["time"] - START) for it in findings(server, START, START + 2 * HOUR)]
    assert found == [("both", HOUR)]
