// Searching traces.
import { mapResource } from "../../api/client";
import { jaeger } from "../../api/jaeger";
import { useQuery } from "../../api/useQuery";
import { Badge, Meter, Snippet } from "../../components/bits";
import { Chip, Select } from "../../components/controls";
import { PageHeader } from "../../components/layout";
import { Link } from "../../components/Link";
import { Empty, Loaded, Notice } from "../../components/states";
import { numberColumn, Table, type Column } from "../../components/Table";
import { TimeRangePicker } from "../../components/TimeRangePicker";
import { extent } from "../../lib/collections";
import { setParams, useParams } from "../../lib/router";
import { formatTime, timeRangeParam } from "../../lib/time";
import { formatCount, formatSeconds, plural } from "../../lib/units";
import { BASE, urls } from "../../lib/urls";
import { buildTrace, type Trace } from "../trace/trace";
import { LatencyScatter } from "./LatencyScatter";
import { DEFAULT_LIMIT, searchParams } from "./search";
import { SearchForm } from "./SearchForm";
import "./traces.css";

const LIMITS = ["20", DEFAULT_LIMIT, "500", "1000"].map(
  (limit) => [limit, `Latest ${formatCount(Number(limit))}`] as const,
);

export function TracesPage() {
  const params = useParams();
  const range = timeRangeParam(params, "all");
  const run = params.get("run");
  const search = searchParams(params);
  const query = useQuery(
    "params" in search ? mapResource(jaeger.search(range, search.params), (found) => found.map(buildTrace)) : null,
    // Results hold still to be read, but an empty page waits for its first trace.
    { pollSeconds: (traces) => (traces?.length === 0 ? 3 : 0) },
  );

  return (
    <div className="page">
      <PageHeader title="Traces">
        {run && (
          <Chip label="Search every run" onRemove={() => setParams({ run: null }, { push: true })}>
            <span className="muted">Run</span> <Link to={urls.run(run)}>{run}</Link>
          </Chip>
        )}
        <Select
          label="Limit"
          value={params.get("limit") ?? DEFAULT_LIMIT}
          choices={LIMITS}
          onChange={(limit) => setParams({ limit })}
        />
        <TimeRangePicker value={range} offerAll />
      </PageHeader>
      <SearchForm onSearch={query.reload} />
      {"problem" in search ? (
        <Notice level="error">{search.problem}</Notice>
      ) : (
        <Loaded query={query}>
          {(traces) =>
            traces.length > 0 ? (
              <>
                <LatencyScatter traces={traces} busy={query.loading} />
                <Results traces={traces} />
              </>
            ) : (
              <NoTraces filtered={[...params.keys()].some((key) => key !== "run")} ofRun={run !== null} />
            )
          }
        </Loaded>
      )}
    </div>
  );
}

function NoTraces({ filtered, ofRun }: { filtered: boolean; ofRun: boolean }) {
  return filtered ? (
    <Empty title="No trace matches">
      <Link to={urls.traces()}>Clear the search</Link>
    </Empty>
  ) : (
    <Empty title={ofRun ? "This run has no traces" : "No traces yet"}>
      <p>
        Send OpenTelemetry spans to this server. A span named <code>rl.loop</code> is an iteration; its children{" "}
        <code>rl.sample</code>, <code>rl.reward</code>, <code>rl.train</code> and <code>rl.sync</code> are its phases.
      </p>
      <Snippet text={`export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}${BASE}`} label="the variable" />
    </Empty>
  );
}

function Results({ traces }: { traces: Trace[] }) {
  const longest = extent(traces.map((trace) => trace.seconds))?.[1] ?? 1;
  const columns: Column<Trace>[] = [
    {
      id: "name",
      title: "Trace",
      wide: true,
      sortKey: (trace) => trace.name,
      cell: (trace) => (
        <>
          <Link to={urls.trace(trace.id)} className="row-link">
            {trace.name}
            {trace.iteration !== undefined && <span className="muted"> #{trace.iteration}</span>}
          </Link>{" "}
          {trace.errors > 0 && <Badge tone="bad">{plural(trace.errors, "error")}</Badge>}
        </>
      ),
    },
    {
      id: "run",
      title: "Run",
      sortKey: (trace) => trace.run ?? null,
      cell: ({ run }) =>
        run === undefined ? (
          "–"
        ) : (
          <Link to={urls.run(run)} className="capped">
            {run}
          </Link>
        ),
    },
    {
      id: "service",
      title: "Service",
      minor: true,
      sortKey: (trace) => trace.services[0] ?? null,
      cell: (trace) => <span className="capped muted">{trace.services.join(", ")}</span>,
    },
    numberColumn("spans", "Spans", (trace) => trace.spans.length, formatCount),
    numberColumn(
      "duration",
      "Duration",
      (trace) => trace.seconds,
      (seconds) => <Meter share={seconds / longest}>{formatSeconds(seconds)}</Meter>,
    ),
    numberColumn("start", "Started", (trace) => trace.start, formatTime),
  ];
  return (
    <Table
      label="Matching traces"
      caption={plural(traces.length, "trace")}
      columns={columns}
      rows={traces}
      rowKey={(trace) => trace.id}
      defaultSort="-start"
    />
  );
}
