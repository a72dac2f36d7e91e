"""Small samples of the binary formats of which the tests keep no file."""

import struct

Field = tuple[int, int | float | str | bytes]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def delimited(body: bytes) -> bytes:
    return varint(len(body)) + body


def message(*fields: Field) -> bytes:
    """Protobuf, in which a value's type gives its wire type."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            out += varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            out += varint(number << 3 | 2) + delimited(value.encode() if isinstance(value, str) else value)
    return out


NAME = message((1, "__name__"), (2, "up"))
JOB = message((1, "job"), (2, "trainer"))
SAMPLE = message((1, 1.5), (2, 1000))
SPAN = message((1, 2), (2, 2))
HISTOGRAMS = [
    message((1, 4), (3, 9.0), (4, 2), (5, 0.001), (6, 1), (11, SPAN), (12, b"\x04\x01"), (14, 2), (15, 1000)),
    message((2, 3.0), (3, 9.0), (4, 105), (11, SPAN), (13, 1.0), (13, 2.0), (15, 1000), (16, 1.0), (16, 2.0)),
]

REMOTE_WRITE_1 = [
    message((1, message((1, NAME), (1, JOB), (2, SAMPLE), (3, message((1, JOB), (2, 0.5), (3, 999)))))),
    message((3, message((1, 2), (2, "up"), (4, "Is up"), (5, "seconds")))),
    *(message((1, message((1, NAME), (4, histogram)))) for histogram in HISTOGRAMS),
]

SYMBOLS = message(*((4, text) for text in ["", "__name__", "jobs_total", "job", "trainer", "Jobs done"]))
SERIES = message((1, b"\1\2\3\4"), (4, message((1, b"\3\4"), (2, 0.5))), (5, message((1, 1), (3, 5))), (6, 900))
REMOTE_WRITE_2 = [
    SYMBOLS + message((5, SERIES + message(record))) for record in [(2, SAMPLE), (3, HISTOGRAMS[0]), (3, HISTOGRAMS[1])]
]

TOTALS = message((1, 2), (2, 3.0))
EXEMPLAR = message((1, JOB), (2, 0.5), (3, message((1, 2), (2, 5000))))
METRIC_FAMILIES = [
    delimited(message((1, "m"), (2, "Help"), (3, kind), (4, message((1, JOB), (field, value), (6, 9)))))
    for kind, field, value in [
        (0, 3, message((1, 3.0), (2, EXEMPLAR))),
        (2, 4, TOTALS + message((3, message((1, 0.5), (2, 1.0))))),
        (4, 7, TOTALS + message((3, message((1, 1), (2, 1.0), (3, EXEMPLAR))))),
        (4, 7, TOTALS + message((6, 1e-9), (12, SPAN), (13, 2), (13, 0), (16, EXEMPLAR))),
    ]
]

COLUMNS = [(number, struct.pack("<2d", 1e9, 2e9)) for number in (4, 5, 6, 7)]
STEP_COLUMNS = [message((1, message((1, "loss"), (2, "writer"), (3, message((1, "rank"), (2, "3"))), *COLUMNS)))]

DIMENSIONS = message((6, message((1, message((1, "InstanceId"), (2, message((1, "i-1"))))))))
STREAMED_POINTS = [
    message((1, message((1, "Namespace"), (2, "AWS/EC2"))), (1, message((1, "MetricName"), (2, "CPU")))),
    message(
        (7, message((1, "MetricName"), (2, message((1, "CPU"))))), (7, message((1, "Dimensions"), (2, DIMENSIONS)))
    ),
]
STATISTICS = message((3, 1e-200), (4, 1e-320), (5, 3.0), (6, message((1, 0.99), (2, 1.0))))
METRIC_STREAMS = [
    delimited(message((1, message((2, message((2, message((1, "m"), (11, message((1, point + STATISTICS)))))))))))
    for point in STREAMED_POINTS
]

TENSOR = message((1, 1), (2, message((2, message((1, 1))))), (4, struct.pack("<f", 0.5)))
TENSORBOARD_EVENTS = [
    message((1, 1.8e9), (2, 7), (5, message((1, message((1, "loss"), (8, TENSOR), (9, message((1, plugin))))))))
    for plugin in [
        message((1, "scalars")),
        message((1, "hparams"), (2, message((3, message((1, message((1, "lr"), (2, message((2, 0.1)))))))))),
    ]
]

ATTRIBUTE = message((1, "rl.run.id"), (2, message((1, "a"))))
TIMES = [(number, 1e-200) for number in (2, 3)]
# Metrics, spans and logs lie equally deep in their requests.
OTLP_REQUESTS = [
    message((1, message((1, message((1, ATTRIBUTE))), (2, message((1, message((1, "scope"))), (2, item))))))
    for item in [
        message((1, "m"), (7, message((1, message(*TIMES, (4, 1.0), (7, ATTRIBUTE))), (2, 1), (3, 1)))),
        message((1, "m"), (11, message((1, message(*TIMES) + STATISTICS)))),
        message((1, b"t" * 16), (2, b"s" * 8), (5, "step"), (7, 1e-200), (8, 2e-200), (11, message((2, "event")))),
        message((1, 1e-200), (2, 9), (5, message((1, '{"_aws":{"CloudWatchMetrics":[]}}'))), (6, ATTRIBUTE)),
    ]
]
