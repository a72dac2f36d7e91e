"""What Alertmanager, Slack and a webhook are told."""

from __future__ import annotations

import json
import time
from datetime import datetime
from pathlib import Path

from alerts.support import QUICK, SECRET, Hook, alerts, queue_rule, set_queues, until_equal, until_states, write_rules
from harness.alertmanager import Alertmanager
from harness.process import loopscope
from harness.server import serve


def test_alertmanager_hears_of_an_alert_once_it_is_up_and_then_of_its_end(tmp_path: Path) -> None:
    manager, config = Alertmanager(tmp_path / "manager"), tmp_path / "prometheus.yml"
    write_rules(tmp_path / "rules.yml", queue_rule())
    alerting = {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{manager.port}"]}]}]}
    settings = {"global": {"external_labels": {"cluster": "eu"}}, "rule_files": ["rules.yml"], "alerting": alerting}
    config.write_text(json.dumps(settings))
    with serve(tmp_path / "s", "--scrape-config", config, "--external-url=https://ml.example/", *QUICK) as server:
        set_queues(server, {"a": 20})
        server.wait_for_output("are kept for later")
        with manager:
            labels = {"alertname": "QueueLong", "cluster": "eu", "pod": "a"}
            until_equal(lambda: [alert["labels"] for alert in manager.alerts()], [labels])
            (alert,) = manager.alerts()
            assert alert["annotations"] == {"summary": "a has 20 waiting"}
            assert alert["generatorURL"].startswith("https://ml.example/explore?expr=queue+%3E+10&from=")
            set_queues(server, {"a": 0})
            until_equal(manager.alerts, [])


def test_an_alert_that_alertmanager_refuses_keeps_no_other_from_ending(tmp_path: Path) -> None:
    rules = write_rules(tmp_path / "rules.yml", queue_rule())
    with (
        Alertmanager(tmp_path / "manager", "--enable-feature=classic-mode") as manager,
        serve(tmp_path / "s", "--rules", rules, "--alertmanager", manager.url, *QUICK) as server,
    ):
        server.send_text('queue{pod="a"} 20\nqueue{"k8s.pod"="b"} 20\n')
        until_equal(lambda: [alert["labels"]["pod"] for alert in manager.alerts()], ["a"])
        server.wait_for_output("it refused some alerts as invalid")
        set_queues(server, {"a": 0})
        until_equal(manager.alerts, [])


def test_alerts_are_posted_as_alertmanagers_api_takes_them(tmp_path: Path) -> None:
    rules = write_rules(tmp_path / "rules.yml", queue_rule())
    with Hook() as hook, serve(tmp_path, "--rules", rules, "--alertmanager", hook.url + "/", *QUICK) as server:
        for count, depth in enumerate((20, 0), 1):
            set_queues(server, {"a": depth})
            until_equal(lambda: len(hook.bodies), count)
        (firing,), (resolved,) = hook.bodies
        assert hook.paths == {f"/{SECRET}/api/v2/alerts"}
        assert set(firing) == {"labels", "annotations", "startsAt", "endsAt", "generatorURL"}
        assert firing | {"endsAt": resolved["endsAt"]} == resolved
        ends = [datetime.fromisoformat(alert["endsAt"]).timestamp() for alert in (resolved, firing)]
        assert ends[0] <= time.time() < ends[1]


def test_a_receiver_that_is_down_loses_nothing_over_a_crash_and_holds_up_nobody(tmp_path: Path) -> None:
    rules = write_rules(tmp_path / "rules.yml", queue_rule())
    with Hook() as down, Hook() as up:
        down.status = 503
        with serve(tmp_path, "--rules", rules, "--webhook", down.url, "--webhook", up.url, *QUICK) as server:
            story = [[("a", "firing"), ("b", "firing")], [("a", "resolved"), ("b", "resolved")]]
            set_queues(server, {"a": 20, "b": 30})
            until_equal(up.told, story[:1])
            set_queues(server, {"a": 0, "b": 0})
            until_equal(up.told, story)
            until_equal(lambda: [one["waiting"] for one in server.get("/api/v1/alerting")["receivers"]], [2, 0])
            status = server.request("GET", "/api/v1/alerting").text
            assert "it answered 503" in status

            server.kill()
            down.status = 200
            server.start()
            until_equal(down.told, story)
            assert up.told() == story
            assert down.bodies[0]["commonLabels"] == down.bodies[0]["groupLabels"] == {"alertname": "QueueLong"}
            assert SECRET not in status + server.output()
    done = loopscope("serve", "--data-dir", tmp_path / "unused", "--slack-webhook", f"htps://127.0.0.1/{SECRET}")
    assert done.stderr == "error: cannot use --slack-webhook: expected an http:// or https:// URL\n"


def test_labels_stay_text_in_slack(tmp_path: Path) -> None:
    rules, pod = write_rules(tmp_path / "rules.yml", queue_rule()), "<!channel> *b* <http://127.0.0.1|x> " + "&" * 3000
    flags = ["--rules", rules, "--alert-group-by=pod", *QUICK]
    with Hook() as slack, serve(tmp_path, "--slack-webhook", slack.url, *flags) as server:
        set_queues(server, {pod: 20})
        until_equal(lambda: len(slack.bodies), 1)
        (body,) = slack.bodies
        header, section, link = body["blocks"]
        assert body["mrkdwn"] is False
        assert body["text"].startswith("[1 firing] &lt;!channel&gt; *b* &lt;http")
        for block, most in ((header, 150), (section, 3000)):
            assert block["text"]["type"] == "plain_text"
            assert "<" not in block["text"]["text"]
            assert len(block["text"]["text"]) <= most
        assert link["elements"][0]["text"].startswith(f"<{server.url}/explore?expr=queue")


def test_a_silence_holds_an_alert_back_until_it_is_ended(tmp_path: Path) -> None:
    rules = write_rules(tmp_path / "rules.yml", queue_rule())
    with Hook() as hook, serve(tmp_path, "--rules", rules, "--webhook", hook.url, *QUICK) as server:
        request = json.dumps({"matchers": '{pod=~"a.*"}', "end": time.time() + 3600}).encode()
        silence = json.loads(server.post("/api/v1/silences", request, "application/json"))
        server.kill()
        server.start()
        set_queues(server, {"a": 20, "b": 30})
        until_equal(hook.told, [[("b", "firing")]])
        assert [alert["silencedBy"] for alert in alerts(server)] == [[silence["id"]], []]
        assert server.request("DELETE", f"/api/v1/silences/{silence['id']}").status == 204
        until_equal(lambda: hook.told()[1:], [[("a", "firing"), ("b", "firing")]])


def test_a_live_runs_finding_is_an_alert_and_an_imported_ones_is_not(tmp_path: Path) -> None:
    losses = [1.0] * 50 + ["NaN"] * 10
    log = tmp_path / "progress.csv"
    log.write_text("time/total_timesteps,train/loss\n" + "".join(f"{n},{loss}\n" for n, loss in enumerate(losses)))

    def rows(end: float) -> list[dict[str, object]]:
        return [{"step": n, "time": end - 60 + n, "values": {"loss": loss}} for n, loss in enumerate(losses)]

    with Hook() as hook, serve(tmp_path / "server", "--webhook", hook.url, *QUICK) as server:
        assert loopscope("import", log, "--url", server.url, "--run", "timeless").returncode == 0
        server.send_rows("last-year", rows(time.time() - 365 * 86_400))
        server.send_rows("live/1", rows(time.time()))
        found = {run: server.of_run(run, "findings")["findings"][0] for run in ("timeless", "last-year", "live/1")}
        assert {finding["kind"] for finding in found.values()} == {"non_finite"}

        until_equal(lambda: hook.told("run"), [[("live/1", "firing")]])
        until_states(server, "firing")
        (alert,), finding = hook.bodies[0]["alerts"], found["live/1"]
        assert (alert["labels"]["alertname"], alert["annotations"]["summary"]) == ("non_finite", finding["summary"])
        assert alert["generatorURL"] == f"{server.url}/findings/{finding['id']}"
        assert server.request("DELETE", "/api/v1/runs/live%2F1").status == 204
        until_equal(lambda: hook.told("run")[1:], [[("live/1", "resolved")]])
