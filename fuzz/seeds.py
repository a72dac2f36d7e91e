"""Makes each target's first inputs from the tests' files, and from the texts that stand in the tests."""

import gzip
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import binary_seeds

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "tests/fixtures/releases/0.1.0"
RUST_STRING = re.compile(r'''//[^\n]*|'\\?.'|r(#*)"(.*?)"\1|"((?:[^"\\]|\\.)*)"''', re.DOTALL)
PYTHON_BLOCK = re.compile(r'"""\\?(.*?)"""|```\w*\n(.*?)```', re.DOTALL)

# For each group of letters, the inputs of the parsers that they pick.
Seeds = dict[str, list[bytes]]


def files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern)) if path.is_file()]


def strings(*patterns: str) -> list[bytes]:
    """The literals in Rust files."""
    found = set()
    for source in files(*patterns):
        for _, raw, escaped in RUST_STRING.findall(source.decode()):
            plain = re.sub(r"\\\n\s*", "", escaped).replace(r"\n", "\n").replace(r"\"", '"').replace(r"\t", "\t")
            found.add((raw or plain).encode())
    return sorted(found - {b""})


def blocks(*patterns: str) -> list[bytes]:
    """The long strings of Python files, and the examples of the manual."""
    return [(a or b).encode() for source in files(*patterns) for a, b in PYTHON_BLOCK.findall(source.decode())]


def lines(texts: list[bytes]) -> list[bytes]:
    return [line for text in texts for line in text.splitlines()[:100]]


def segment_parts(segment: bytes) -> bytes:
    """As `store_files` takes a segment: without checksums, which are also what tells its parts apart."""
    footer = len(segment) - 4 - struct.unpack("<I", segment[-4:])[0]
    out, start = b"", 0
    for end in range(1, footer):
        if start < end <= start + 255 and segment[end : end + 4] == struct.pack("<I", zlib.crc32(segment[start:end])):
            out += bytes([end - start]) + segment[start:end]
            start = end + 4
    return out + b"\0" + segment[footer:]


def log_sections(log: bytes) -> Iterator[bytes]:
    """Each behind its tag."""
    at = 36
    while at < len(log):
        at, end = at + 12, at + 12 + struct.unpack_from("<I", log, at)[0]
        while at < end:
            tag, length = struct.unpack_from("<BI", log, at)
            yield bytes([tag]) + log[at + 5 : at + 5 + length]
            at += 5 + length


def agent() -> Seeds:
    texts = strings("crates/agent/src/**/*.rs", "crates/launch/src/*.rs", "crates/logs/src/**/*.rs")
    cases = [
        re.sub(rb"(?m)^. ", b"", case) for text in files("crates/logs/tests/*.txt") for case in text.split(b"\n\n")
    ]
    return {
        "cte": texts + cases,
        "k": [text + b"\n" for text in texts if b"Xid" in text],
        "A": [b"cpu  1 2 3 4 5 6 7 8 9 0\ncpu0 1 2\n"],
        "BC": [b"MemTotal: 8 kB\nMemAvailable: 4 kB\noom_kill 1\n"],
        "D": [b"8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n"],
        "E": [b" eth0: 1 2 3 4 5 6 7 8 9 10 11 12\n"],
        "F": [b"29 1 8:1 / /proc rw,relatime shared:1 - ext4 /dev/sda1 rw\n"],
        "G": [b"1 (a) S 0 0 0 0 0 0 0 0 0 0 7 0 0 0 20 0 1 0 555 0 0"],
        "HIJ": [b"0::/job/step\n", b"50000 100000\n", b"1024\n"],
    }


def cloudwatch() -> Seeds:
    events = strings("crates/formats/tests/it/emf.rs", "crates/formats/tests/it/mutation.rs")
    update = b'{"namespace":"AWS/S3","metric_name":"Size","dimensions":{"a":"b"},"timestamp":5,"value":{"p99.9":1}}'
    return {
        "el": events + lines(files("tests/fixtures/emf/*")),
        "r": [update, *binary_seeds.METRIC_STREAMS],
        "d": [b'{"commonAttributes":{"a":"b"}}\n{"records":[{"data":"e30="}]}'],
    }


def documents() -> Seeds:
    written = strings("crates/collect/tests/it/*.rs") + files("tests/fixtures/rules/*")
    written += blocks("tests/alerts/*.py", "docs/alerts.md", "docs/scraping.md", "docs/forwarding.md")
    destinations = [b"destinations:\n  - " + text for text in strings("crates/forward/src/config/tests.rs")]
    panels = (
        b'{"templating":{"list":[{"name":"v","type":"query","query":"label_values(up, job)"}]},'
        b'"panels":[{"type":"stat","gridPos":{"w":6,"h":4,"x":0,"y":0},'
        b'"targets":[{"expr":"rate(up{job=~\\"$v\\"}[$__rate_interval])"}],'
        b'"fieldConfig":{"defaults":{"unit":"s","thresholds":{"steps":[{"color":"red","value":1}]}}}}]}'
    )
    # The tests write Grafana's JSON with a macro.
    macros = re.findall(rb"json!\((\{.*?\})\);", b"".join(files("crates/dashboards/tests/it/*.rs")), re.DOTALL)
    objects = [re.sub(rb",(\s*[]}])", rb"\1", text) for text in macros]
    dashboards = objects + [b'{"panels":[' + text + b"]}" for text in objects]
    return {
        "prtf": [text for text in written if b":" in text],
        "f": destinations,
        "d": [panels, *dashboards, *blocks("docs/dashboards.md")],
        "e": ["a: é\r\n".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")],
    }


def notations() -> Seeds:
    texts = strings("crates/alerts/src/**/*.rs") + lines(blocks("tests/alerts/*.py", "docs/alerts.md"))
    series = [line.split(maxsplit=1)[-1] for line in lines(files("crates/promql/tests/cases/*")) if line[:1] == b" "]
    values = b"1h30m 1.5GiB 350m now-1h 2026-12-25T05:00:00Z read,ingest 00f067aa0ba902b7 job=http://localhost:1/m"
    return {
        "t": [text for text in texts if b"{{" in text],
        "s": series + strings("crates/alerts/src/testing/notation.rs"),
        "k": strings("crates/server/src/pushgateway/key.rs"),
        "a": strings("crates/server/src/access/tokens.rs"),
        "v": values.split() + strings("crates/logs/tests/it/search.rs"),
    }


def otlp() -> Seeds:
    texts = [
        text for text in strings("crates/formats/tests/it/*.rs") + blocks("docs/sending.md") if b"resource" in text
    ]
    point = '"timeUnixNano":"2","attributes":[{"key":"rl.loop.iteration","value":{"intValue":"1"}}]'
    buckets = '"count":"2","sum":1.5,"bucketCounts":["1","1"],"explicitBounds":[1],"positive":{"bucketCounts":[2]}'
    data = f'{{"aggregationTemporality":1,"dataPoints":[{{{point},"asDouble":"NaN",{buckets}}}]}}'
    metrics = [
        f'{{"resourceMetrics":[{{"scopeMetrics":[{{"metrics":[{{"name":"m","unit":"ms","{kind}":{data}}}]}}]}}]}}'
        for kind in ("gauge", "sum", "histogram", "exponentialHistogram", "summary")
    ]
    return {
        "mtl": files("tests/fixtures/otlp/*.pb") + binary_seeds.OTLP_REQUESTS,
        "MTL": texts + [text.encode() for text in metrics],
        "g": [b"\0\0\0\0\1a"],
        "z": [gzip.compress(b"body" * 9, mtime=0)],
    }


def prometheus() -> Seeds:
    pages = strings("crates/formats/tests/it/exposition.rs", "crates/formats/tests/it/mutation.rs")
    return {
        "1": binary_seeds.REMOTE_WRITE_1,
        "2": binary_seeds.REMOTE_WRITE_2,
        "to": pages + files("tests/fixtures/prometheus/*"),
        "p": binary_seeds.METRIC_FAMILIES,
        "z": [b"\x04\x0cbody"],
    }


def promql() -> Seeds:
    cases = re.findall(
        rb"(?m)^eval\S* (?:instant at|range .* step) \S+ (.*)", b"".join(files("crates/promql/tests/cases/*"))
    )
    queries = cases + strings("crates/promql/tests/it/*.rs", "crates/promql/src/syntax/*.rs")
    return {"q": queries, "r": strings("crates/promql/src/pattern.rs")}


def rows() -> Seeds:
    texts = strings("crates/formats/**/*.rs", "crates/quality/src/predictions/tests.rs")
    texts += lines(blocks("docs/sending.md", "docs/quality.md", "docs/drift.md"))
    return {"sopf": [text[text.index(b"{") :] for text in texts if b'{"' in text], "c": binary_seeds.STEP_COLUMNS}


def store_codecs() -> Seeds:
    return {"shepotiqc": [bytes(24), b"\2" * 64, b"\3\2\2\0" + b"\2\2" * 24]}


def store_files() -> Seeds:
    tables = ["samples", "histograms", "exemplars", "points", "observations", "steps"]
    segments = {str(tag): files(f"{RELEASE}/data/{table}/*") for tag, table in enumerate(tables)}
    return {
        **{tag: [segment_parts(segment) for segment in found] for tag, found in segments.items()},
        "w": [section for log in files(f"{RELEASE}/data/wal/*") for section in log_sections(log)],
        "f": [b"\0\1\0\0\0\0"],
        "m": [manifest.split(b"\n", 1)[1] for manifest in files(f"{RELEASE}/data/manifest")],
        "b": files(f"{RELEASE}/backup.tar"),
    }


def tables() -> Seeds:
    return {"t.,": strings("crates/drift/tests/it/tables.rs", "crates/logfiles/tests/it/tables.rs")}


def training_logs() -> Seeds:
    texts = strings("crates/logfiles/**/*.rs")
    spool = b'{"loopscope_spool":1}\n{"method":"POST","path":"/api/v1/runs/a/steps","body":"{}"}\n'
    return {
        "fc": texts + [text[:600] for text in files("tests/fixtures/sb3/acrobot/*.csv")],
        "r": [events[:600] for events in files("tests/fixtures/sb3/acrobot/events*")],
        "e": binary_seeds.TENSORBOARD_EVENTS,
        "s": [spool],
    }


# Each target's seeds, its longest input, and the sources whose literals make its dictionary.
TARGETS: dict[str, tuple[Callable[[], Seeds], int, list[str]]] = {
    "agent": (agent, 1024, ["logs/src/**", "agent/src/logs"]),
    "cloudwatch": (cloudwatch, 2048, ["formats/src/emf", "formats/src/firehose"]),
    "documents": (
        documents,
        2560,
        ["collect/src/config", "alerts/src/file", "forward/src/config", "dashboards/src/**"],
    ),
    "notations": (notations, 256, ["alerts/src/template", "alerts/src/testing"]),
    "otlp": (otlp, 4096, ["formats/src/otlp", "conventions/src"]),
    "prometheus": (prometheus, 1024, ["formats/src/exposition"]),
    "promql": (promql, 256, ["promql/src/**"]),
    "rows": (rows, 1024, ["formats/src", "formats/src/steps", "formats/src/predictions"]),
    "store_codecs": (store_codecs, 768, []),
    "store_files": (store_files, 6144, []),
    "tables": (tables, 512, ["logfiles/src/table", "drift/src/**"]),
    "training_logs": (training_logs, 1024, ["logfiles/src/**"]),
}


def plant(target: str, corpus: Path, dictionary: Path) -> None:
    make, _, sources = TARGETS[target]
    corpus.mkdir(parents=True, exist_ok=True)
    for letters, seeds in make().items():
        if not seeds:
            raise LookupError(f"{target} has no seeds for {letters}; have the tests' files moved?")
        for seed in (letter.encode() + seed for letter in letters for seed in seeds):
            (corpus / f"seed-{zlib.crc32(seed):08x}").write_bytes(seed)
    words = [word for word in strings(*(f"crates/{folder}/*.rs" for folder in sources)) if len(word) <= 32]
    extremes = [b"9223372036854775807", b"18446744073709551615", b"1e308", b"NaN", b"\xff" * 9 + b"\x01", "é".encode()]
    dictionary.write_text("".join('"\\x' + word.hex("x").replace("x", "\\x") + '"\n' for word in words + extremes))
