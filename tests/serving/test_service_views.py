"""One view of a service, whatever its engine calls things."""

import json
import time
from urllib.parse import quote

import loopscope as sdk
import pytest

from harness.engine import Conditions, Engine
from harness.environment import corpus
from harness.process import loopscope

END = int(time.time()) - 5
TIMES = range(END - 600, END + 1, 30)
WINDOW = {"start": TIMES[0], "end": END}


def growing(series, per_second, times=TIMES, first=1_000_000):
    return "".join(f"{series} {first + (at - times[0]) * per_second} {at}000\n" for at in times)


def steady(series, value, times=TIMES):
    return growing(series, 0, times, value)


def detail(server, name, view="", **parameters):
    return server.get(f"/api/v1/services/{quote(name, safe='')}/{view}".rstrip("/"), **parameters)


def put_objectives(server, *objectives):
    body = json.dumps({"objectives": objectives}).encode()
    return server.request("PUT", "/api/v1/objectives", body, {"Content-Type": "application/json"})


def test_two_spellings_ranks_and_layers_count_once(server):
    for pod, prefixes in (("a", [":"]), ("b", [":", "_"]), ("c", ["_"])):
        for prefix in prefixes:
            labels = f'model_name="chat",pod="{pod}"'
            server.send_text(growing(f"sglang{prefix}num_requests_total{{{labels}}}", 10))
            for rank in range(2):
                server.send_text(steady(f'sglang{prefix}num_queue_reqs{{{labels},tp_rank="{rank}"}}', 3))
    server.send_text(growing('gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="chat"}', 30))
    (service,) = server.get("/api/v1/services", **WINDOW)["services"]
    assert [service[key] for key in ("requests_per_second", "queue_depth", "replicas")] == pytest.approx([30, 9, 3])
    assert service["error_ratio"] == 0
    assert [service[key] for key in ("kv_cache_usage_ratio", "cache_hit_ratio", "first_token_time")] == [None] * 3


def test_an_upgrade_a_restart_and_a_first_error_lose_nothing(server):
    labels, before, after = 'model_name="chat",pod="a"', TIMES[:10], TIMES[10:]
    success = f"vllm:request_success_total{{{labels},finished_reason="
    server.send_text(
        steady(f"vllm:gpu_cache_usage_perc{{{labels}}}", 0.2, before)
        + steady(f"vllm:kv_cache_usage_perc{{{labels}}}", 0.6, after)
        + growing(success + '"stop"}', 1, before)
        + growing(success + '"stop"}', 1, after, first=30)
        + steady(success + '"error"}', 150, TIMES[15:])
    )
    page = detail(server, "chat", **WINDOW)
    assert page["service"]["kv_cache_usage_ratio"] == pytest.approx(0.4)
    assert page["service"]["error_ratio"] == pytest.approx(150 / 750)
    assert page["cold_starts"] == 1


def test_pods_versions_bounds_and_gpus(server):
    for pod, version, token in (("a", "1", 0.01), ("b", "2", 0.03)):
        engine = Engine("org/chat", pod=pod, more=f',version="{version}"')
        server.send_text(engine.run(TIMES, lambda _, token=token: Conditions(rate=5, token=token)))
    for gpu in "12":
        server.send_text(steady(f'DCGM_FI_DEV_GPU_UTIL{{UUID="GPU-{gpu}",namespace="ml",pod="a"}}', 90))
    page = detail(server, "org/chat", **WINDOW)
    assert [pod["name"] for pod in page["pods"]] == ["a", "b"]
    assert [version["token_time"]["mean"] for version in page["versions"]] == pytest.approx([0.01, 0.03], rel=0.05)
    assert page["tokens_per_gpu_second"] == pytest.approx(page["pods"][0]["output_tokens_per_second"] / 2, rel=0.01)
    assert [page["breakdown"][part] for part in ("prefill", "decode")] == pytest.approx([0.05, 0.4], rel=0.05)
    p95 = page["service"]["token_time"]["p95"]
    assert 0.025 <= p95["lower"] <= p95["value"] <= p95["upper"] <= 0.05
    assert page["charts"][0]["lines"][1]["name"] == "p95"


def test_triton_has_means_and_no_percentiles(server):
    for name, rate in (("request_success", 9), ("request_failure", 1), ("request_duration_us", 180_000)):
        server.send_text(growing(f'nv_inference_{name}{{model="resnet",version="1"}}', rate))
    for name, rate in (("count", 9), ("exec_count", 3)):
        server.send_text(growing(f'nv_inference_{name}{{model="resnet",version="1"}}', rate))
    service = detail(server, "resnet", **WINDOW)["service"]
    assert [service[key] for key in ("requests_per_second", "error_ratio", "batch_size")] == pytest.approx([10, 0.1, 3])
    assert (service["request_time"]["mean"], service["request_time"]["p95"]) == (pytest.approx(0.02), None)


def test_exponential_histograms_of_gen_ai(server):
    def point(at, errors):
        count = (at - TIMES[0]) * (1 if errors else 9)
        attributes = {"gen_ai.request.model": "chat"} | ({"error.type": "timeout"} if errors else {})
        return {
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
            "startTimeUnixNano": TIMES[0] * 10**9,
            "timeUnixNano": at * 10**9,
            "count": count,
            "sum": 3.0 * count,
            "scale": 0,
            "positive": {"offset": 1, "bucketCounts": [count]},
        }

    points = [point(at, errors) for at in TIMES for errors in (False, True)]
    histogram = {"aggregationTemporality": 2, "dataPoints": points}
    metric = {"name": "gen_ai.server.request.duration", "unit": "s", "exponentialHistogram": histogram}
    server.send_json("metrics", {"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]})
    service = detail(server, "chat", **WINDOW)["service"]
    assert [service["requests_per_second"], service["error_ratio"]] == pytest.approx([10, 0.1])
    assert 2 < service["request_time"]["p95"]["lower"] <= 3 < service["request_time"]["p95"]["upper"] <= 4


def test_the_sdk_gives_exact_percentiles_and_a_trainer_is_no_service(server, tmp_path):
    with sdk.init("trainer", url=server.url, spool_dir=tmp_path) as run, run.checkpoint_restore(source="disk"):
        pass
    with sdk.init("server", url=server.url, spool_dir=tmp_path) as run:
        for number in range(10):
            request = run.inference("chat", input_tokens=5)
            request.token(3)
            request.end(TimeoutError() if number == 0 else None)
    (service,) = server.get("/api/v1/services", end=time.time() + 1)["services"]
    assert (service["name"], service["request_time"]["count"], service["error_ratio"]) == (
        "chat",
        10,
        pytest.approx(0.1),
    )
    assert service["request_time"]["p95"]["lower"] == service["request_time"]["p95"]["upper"]


@pytest.mark.parametrize(
    ("file", "name", "count"),
    [
        ("vllm", "facebook/opt-125m", 1),
        ("sglang", "meta-llama/Llama-3.1-8B-Instruct", 11228),
        ("tgi", "tgi", 109),
        ("ray-head", "add_Add", 252),
    ],
)
def test_real_captures(server, file, name, count):
    server.send_text((corpus("expositions") / f"{file}.prom").read_text())
    timing = detail(server, name, end=time.time() + 1)["service"]["request_time"]
    assert timing["count"] == count
    assert float(timing["p50"]["lower"]) <= float(timing["p95"]["upper"])


def test_objectives_budgets_and_burn_rates(server):
    for le, rate in (("0.5", 90), ("1", 99), ("+Inf", 100)):
        server.send_text(growing(f'inference_request_duration_seconds_bucket{{job="api",le="{le}"}}', rate))
    server.send_text(growing('inference_request_duration_seconds_count{job="api"}', 100))

    def status():
        (only,) = detail(server, "api", "objectives", end=END)["objectives"]
        return only

    assert (status()["state"], status()["budget_left"]) == ("burning", pytest.approx(-1))
    assert [(it["window_seconds"], it["rate"]) for it in status()["burn_rates"]] == [
        (seconds, pytest.approx(2)) for seconds in (300, 1800, 3600, 21600)
    ]
    general = server.get("/api/v1/objectives")["objectives"][0]
    for threshold, state in ((1, "met"), (0.7, "unknown")):
        assert (
            put_objectives(server, general, general | {"service": "api", "threshold_seconds": threshold}).status == 200
        )
        assert status()["state"] == state
        assert server.get("/api/v1/findings", **WINDOW)["findings"] == []

    refusal = put_objectives(server, general | {"target": 95})
    assert (refusal.status, "`request`: `target` must be" in refusal.text) == (400, True)
    assert status()["objective"]["threshold_seconds"] == 0.7
    assert server.request("DELETE", "/api/v1/objectives").status == 200
    assert status()["state"] == "burning"


def test_keda_gets_one_number_from_a_service_that_reports_and_none_from_one_that_is_silent(server):
    name, engine = 'org/"chat"\\n', Engine('org/\\"chat\\"\\\\n', pod="chat-7d9f8b6c5d-x2k4p")
    server.send_text(engine.run(TIMES, lambda minute: Conditions(rate=5 if minute < 5 else 0)))
    done = loopscope("keda", name, "--url", server.url, "--server-address", "http://loopscope.monitoring:4318")
    assert (done.returncode, done.stderr) == (0, "")

    def values(key):
        lines = [line.split(": ", 1) for line in done.stdout.splitlines() if line.strip().startswith(key + ":")]
        return [json.loads(value) for _, value in lines]

    assert (values("name")[:2], values("namespace")) == (["chat", "chat"], ["ml"])
    assert values("ignoreNullValues") == ["false"] * 4
    assert float(values("threshold")[1]) == pytest.approx(0.8 * 5 * 20, rel=0.15)
    busy, idle = ([server.number(query, at) for query in values("query")] for at in (TIMES[8], END))
    assert busy[1:] == pytest.approx([100, 0.015, 0.4], rel=0.6)
    assert idle[1:3] == [0, 0]
    assert [server.query(query, END + 240) for query in values("query")] == [[]] * 4

    assert server.series("loopscope_replica_queue_depth")[0]["pod"] == "chat-7d9f8b6c5d-x2k4p"
    missing = loopscope("keda", "nobody", "--url", server.url)
    assert (missing.returncode, missing.stdout, "`nobody`" in missing.stderr) == (1, "", True)


def test_the_catalog_has_the_ready_made_series_that_the_data_can_give(server):
    assert server.get("/api/v1/metrics", search="service queue depth")["metrics"] == []
    server.send_text(steady('tgi_queue_size{job="chat"}', 50))
    assert server.get("/api/v1/label/__name__/values")["data"] == ["tgi_queue_size"]
    (found,) = server.get("/api/v1/metrics", search="service queue depth")["metrics"]
    assert (found["name"], found["source"]) == ("loopscope_service_queue_depth", "ready_made")
    assert server.number(found["name"], END) == 50


def test_the_second_of_a_prometheus_pair_covers_for_the_first(server):
    for replica, times in (("a", TIMES[:5]), ("b", TIMES)):
        labels = f'model_name="chat",pod="p",prometheus_replica="{replica}"'
        server.send_text(steady(f"vllm:num_requests_waiting{{{labels}}}", 50, times))
    query = "loopscope_service_queue_depth"
    assert [server.number(query, TIMES[3]), server.number(f"count_over_time({query}[9m])", END)] == [50, 36]


@pytest.mark.parametrize(("good", "bad"), [('code="200"', 'code="500"'), ('outcome="ok"', 'outcome="error"')])
def test_errors_are_told_from_the_labels_of_a_duration(server, good, bad):
    for label, rate in ((good, 9), (bad, 1)):
        server.send_text(growing(f'inference_request_duration_seconds_count{{model="chat",{label}}}', rate))
    assert server.get("/api/v1/services", **WINDOW)["services"][0]["error_ratio"] == pytest.approx(0.1)


def test_vllm_inside_triton_keeps_its_models_apart(server):
    for model in "ab":
        server.send_text(growing(f'vllm:generation_tokens_total{{model="{model}",job="triton",pod="p"}}', 5))
    assert sorted(service["name"] for service in server.get("/api/v1/services", **WINDOW)["services"]) == ["a", "b"]


def test_keda_scales_a_namespace_on_its_own_load(server):
    for namespace, waiting in (("prod", 1), ("staging", 40)):
        labels = f'model_name="chat",namespace="{namespace}",pod="p"'
        server.send_text(steady(f"vllm:num_requests_waiting{{{labels}}}", waiting))
    command = ("keda", "chat", "--url", server.url)
    done = loopscope(*command, "--namespace", "prod")
    (query,) = [json.loads(line.split(": ", 1)[1]) for line in done.stdout.splitlines() if " query: " in line]
    assert [server.number(query, END), server.number("loopscope_service_queue_depth", END)] == [1, 41]
    for arguments in ((), ("--namespace", "dev")):
        done = loopscope(*command, *arguments)
        assert (done.returncode, done.stdout, "prod, staging" in done.stderr) == (1, "", True)


def gateway(ok, failed):
    series = 'inference_requests_total{model="chat",pod="gateway",status="%s"}'
    return growing(series % "ok", ok) + growing(series % "503", failed)


def engine_requests(per_second, times=TIMES):
    return growing('vllm:request_success_total{model_name="chat",pod="a",finished_reason="stop"}', per_second, times)


def test_a_healthy_engine_does_not_hide_its_gateways_errors(server):
    server.send_text(gateway(8, 2) + engine_requests(8))
    (service,) = server.get("/api/v1/services", **WINDOW)["services"]
    assert [service[key] for key in ("requests_per_second", "error_ratio", "replicas")] == pytest.approx([8, 0.2, 1])


def test_a_gateway_speaks_for_an_engine_that_has_gone(server):
    server.send_text(gateway(10, 0) + engine_requests(10, TIMES[:5]))
    assert server.get("/api/v1/services", **WINDOW)["services"][0]["requests_per_second"] == pytest.approx(10)
    query = "loopscope_service_requests_per_second"
    assert [server.number(query, at) for at in (TIMES[3], END)] == pytest.approx([10, 10])


def test_a_pod_with_two_versions_is_one_replica(server):
    for version in "12":
        server.send_text(growing(f'nv_inference_request_success{{model="m",version="{version}",pod="p"}}', 5))
    page = detail(server, "m", **WINDOW)
    assert [page["service"]["replicas"], page["service"]["requests_per_second"]] == pytest.approx([1, 10])
    assert [(it["version"], it["replicas"]) for it in page["versions"]] == [("1", 1), ("2", 1)]


def test_a_first_scrape_full_of_old_slow_requests_is_shown_but_not_judged(server):
    name = "inference_request_duration_seconds"
    for series, value in (('_bucket{le="0.5",', 10), ('_bucket{le="+Inf",', 5000), ("_count{", 5000)):
        server.send_text(steady(f'{name}{series}job="api"}}', value, [END - 10]))
    assert detail(server, "api", **WINDOW)["service"]["request_time"]["count"] == 5000
    assert server.get("/api/v1/findings", **WINDOW)["findings"] == []
    assert server.query("loopscope_service_request_time_p95_seconds", END) == []


@pytest.mark.parametrize("temporality", [1, 2])
def test_otlp_keeps_its_version_and_its_first_export(server, temporality):
    def point(number):
        start = TIMES[2 + number if temporality == 1 else 2]
        count = 10 if temporality == 1 else 10 * (number + 1)
        times = {"startTimeUnixNano": start * 10**9, "timeUnixNano": TIMES[3 + number] * 10**9}
        return times | {"count": count, "sum": 0.1 * count, "explicitBounds": [1], "bucketCounts": [count, 0]}

    histogram = {"aggregationTemporality": temporality, "dataPoints": [point(number) for number in range(3)]}
    metric = {"name": "inference.request.duration", "unit": "s", "histogram": histogram}
    facts = {"service.name": "api", "service.version": "2.1"}
    resource = {"attributes": [{"key": key, "value": {"stringValue": value}} for key, value in facts.items()]}
    sent = {"resource": resource, "scopeMetrics": [{"metrics": [metric]}]}
    server.send_json("metrics", {"resourceMetrics": [sent]})
    (version,) = detail(server, "api", **WINDOW)["versions"]
    assert (version["version"], version["request_time"]["count"]) == ("2.1", 30)


def test_a_silent_emf_sender_never_reads_as_idle(server):
    metrics = [{"Namespace": "api", "Dimensions": [[]], "Metrics": [{"Name": "inference_request_duration_seconds"}]}]
    values = {"inference_request_duration_seconds": [0.1] * 60}
    events = [{"_aws": {"Timestamp": at * 1000, "CloudWatchMetrics": metrics}} | values for at in TIMES[:6]]
    assert server.request("POST", "/api/v1/emf", "\n".join(map(json.dumps, events)).encode()).status < 300
    query = "loopscope_service_requests_per_second"
    assert server.number(f"min_over_time({query}[10m])", END) == pytest.approx(2, rel=0.5)
    assert server.query(query, END) == []
