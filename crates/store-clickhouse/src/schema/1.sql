-- `@Kind` is that kind of MergeTree, replicated or not. `@common` is the settings that all tables share.
-- A sorting key holds all that tells two rows apart, so merges drop exact copies only, and readers settle conflicts.

CREATE TABLE IF NOT EXISTS series (
    kind LowCardinality(String),
    run String CODEC(ZSTD(1)),
    name String CODEC(ZSTD(1)),
    series UInt64,
    labels SimpleAggregateFunction(any, Map(String, String)) CODEC(ZSTD(1)),
    first_day SimpleAggregateFunction(min, UInt32),
    last_day SimpleAggregateFunction(max, UInt32),
    period SimpleAggregateFunction(max, UInt32)
) ENGINE = @Aggregating
ORDER BY (kind, run, name, series)
SETTINGS @common, index_granularity = 1024;

-- ClickHouse takes all parts under a few MB for equals, so with the usual base it merges each sample some 30 times.
-- A higher one leaves more parts for each read to open. Reads take every column, so one file for all is cheaper.
CREATE TABLE IF NOT EXISTS samples (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    time Int64 CODEC(Delta, ZSTD(1)),
    bits UInt64 CODEC(ZSTD(1)),
    value Float64 ALIAS reinterpretAsFloat64(bits)
) ENGINE = @Replacing
PARTITION BY intDiv(period, 42)
PRIMARY KEY (family, period, series, time)
ORDER BY (family, period, series, time, bits)
SETTINGS @common, index_granularity = 4096, ttl_only_drop_parts = 1, merge_selector_base = 30,
    min_bytes_for_wide_part = 1073741824;

CREATE TABLE IF NOT EXISTS histograms (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    time Int64 CODEC(Delta, ZSTD(1)),
    histogram String CODEC(ZSTD(1))
) ENGINE = @Replacing
PARTITION BY intDiv(period, 42)
PRIMARY KEY (family, period, series, time)
ORDER BY (family, period, series, time, histogram)
SETTINGS @common, index_granularity = 1024, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS exemplars (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    time Int64 CODEC(Delta, ZSTD(1)),
    bits UInt64 CODEC(ZSTD(1)),
    labels Array(Tuple(String, String)) CODEC(ZSTD(1)),
    value Float64 ALIAS reinterpretAsFloat64(bits)
) ENGINE = @Replacing
PARTITION BY intDiv(period, 42)
PRIMARY KEY (family, period, series, time)
ORDER BY (family, period, series, time, bits, labels)
SETTINGS @common, index_granularity = 4096, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS points (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    identity Enum8('instant' = 0, 'interval' = 1, 'repeated' = 2),
    position Int64 CODEC(Delta, ZSTD(1)),
    start Int64 CODEC(Delta, ZSTD(1)),
    time SimpleAggregateFunction(min, Int64) CODEC(Delta, ZSTD(1)),
    last_seen SimpleAggregateFunction(max, Int64) CODEC(Delta, ZSTD(1)),
    content String CODEC(ZSTD(1)),
    INDEX extent (time, last_seen) TYPE minmax GRANULARITY 1
) ENGINE = @Aggregating
PARTITION BY intDiv(period, 42)
PRIMARY KEY (family, period, series)
ORDER BY (family, period, series, identity, position, start, content)
SETTINGS @common, index_granularity = 1024, ttl_only_drop_parts = 1;

-- What the deltas of a series came to before a period. Any row can be worked out again.
CREATE TABLE IF NOT EXISTS totals (
    family UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    revision UInt64 CODEC(ZSTD(1)),
    content String CODEC(ZSTD(1)),
    written DateTime DEFAULT now() CODEC(ZSTD(1))
) ENGINE = @Replacing
ORDER BY (family, series, period, revision)
TTL written + INTERVAL 30 DAY
SETTINGS @common, index_granularity = 1024;

CREATE TABLE IF NOT EXISTS observations (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    time Int64 CODEC(Delta, ZSTD(1)),
    writer UInt64 CODEC(ZSTD(1)),
    sequence UInt64 CODEC(Delta, ZSTD(1)),
    bits UInt64 CODEC(ZSTD(1)),
    count_bits UInt64 CODEC(ZSTD(1)),
    value Float64 ALIAS reinterpretAsFloat64(bits)
) ENGINE = @Replacing
PARTITION BY intDiv(period, 42)
PRIMARY KEY (family, period, series, time)
ORDER BY (family, period, series, time, writer, sequence, bits, count_bits)
SETTINGS @common, index_granularity = 4096, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS steps (
    family UInt32 CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    series UInt64 CODEC(ZSTD(1)),
    step Int64 CODEC(Delta, ZSTD(1)),
    has_time Bool,
    time Int64 CODEC(Delta, ZSTD(1)),
    is_sequence Bool,
    identity UInt64 CODEC(Delta, ZSTD(1)),
    bits UInt64 CODEC(ZSTD(1)),
    arrival SimpleAggregateFunction(min, Int64) CODEC(Delta, ZSTD(1)),
    value Float64 ALIAS reinterpretAsFloat64(bits)
) ENGINE = @Aggregating
PRIMARY KEY (family, period, series)
ORDER BY (family, period, series, step, has_time, time, is_sequence, identity, bits)
SETTINGS @common, index_granularity = 4096;

CREATE TABLE IF NOT EXISTS spans (
    run String CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    service LowCardinality(String),
    job LowCardinality(String),
    instance String CODEC(ZSTD(1)),
    trace_id UInt128 CODEC(ZSTD(1)),
    span_id UInt64,
    parent_id Nullable(UInt64) CODEC(ZSTD(1)),
    trace_state String CODEC(ZSTD(1)),
    flags UInt32 CODEC(ZSTD(1)),
    name String CODEC(ZSTD(1)),
    kind UInt8 CODEC(ZSTD(1)),
    start Int64 CODEC(Delta, ZSTD(1)),
    end Int64 CODEC(Delta, ZSTD(1)),
    status UInt8 CODEC(ZSTD(1)),
    status_message String CODEC(ZSTD(1)),
    attributes String CODEC(ZSTD(1)),
    events Array(Tuple(time Int64, name String, attributes String)) CODEC(ZSTD(1)),
    links Array(Tuple(trace_id UInt128, span_id UInt64, attributes String)) CODEC(ZSTD(1)),
    resource String CODEC(ZSTD(1)),
    scope String CODEC(ZSTD(1)),
    digest UInt32,
    INDEX traces trace_id TYPE bloom_filter(0.001) GRANULARITY 1
) ENGINE = @Replacing
PARTITION BY intDiv(period, 42)
PRIMARY KEY (run, period, service, start)
ORDER BY (run, period, service, start, trace_id, span_id, digest)
SETTINGS @common, index_granularity = 2048, ttl_only_drop_parts = 1;

-- Logs have no identity. `arrival` makes every block unique, so only a block that was sent twice is dropped.
CREATE TABLE IF NOT EXISTS logs (
    run String CODEC(ZSTD(1)),
    period UInt32 CODEC(ZSTD(1)),
    service LowCardinality(String),
    job LowCardinality(String),
    instance String CODEC(ZSTD(1)),
    text String CODEC(ZSTD(1)),
    arrival Int64 CODEC(Delta, ZSTD(1)),
    time Int64 CODEC(Delta, ZSTD(1)),
    observed_time Int64 CODEC(Delta, ZSTD(1)),
    severity UInt8 CODEC(ZSTD(1)),
    severity_text LowCardinality(String),
    event_name LowCardinality(String),
    body String CODEC(ZSTD(1)),
    attributes String CODEC(ZSTD(1)),
    trace_id Nullable(UInt128) CODEC(ZSTD(1)),
    span_id Nullable(UInt64) CODEC(ZSTD(1)),
    flags UInt32 CODEC(ZSTD(1)),
    resource String CODEC(ZSTD(1)),
    scope String CODEC(ZSTD(1)),
    INDEX traces trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX times time TYPE minmax GRANULARITY 1
) ENGINE = @Plain
PARTITION BY intDiv(period, 42)
ORDER BY (run, period, service, time)
SETTINGS @common, index_granularity = 2048, ttl_only_drop_parts = 1, @deduplicate;

CREATE TABLE IF NOT EXISTS catalog (
    collection String,
    key String,
    version UInt64,
    is_deleted Bool,
    document String CODEC(ZSTD(1))
) ENGINE = @Replacing(version)
ORDER BY (collection, key)
SETTINGS @common, index_granularity = 256;

CREATE TABLE IF NOT EXISTS activity (
    run String,
    job String,
    instance String,
    revision UInt64
) ENGINE = @Summing
ORDER BY (run, job, instance)
SETTINGS @common;

CREATE TABLE IF NOT EXISTS revisions (
    subject UInt32,
    topic LowCardinality(String),
    revision UInt64
) ENGINE = @Summing
ORDER BY (subject, topic)
SETTINGS @common, index_granularity = 1024;
